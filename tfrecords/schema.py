"""One example as a `tf.train.Example` of integers."""

from dataclasses import dataclass, field, fields

import numpy as np
import tensorflow as tf

BUCKET = 32  # `tokens` is padded with zeros to a multiple of this.


@dataclass(frozen=True)
class Record:
    """Positions count tokens from the start of the example, and every end is exclusive."""

    tokens: np.ndarray  # Word numbers from 1, note after note.
    clause_ends: np.ndarray
    sentence_ends: np.ndarray
    note_ends: np.ndarray  # The last one is the example's length.
    labels: np.ndarray
    evidence: np.ndarray  # Rows of label, start, end, mention; stored flat.
    example: int
    patient: int
    # Each token's marks, less its breaks. Empty under a token rule that gives no others. They
    # are large numbers, so they are stored as the bytes of int32s, which is far quicker to write.
    marks: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))


_LISTS = [part.name for part in fields(Record) if part.name != "marks"]


def serialise(record: Record) -> bytes:
    message = tf.train.Example()
    features = message.features.feature
    for name in _LISTS:
        features[name].int64_list.value.extend(np.ravel(getattr(record, name)).tolist())
    features["marks"].bytes_list.value.append(record.marks.astype("<i4").tobytes())
    padding = -len(record.tokens) % BUCKET
    features["tokens"].int64_list.value.extend([0] * padding)
    return bytes(message.SerializeToString(deterministic=True))


def example_number(serialised: tf.Tensor) -> tf.Tensor:
    feature = {"example": tf.io.FixedLenFeature([], tf.int64)}
    return tf.io.parse_example(serialised, feature)["example"]


def parse(serialised: tf.Tensor) -> dict[str, tf.RaggedTensor]:
    """A batch of records, each field a ragged int32 tensor with one row for each record."""
    features = {name: tf.io.RaggedFeature(tf.int64) for name in _LISTS}
    features["marks"] = tf.io.FixedLenFeature([], tf.string, "")
    parsed = tf.io.parse_example(serialised, features)
    marks = tf.RaggedTensor.from_row_lengths(
        tf.io.decode_raw(tf.strings.reduce_join(parsed["marks"]), tf.int32),
        tf.cast(tf.strings.length(parsed["marks"]) // tf.int32.size, tf.int64),
        validate=False,
    )
    return {name: tf.cast(parsed[name], tf.int32) for name in _LISTS} | {"marks": marks}


def parse_tokens(serialised: tf.Tensor) -> tf.RaggedTensor:
    return tf.io.parse_example(serialised, {"tokens": tf.io.RaggedFeature(tf.int64)})["tokens"]
