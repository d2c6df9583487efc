"""Passing values along a row of tokens, in a few vectorised TensorFlow ops.

Shifts wrap round, so the last token comes before the first. That does no harm, because the last
token ends a note, and nothing passes the end of a note.
"""

import tensorflow as tf

_DOUBLINGS = 7  # `carry` reaches 2⁷ - 1 tokens.


def previous(values: tf.Tensor, steps: int = 1) -> tf.Tensor:
    return tf.roll(values, steps, 0)


def following(values: tf.Tensor, steps: int = 1) -> tf.Tensor:
    return tf.roll(values, -steps, 0)


def has(bits: tf.Tensor, wanted: int) -> tf.Tensor:
    """Whether any of the wanted bits is set."""
    return (bits & wanted) != 0


def when(condition: tf.Tensor, bits: tf.Tensor | int) -> tf.Tensor:
    return tf.cast(condition, tf.int32) * bits


def places(flags: tf.Tensor) -> tf.Tensor:
    return tf.cast(tf.where(flags)[:, 0], tf.int32)


def group_numbers(firsts: tf.Tensor) -> tf.Tensor:
    """Numbers the groups from 0, given whether each element is the first of one."""
    return tf.cumsum(tf.cast(firsts, tf.int32)) - 1


def latest(flags: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """For each element, the value at the last flag up to and including it, or 0."""
    flagged = tf.pad(tf.gather(values, places(flags)), [[1, 0]])
    return tf.gather(flagged, tf.cumsum(tf.cast(flags, tf.int32)))


def group_max(values: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    """For each element, the largest value in its group. Groups are numbered in rising order."""
    return tf.gather(tf.math.segment_max(values, groups), groups)


def group_any(flags: tf.Tensor, groups: tf.Tensor) -> tf.Tensor:
    return group_max(tf.cast(flags, tf.int32), groups) > 0


def carry(seeds: tf.Tensor, barriers: tf.Tensor, direction: int = 1) -> tf.Tensor:
    """Spreads each bit forwards (1) or backwards (-1), until a token whose barrier has that bit.

    The distance doubles at each step, as in a carry-lookahead adder, for all 32 bits at once.
    """
    passes = ~barriers
    for doubling in range(_DOUBLINGS):
        shift = direction * 2**doubling
        seeds |= tf.roll(seeds, shift, 0) & passes
        passes &= tf.roll(passes, shift, 0)
    return seeds
