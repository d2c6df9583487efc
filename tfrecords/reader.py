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
    """One pass over the wanted records, in an order that depends only on `seed`."""
    files = tf.data.Dataset.from_tensor_slices([str(path) for path in shards])
    files = files.shuffle(len(shards), seed, reshuffle_each_iteration=False)
    records = files.interleave(tf.data.TFRecordDataset, cycle_length=_OPEN_SHARDS)
    return _keep(records, wanted).shuffle(_SHUFFLE_RECORDS, seed, reshuffle_each_iteration=False)


def _keep(records: tf.data.Dataset, wanted: np.ndarray) -> tf.data.Dataset:
    mask = tf.constant(wanted)

    def keep(block: tf.Tensor) -> tf.Tensor:
        return tf.boolean_mask(block, tf.gather(mask, example_number(block)))

    return records.batch(256).map(keep).unbatch()
