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


def shuffled(shards: Sequence[Path], wanted: np.ndarray, seed: int) -> tf.data.Dataset:
    """One pass over the wanted records, in an order that depends only on `seed`."""
    order = np.random.default_rng(seed).permutation([str(path) for path in shards])
    records = tf.data.TFRecordDataset(order, num_parallel_reads=min(len(order), _OPEN_SHARDS))
    return _keep(records, wanted).shuffle(_SHUFFLE_RECORDS, seed, reshuffle_each_iteration=False)


def _keep(records: tf.data.Dataset, wanted: np.ndarray) -> tf.data.Dataset:
    masks = tf.data.Dataset.from_tensors(wanted).repeat()
    return tf.data.Dataset.zip(records.batch(256), masks).map(_select).unbatch()


@tf.function(autograph=False)
def _select(block: tf.Tensor, wanted: tf.Tensor) -> tf.Tensor:
    return tf.boolean_mask(block, tf.gather(wanted, example_number(block)))
