"""A convolution and its maximum over each example, with a gradient only where it is not zero."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.layers.kernels import kernel, padded_size, with_gradient
from icdcode.layers.pooling import LOWEST
from icdcode.layers.token_convolution import add_taps


@keras.saving.register_keras_serializable("icdcode")
class MaxConvolution(keras.layers.Layer):
    """`Conv1D` and `GlobalMaxPooling1D` (Kim 2014):  p_f = maxₜ tanh(b_f + Σⱼ E[x[t + j]] · W_jf).

    There are `each` filters of each of `widths`. Each distinct word is multiplied once, as in
    `TokenConvolution`. One window wins for each example and filter, so the backward pass is two
    sparse products whose cost does not grow with the notes' length.

    Inputs: word vectors E; tokens, (chunks, CHUNK), which index them; each chunk's example; and
    `examples`, whose length is the batch size.
    Outputs: p, and where in the flattened stream each winner starts, both (batch, filters).
    """

    def __init__(self, widths: Sequence[int], each: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.widths, self.each = list(widths), each
        # (width, filters): a narrow filter leaves its last taps unused.
        self.used = np.arange(max(widths))[:, None] < np.repeat(self.widths, each)

    def build(self, vectors_shape: Any) -> None:
        size = vectors_shape[-1]
        limit = math.sqrt(6 / (max(self.widths) * (size + self.each)))
        start = keras.initializers.RandomUniform(-limit, limit)
        self.kernel = self.add_weight(
            name="kernel", shape=(self.used.size, size), initializer=start
        )
        self.bias = self.add_weight(name="bias", shape=self.used.shape[1:], initializer="zeros")

    def call(
        self,
        vectors: tf.Tensor,
        tokens: tf.Tensor,
        owner: tf.Tensor,
        examples: tf.Tensor,
        training: bool = False,
    ) -> tuple[tf.Tensor, tf.Tensor]:
        width, filters = self.used.shape
        taps = self.kernel * self.used.reshape(-1, 1).astype(np.float32)
        if not training:  # The vectors may then be the whole vocabulary's.
            vectors, tokens = _only_used(vectors, tokens)
        rows = tf.stop_gradient(tf.matmul(vectors, taps, transpose_b=True))
        peaks = _chunk_peaks(tf.reshape(rows, (-1, width, filters)), tokens)
        starts, found = _winners(peaks, owner, tf.size(examples), tokens.shape[1])

        stream = tf.pad(tf.reshape(tokens, [-1]), [[0, width]])
        read = tf.gather(
            stream, starts[:, None] + tf.range(width)[:, None]
        )  # (batch, width, filters)
        columns = tf.broadcast_to(
            tf.reshape(tf.range(self.used.size), self.used.shape), tf.shape(read)
        )
        cells = tf.reshape(tf.stack([read, columns], axis=-1), (-1, 2))
        real = tf.cast(read > 0, tf.float32)
        sums = tf.reduce_sum(tf.reshape(tf.gather_nd(rows, cells), tf.shape(read)) * real, axis=1)

        def backward(up: tf.Tensor, _: Any, vectors: tf.Tensor, taps: tf.Tensor) -> list[tf.Tensor]:
            values, shape = tf.reshape(up[:, None] * real, [-1]), tf.shape(rows, tf.int64)
            return [
                tf.raw_ops.SparseTensorDenseMatMul(
                    a_indices=cells, a_values=values, a_shape=shape, b=other, adjoint_a=adjoint
                )
                for other, adjoint in [(taps, False), (vectors, True)]
            ]

        total = with_gradient(lambda *_: sums, backward, vectors, taps) if training else sums
        maxima = tf.where(found, tf.tanh(total + self.bias), 0.0)
        return tf.ensure_shape(maxima, (None, filters)), tf.ensure_shape(starts, (None, filters))

    def compute_output_spec(self, *_: Any, **__: Any) -> tuple[Any, Any]:
        shape = (None, self.used.shape[1])
        return keras.KerasTensor(shape), keras.KerasTensor(shape, "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"widths": self.widths, "each": self.each}


def _only_used(vectors: tf.Tensor, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    used, index = tf.unique(tf.pad(tf.reshape(tokens, [-1]), [[1, 0]]))
    used = tf.pad(used, [[0, padded_size(tf.size(used), 2048) - tf.size(used)]])
    return tf.gather(vectors, used), tf.reshape(index[1:], (-1, tokens.shape[1]))


@kernel
def _chunk_peaks(rows: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
    """Each chunk's maxima. Their lowest bits hold their places, which spares a slow argmax."""
    chunk, filters = tokens.shape[1], rows.shape[2]
    sums = tf.reshape(add_taps(rows, tokens, 0.0, 0), (-1, chunk, filters))
    marked = (tf.bitcast(sums, tf.int32) & -chunk) | tf.range(chunk)[:, None]
    return tf.reduce_max(tf.where(tokens[..., None] > 0, tf.bitcast(marked, tf.float32), LOWEST), 1)


def _winners(
    peaks: tf.Tensor, owner: tf.Tensor, count: tf.Tensor, chunk: int
) -> tuple[tf.Tensor, tf.Tensor]:
    """Each filter's best place in each example, and whether the example has any token."""
    highest = tf.math.unsorted_segment_max(peaks, owner, count)
    holders = tf.where(peaks == tf.gather(highest, owner), tf.range(tf.size(owner))[:, None], 0)
    chunks = tf.maximum(tf.math.unsorted_segment_max(holders, owner, count), 0)
    return chunks * chunk + (tf.bitcast(highest, tf.int32) & (chunk - 1)), highest > LOWEST
