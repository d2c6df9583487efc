"""The bag of words, and of pairs of words, that the linear models read."""

from typing import Any

import keras
import tensorflow as tf

NO_PAIR = 2**63 - 1


def pair_keys(words: tf.Tensor) -> tf.Tensor:
    """One number for each word of a stream with the next; 0 if either is padding or unknown."""
    first = tf.cast(tf.reshape(words, [-1]), tf.int64)
    second = tf.pad(first[1:], [[0, 1]])
    return tf.where(tf.minimum(first, second) > 1, first * 2**32 + second, 0)


def terms_of(words: tf.Tensor, pairs: tf.Tensor, vocabulary_size: int) -> tf.Tensor:
    """The word and the pair that start at each place, (2, chunks, CHUNK); 0 for no known pair.

    `pairs` are sorted keys that end with `NO_PAIR`. They are numbered after the words.
    """
    keys = pair_keys(words)
    found = tf.searchsorted(pairs, keys)
    numbers = tf.where(tf.gather(pairs, found) == keys, vocabulary_size + found, 0)
    return tf.stack([words, tf.reshape(numbers, tf.shape(words))])


@keras.saving.register_keras_serializable("icdcode")
class TfIdf(keras.layers.Layer):
    """Equals scikit-learn's `TfidfTransformer(sublinear_tf=True)` on each example's term counts.

    x_w = (1 + log count_w) idf_w, scaled to unit length.

    Inputs: each word's idf as rows, (rows, 1), with 0 for padding; tokens and words,
    (chunks, CHUNK); each chunk's example; and `examples`, whose length is the batch size.
    Outputs: x as `bag`, (batch, words + pairs), and for evidence the `terms` at each place and
    their `shares` x_w, both (chunks, 2, CHUNK).
    """

    def __init__(self, words: int, pairs: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words, self.pairs = words, pairs

    def build(self, rows_shape: Any) -> None:
        fixed = {"shape": (self.pairs,), "initializer": "zeros", "trainable": False}
        self.pair_keys = self.add_weight(name="pair_keys", dtype="int64", **fixed)
        self.pair_idf = self.add_weight(name="pair_idf", **fixed)

    def call(
        self,
        rows: tf.Tensor,
        tokens: tf.Tensor,
        words: tf.Tensor,
        owner: tf.Tensor,
        examples: tf.Tensor,
    ) -> dict[str, tf.Tensor]:
        count, size = tf.size(examples), self.words + self.pairs
        terms = terms_of(words, self.pair_keys.value, self.words)
        pair_idf = tf.gather(self.pair_idf.value, tf.maximum(terms[1] - self.words, 0))
        idf = tf.stack([tf.gather(rows[:, 0], tokens), tf.where(terms[1] > 0, pair_idf, 0.0)])
        cells, cell, counts = tf.unique_with_counts(tf.reshape(owner[:, None] * size + terms, [-1]))
        idf = tf.math.unsorted_segment_max(tf.reshape(idf, [-1]), cell, tf.size(cells))
        values = (1 + tf.math.log(tf.cast(counts, tf.float32))) * idf
        lengths = tf.sqrt(tf.math.unsorted_segment_sum(values**2, cells // size, count))
        values = tf.math.divide_no_nan(values, tf.gather(lengths, cells // size))
        shares = tf.reshape(tf.gather(values, cell), (2, -1, tokens.shape[1]))
        return {
            "bag": tf.reshape(tf.scatter_nd(cells[:, None], values, [count * size]), (-1, size)),
            "terms": tf.ensure_shape(tf.transpose(terms, [1, 0, 2]), (None, 2, tokens.shape[1])),
            "shares": tf.transpose(shares, [1, 0, 2]),
        }

    def compute_output_spec(self, rows: Any, tokens: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return {
            "bag": keras.KerasTensor((None, self.words + self.pairs)),
            "terms": keras.KerasTensor((None, 2, tokens.shape[1]), "int32"),
            "shares": keras.KerasTensor((None, 2, tokens.shape[1])),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"words": self.words, "pairs": self.pairs}
