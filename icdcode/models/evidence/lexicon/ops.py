"""Operations on parallel vectors, in TensorFlow ops so that the export has them too."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

Tables = Mapping[str, Any]


def indices(mask: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.where(mask)[:, 0], tf.int32)


def keep(mask: tf.Tensor, *columns: tf.Tensor) -> list[tf.Tensor]:
    return take(indices(mask), *columns)


def take(rows: tf.Tensor, *columns: tf.Tensor) -> list[tf.Tensor]:
    return [tf.gather(column, rows) for column in columns]


def find(keys: tf.Tensor, hashes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """An index into sorted `keys` for each hash, and whether the hash is there."""
    index = tf.minimum(tf.searchsorted(keys, hashes), tf.size(keys) - 1)
    return index, tf.gather(keys, index) == hashes


def among(sought: tf.Tensor, keys: tf.Tensor) -> tf.Tensor:
    """Whether each value is one of `keys`, which need no order."""
    keys = tf.unique(keys).y
    return tf.unique(tf.concat([keys, sought], 0)).idx[tf.size(keys) :] < tf.size(keys)


def members(starts: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Lists the items of some rows of a ragged table: each one's place in `rows`, and its number.

    Row r holds the items from `starts[r]` up to `starts[r + 1]`.
    """
    first, stop = tf.gather(starts, rows), tf.gather(starts, rows + 1)
    ends = tf.cumsum(stop - first)
    size = tf.reduce_sum(ends[-1:])
    place = rows_of_items(ends, size)
    return place, tf.range(size) + tf.gather(stop - ends, place)


def rows_of_items(ends: tf.Tensor, size: tf.Tensor) -> tf.Tensor:
    """The row of each of the first `size` items, from where each row ends."""
    # Counting the rows that have ended is several times as quick as searching for each item.
    ended = tf.math.unsorted_segment_sum(tf.ones_like(ends), tf.minimum(ends, size), size + 1)
    return tf.cumsum(ended[:-1])


def best(scores: tf.Tensor, group: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """The index of each group's first highest score, or the number of scores if it has none."""
    highest = tf.gather(tf.math.unsorted_segment_max(scores, group, count), group)
    size = tf.size(scores)
    winners = tf.where(scores == highest, tf.range(size), size)
    return tf.minimum(tf.math.unsorted_segment_min(winners, group, count), size)


def groups(first: tf.Tensor, second: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Numbers the distinct pairs of two columns. Returns each row's number, and how many."""
    distinct, group = tf.unique(paired(first, second))
    return group, tf.size(distinct)


def paired(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return tf.cast(first, tf.int64) * 2**32 + tf.cast(second, tf.int64)


def shared(reduce: Any, values: tf.Tensor, grouping: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
    """For each row, an unsorted segment reduction of the values of its group."""
    return tf.gather(reduce(values, *grouping), grouping[0])


def has(bits: tf.Tensor, flag: int) -> tf.Tensor:
    return tf.bitwise.bitwise_and(bits, flag) > 0


def real(values: tf.Tensor) -> tf.Tensor:
    return tf.cast(values, tf.float32)
