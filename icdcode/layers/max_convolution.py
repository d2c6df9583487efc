"""A convolution and its maximum over each example, with a gradient only where it is not zero."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.layers.kernels import kernel
from icdcode.layers.pooling import LOWEST
from icdcode.layers.token_convolution import FilterTable, TokenConvolution


@keras.saving.register_keras_serializable("icdcode")
class MixedFilterTable(FilterTable):
    """A `FilterTable` with `each` filters of each of `widths`; a narrow one's last taps are 0."""

    def __init__(
        self, widths: Sequence[int], each: int, bfloat16: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(max(widths), each * len(widths), bfloat16, **kwargs)
        self.widths, self.each = list(widths), each

    def call(self, vectors: tf.Tensor, training: bool = False) -> tf.Tensor:
        rows = super().call(vectors, training)
        used = np.arange(self.width)[:, None] < np.repeat(self.widths, self.each)
        return rows if used.all() else rows * used.astype(np.float32)

    def get_config(self) -> dict[str, Any]:
        config = super().get_config() | {"widths": self.widths, "each": self.each}
        return {name: value for name, value in config.items() if name not in ("width", "filters")}


@keras.saving.register_keras_serializable("icdcode")
class MaxConvolution(keras.layers.Layer):
    """Max-over-time pooling (Kim 2014):  p_f = maxₜ tanh(b_f + Σⱼ rows[x[t + j], j, f]).

    One window wins for each example and filter. The layer finds the winners outside the gradient
    and sums them again inside it, so the backward pass does not grow with the notes' length.

    Inputs: a `FilterTable`'s rows; tokens, (chunks, CHUNK); each chunk's example; and `examples`.
    Outputs: p, and where in the flattened stream each winner starts, both (batch, filters).
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.convolution = TokenConvolution("linear")

    def build(self, rows_shape: Any, tokens_shape: Any) -> None:
        self.convolution.build(rows_shape, tokens_shape)

    def call(
        self, rows: tf.Tensor, tokens: tf.Tensor, owner: tf.Tensor, examples: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        width, filters = rows.shape[1:]
        features = tf.stop_gradient(self.convolution(rows, tokens, training=False))
        starts, found = _winners(features, tokens, owner, tf.size(examples))
        taps = tf.range(width)
        stream = tf.pad(tf.reshape(tokens, [-1]), [[0, width]])
        read = tf.gather(stream, starts[..., None] + taps)  # (batch, filters, width)
        cells = (read * width + taps) * filters + tf.range(filters)[:, None]
        terms = tf.gather_nd(tf.reshape(rows, [-1]), cells[..., None])
        total = tf.reduce_sum(tf.where(read > 0, terms, 0.0), axis=-1) + self.convolution.bias
        return tf.where(found, tf.tanh(total), 0.0), starts

    def compute_output_spec(self, rows: Any, *_: Any, **__: Any) -> tuple[Any, Any]:
        shape = (None, rows.shape[-1])
        return keras.KerasTensor(shape), keras.KerasTensor(shape, "int32")


def _winners(
    features: tf.Tensor, tokens: tf.Tensor, owner: tf.Tensor, count: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each filter's first best place in each example, and whether the example has any token."""
    chunk, filters = features.shape[1:]
    peaks = _chunk_maxima(features, tokens)
    highest = tf.math.unsorted_segment_max(peaks, owner, count)
    last = tf.size(owner) - 1
    holders = tf.where(peaks == tf.gather(highest, owner), tf.range(last + 1)[:, None], last)
    chunks = tf.minimum(tf.math.unsorted_segment_min(holders, owner, count), last)
    places = chunks[..., None] * chunk + tf.range(chunk)  # (batch, filters, CHUNK)
    values = tf.gather(tf.reshape(features, [-1]), places * filters + tf.range(filters)[:, None])
    values = tf.where(tf.gather(tokens, chunks) > 0, values, LOWEST)
    return chunks * chunk + tf.argmax(values, axis=-1, output_type=tf.int32), highest > LOWEST


@kernel
def _chunk_maxima(features: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    return tf.reduce_max(tf.where(tokens[..., None] > 0, features, LOWEST), axis=1)
