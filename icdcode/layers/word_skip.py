"""Lets a word speak for itself, beside its pretrained vector."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.keyed_dropout import KeyedDropout


@keras.saving.register_keras_serializable("icdcode")
class WordSkip(keras.layers.Layer):
    """Adds a free vector of each word, at first zero, to one tap of a `FilterTable`.

    word2vec puts "hypertension" beside "hypotension", and the filters alone are slow to part them.
    In training, a share `rate` of the words lose their pretrained rows and must rely on this.

    Inputs: rows, (words, width, filters); the words' numbers; their dropout keys.
    """

    def __init__(self, words: int, tap: int, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words, self.tap, self.dropout = words, tap, KeyedDropout(rate)

    def build(self, rows_shape: Any) -> None:
        self.table = self.add_weight((self.words, rows_shape[-1]), "zeros", name="table")

    def call(
        self, rows: tf.Tensor, words: tf.Tensor, keys: tf.Tensor, training: bool = False
    ) -> tf.Tensor:
        kept = self.dropout(tf.ones_like(keys, tf.float32)[:, None], keys + 1, training=training)
        taps = [self.tap, rows.shape[1] - 1 - self.tap]
        own = tf.pad(tf.gather(self.table.value, words)[:, None], [[0, 0], taps, [0, 0]])
        return rows * kept[:, None] + own

    def compute_output_shape(self, rows_shape: Any) -> Any:
        return rows_shape

    def get_config(self) -> dict[str, Any]:
        own = {"words": self.words, "tap": self.tap, "rate": self.dropout.rate}
        return super().get_config() | own
