"""The status and section of every token."""

from typing import NamedTuple

import tensorflow as tf

from icdcode.text.rules import TokenRule


class Context(NamedTuple):
    """One int32 for each token."""

    breaks: tf.Tensor  # What ends here: 0 nothing, 1 a clause, 2 a sentence or note.
    status: tf.Tensor  # Into `names.STATUSES`.
    section: tf.Tensor  # Into `names.SECTIONS`.


def read_context(
    rule: TokenRule, spellings: tf.Tensor, marks: tf.Tensor, lengths: tf.Tensor
) -> Context:
    """Takes the tokens of notes with these lengths, end to end."""
    return Context(marks, tf.zeros_like(marks), tf.zeros_like(marks))
