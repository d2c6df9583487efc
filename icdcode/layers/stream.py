"""The batch that every model reads: notes end to end, cut into chunks.

Each note starts a new chunk and is followed by at least `gap` padding tokens, so no convolution
crosses from one note to the next, and long and short notes mix with little waste.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.kernels import padded_size
from icdcode.text.context import read_context
from icdcode.text.rules import TokenRule

CHUNK = 32
Tensors = dict[str, tf.Tensor]

# A reader's inputs beside `rows`: name, shape after the first axis, and type.
INPUTS = {
    "tokens": ((CHUNK,), "int32"),  # Index into `rows`; 0 is padding.
    "words": ((CHUNK,), "int32"),  # Number in the vocabulary; 0 is padding and 1 unknown.
    "stems": ((CHUNK,), "int64"),  # Hashes, which unknown words have too; 0 is padding.
    "roots": ((CHUNK,), "int64"),
    "breaks": ((CHUNK,), "int32"),  # What ends here: 0 nothing, 1 a clause, 2 a sentence or note.
    "spellings": ((CHUNK,), "int64"),  # Hashes of whole words, in lower case.
    "marks": ((CHUNK,), "int32"),  # The bits of `text.names`.
    "status": ((CHUNK,), "int32"),
    "section": ((CHUNK,), "int32"),
    "owner": ((), "int32"),  # Each chunk's place in the batch, rising.
    "chunk_keys": ((), "int32"),  # Dropout keys.
    "example_keys": ((), "int32"),
    "examples": ((), "int32"),  # Each example's number in the prepared data; -1 in prediction.
}


@dataclass(frozen=True, eq=False)
class Reading:
    """How a run lays tokens out as a stream."""

    rule: TokenRule
    gap: int  # The padding after each note: more than any filter or phrase reaches.

    @classmethod
    def of(cls, rule: TokenRule, settings: Mapping[str, Any]) -> "Reading":
        return cls(rule, max([8, *settings.get("filter_size", ())]))


def symbolic() -> dict[str, keras.KerasTensor]:
    """Fresh Keras inputs for a stream. A model uses those that it needs."""
    return {
        name: keras.Input(shape, dtype=dtype, name=name) for name, (shape, dtype) in INPUTS.items()
    }


def pack(
    encoded: tf.Tensor,
    marks: tf.Tensor,
    lengths: tf.Tensor,
    note_owner: tf.Tensor,
    examples: tf.Tensor,
    reading: Reading,
) -> Tensors:
    """Lays out tokens, given as `Vocabulary.encode` rows, of notes with these lengths.

    Besides the inputs, `positions` holds the place of each token in the flattened stream.
    """
    chunks = (lengths + reading.gap + CHUNK - 1) // CHUNK
    note = spread(tf.range(tf.size(lengths)), chunks)
    spare = padded_size(tf.size(note), 64) - tf.size(note)
    note = tf.pad(note, [[0, spare]], constant_values=tf.size(lengths) - 1)
    owner = tf.gather(note_owner, note)
    shift = tf.gather(tf.cumsum(chunks * CHUNK - lengths, exclusive=True), note)
    token = tf.reshape(tf.range(tf.size(note) * CHUNK), (-1, CHUNK)) - shift[:, None]
    real = token < tf.gather(tf.cumsum(lengths), note)[:, None]
    positions = tf.cast(tf.where(tf.reshape(real, [-1]))[:, 0], tf.int32)
    source = tf.where(real, token + 1, 0)

    def lay(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.pad(values, [[1, 0]]), source)

    context = read_context(reading.rule, encoded[:, 3], marks, lengths)
    words = lay(tf.cast(encoded[:, 0], tf.int32))
    return {
        "tokens": words,
        "words": words,
        "stems": lay(encoded[:, 1]),
        "roots": lay(encoded[:, 2]),
        "spellings": lay(encoded[:, 3]),
        **{name: lay(values) for name, values in context._asdict().items()},
        "owner": owner,
        "chunk_keys": tf.zeros_like(owner),
        "example_keys": tf.zeros_like(examples),
        "examples": examples,
        "positions": positions,
    }


def with_distinct(stream: Tensors) -> Tensors:
    """Adds the stream's `distinct` words, padding first, and points `tokens` at them."""
    distinct, tokens = tf.unique(tf.pad(tf.reshape(stream["words"], [-1]), [[1, 0]]))
    distinct = tf.pad(distinct, [[0, padded_size(tf.size(distinct), 512) - tf.size(distinct)]])
    return stream | {
        "tokens": tf.reshape(tokens[1:], (-1, CHUNK)),
        "distinct": distinct,
        "word_keys": tf.zeros_like(distinct),
    }


def spread(values: tf.Tensor, counts: tf.Tensor) -> tf.Tensor:
    """`tf.repeat` for vectors, in a few cheap ops."""
    ends = tf.cumsum(counts)
    return tf.gather(values, tf.searchsorted(ends, tf.range(tf.reduce_sum(counts)), "right"))
