"""Reads chosen examples from shards, as serialised records."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfrecords.schema import example_number

_SHUFFLE_RECORDS = 8192
_OPEN_SHARDS = 32


def in_order(shards: Sequence[Path], wanted: np.ndarray | None = None) -> tf.data.Dataset:
    """Records as stored. `wanted` is a mask over example numbers."""
    records = tf.data.TFRecordDataset(tf.constant([str(path) for path in shards], tf.string))
    return records if wanted is None else _keep(records, wanted)


def shuffled(shards: Sequence[Path], wanted: np.ndarray, seed: tf.Tensor) -> tf.data.Dataset:
    """One pass over the wanted records, in an order that depends only on `seed`, an int64."""
    files = _shuffle(tf.data.Dataset.from_tensor_slices([str(path) for path in shards]), seed)
    records = tf.data.TFRecordDataset(files, num_parallel_reads=min(len(shards), _OPEN_SHARDS))
    return _shuffle(_keep(records, wanted), seed)


def _shuffle(strings: tf.data.Dataset, seed: tf.Tensor) -> tf.data.Dataset:
    """`Dataset.shuffle` takes no tensor for a seed, and mixes in the global one."""
    variant = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(strings),
        buffer_size=_SHUFFLE_RECORDS,
        seed=seed,
        seed2=1,
        reshuffle_each_iteration=False,
        output_types=[tf.string],
        output_shapes=[[]],
    )
    return tf.data.experimental.from_variant(variant, strings.element_spec)


def _keep(records: tf.data.Dataset, wanted: np.ndarray) -> tf.data.Dataset:
    masks = tf.data.Dataset.from_tensors(wanted).repeat()
    return tf.data.Dataset.zip(records.batch(256), masks).map(_select).unbatch()


@tf.function(autograph=False)
def _select(block: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    return tf.boolean_mask(block, tf.gather(wanted, example_number(block)))
