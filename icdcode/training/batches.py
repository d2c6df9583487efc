"""Records to model inputs, inside tf.data."""

from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from icdcode.layers import stream
from icdcode.layers.keyed_dropout import scramble
from icdcode.layers.stream import Tensors, spread
from tfrecords import schema


@dataclass(frozen=True, eq=False)
class Batcher:
    """Maps a dataset's word and label numbers to those of one run."""

    encoded: np.ndarray  # `Vocabulary.encode` of each of the dataset's words.
    label_numbers: np.ndarray  # -1 for a label that the run does not train.
    reading: stream.Reading

    def tokens(self, records: dict[str, tf.RaggedTensor], max_tokens: int = 0) -> list[tf.Tensor]:
        """The arguments of `stream.pack`, but for `reading`."""
        padded, ends = records["tokens"], records["note_ends"]
        origins = tf.cast(padded.row_starts(), tf.int32)
        stored = records["marks"]
        sizes = tf.cast(stored.row_lengths(), tf.int32)
        at = tf.range(tf.size(stored.values)) + spread(
            origins - tf.cumsum(sizes, exclusive=True), sizes
        )
        marks = tf.scatter_nd(at[:, None], stored.values, tf.shape(padded.values))
        for kind, name in [(1, "clause_ends"), (2, "sentence_ends")]:
            at = records[name].values + tf.gather(origins, records[name].value_rowids()) - 1
            marks = tf.tensor_scatter_nd_add(marks, at[:, None], tf.fill(tf.shape(at), kind))

        owner = tf.cast(ends.value_rowids(), tf.int32)
        stops = tf.minimum(ends.values, max_tokens) if max_tokens else ends.values
        starts = tf.where(owner == _lag(owner), _lag(stops), 0)
        lengths = stops - starts
        shift = tf.gather(origins, owner) + starts - tf.cumsum(lengths, exclusive=True)
        at = tf.range(tf.reduce_sum(lengths)) + spread(shift, lengths)
        encoded = tf.gather(self.encoded, tf.gather(padded.values, at))
        return [encoded, tf.gather(marks, at), lengths, owner, records["example"].values]

    def labelled(self, serialised: tf.Tensor, max_tokens: int = 0) -> Tensors:
        """A stream with `targets`, (batch, trained labels), and `evidence`.

        A row of evidence is: place in the batch, label, first and last place in the flattened
        stream, and a number that the parts of one discontinuous mention share.
        """
        records = schema.parse(serialised)
        encoded, marks, lengths, owner, examples = self.tokens(records, max_tokens)
        batch = stream.pack(encoded, marks, lengths, owner, examples, self.reading)
        count = tf.size(examples)

        labels = tf.gather(self.label_numbers, records["labels"].values)
        pairs = tf.stack([tf.cast(records["labels"].value_rowids(), tf.int32), labels], axis=1)
        pairs = tf.boolean_mask(pairs, labels >= 0)
        shape = (count, int(self.label_numbers.max()) + 1)
        targets = tf.scatter_nd(pairs, tf.ones(tf.shape(pairs)[:1]), shape)

        label, start, end, mention = tf.unstack(
            tf.reshape(records["evidence"].values, (-1, 4)), axis=1
        )
        place = tf.cast(records["evidence"].value_rowids()[::4], tf.int32)
        sizes = tf.math.unsorted_segment_sum(lengths, owner, count)
        origin = tf.gather(tf.cumsum(sizes, exclusive=True), place)
        label = tf.gather(self.label_numbers, label)
        rows = tf.stack([place, label, origin + start, origin + end - 1, mention], axis=1)
        rows = tf.boolean_mask(rows, (label >= 0) & (end <= tf.gather(sizes, place)))
        ranges = tf.gather(batch["positions"], rows[:, 2:4])
        evidence = tf.concat([rows[:, :2], ranges, rows[:, 4:]], axis=1)
        return stream.with_distinct(batch) | {"targets": targets, "evidence": evidence}


def with_keys(batch: Tensors, seed: int, step: tf.Tensor) -> Tensors:
    """Dropout keys that depend on the seed, the step and the thing dropped, never on its place."""
    key = scramble(scramble(tf.constant(seed, tf.int32)) + tf.cast(step, tf.int32))
    example_keys = scramble(batch["examples"] + key)
    owner = batch["owner"]
    chunk = tf.range(tf.size(owner)) - tf.searchsorted(owner, owner)
    return batch | {
        "example_keys": example_keys,
        "chunk_keys": scramble(tf.gather(example_keys, owner) + chunk),
        "word_keys": scramble(key - 1 - batch["distinct"]),
    }


def _lag(values: tf.Tensor) -> tf.Tensor:
    return tf.pad(values[:-1], [[1, 0]])
