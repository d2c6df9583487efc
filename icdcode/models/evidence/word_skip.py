"""Lets a word speak for itself, beside its pretrained vector."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("icdcode")
class WordSkip(keras.layers.Layer):
    """Adds a free vector of each word, at first zero, to one tap of a `FilterTable`.

    word2vec puts "hypertension" beside "hypotension", and the filters alone are slow to part them.

    Inputs: rows, (words, width, filters), and the words' numbers.
    """

    def __init__(self, words: int, tap: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words, self.tap = words, tap

    def build(self, rows_shape: Any) -> None:
        self.table = self.add_weight((self.words, rows_shape[-1]), "zeros", name="table")

    def call(self, rows: tf.Tensor, words: tf.Tensor) -> tf.Tensor:
        taps = [self.tap, rows.shape[1] - 1 - self.tap]
        return rows + tf.pad(tf.gather(self.table.value, words)[:, None], [[0, 0], taps, [0, 0]])

    def compute_output_shape(self, rows_shape: Any) -> Any:
        return rows_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"words": self.words, "tap": self.tap}
