"""A convolution over word vectors that multiplies each distinct word only once.

It is linear in the vectors, so  conv(E[x])[t] = b + Σⱼ (E Wⱼ)[x[t + j]].  `FilterTable` is the
product E W, and `TokenConvolution` the sum. Together they equal `Embedding` and `Conv1D`.
"""

import math
from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.kernels import kernel, with_gradient


@keras.saving.register_keras_serializable("icdcode")
class FilterTable(keras.layers.Layer):
    """Multiplies word vectors, (words, dimensions), by each tap: (words, width, filters).

    With `bfloat16`, training rounds the factors to that type. Prediction never does.
    """

    def __init__(self, width: int, filters: int, bfloat16: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.width, self.filters, self.bfloat16 = width, filters, bfloat16

    def build(self, shape: Any) -> None:
        limit = math.sqrt(6 / (self.width * (shape[-1] + self.filters)))  # Conv1D's own range.
        self.kernel = self.add_weight(
            name="kernel",
            shape=(shape[-1], self.width * self.filters),
            initializer=keras.initializers.RandomUniform(-limit, limit),
        )

    def call(self, vectors: tf.Tensor, training: bool = False) -> tf.Tensor:
        dtype = tf.bfloat16 if self.bfloat16 and training else tf.float32
        rows = tf.matmul(tf.cast(vectors, dtype), tf.cast(self.kernel, dtype))
        return tf.reshape(tf.cast(rows, tf.float32), (-1, self.width, self.filters))

    def compute_output_shape(self, shape: Any) -> Any:
        return (shape[0], self.width, self.filters)

    def get_config(self) -> dict[str, Any]:
        own = {"width": self.width, "filters": self.filters, "bfloat16": self.bfloat16}
        return super().get_config() | own


def _taps(tokens: tf.Tensor, width: int, before: int) -> list[tf.Tensor]:
    """For each tap, the token that it reads at each position."""
    padded = tf.pad(tf.reshape(tokens, [-1]), [[before, width - 1 - before]])
    return [padded[tap : tap + tf.size(tokens)] for tap in range(width)]


@kernel
def add_taps(rows: tf.Tensor, tokens: tf.Tensor, bias: tf.Tensor, before: int) -> tf.Tensor:
    width, filters = rows.shape[1:]
    flat, total = tf.reshape(rows, (-1, filters)), bias
    for tap, read in enumerate(_taps(tokens, width, before)):
        # XLA would turn `tf.where` into a branch around the gather, which is far slower.
        total += tf.gather(flat, read * width + tap) * tf.cast(read[:, None] > 0, rows.dtype)
    return total


@kernel
def _spread_taps(
    upstream: tf.Tensor,
    output: tf.Tensor,
    rows: tf.Tensor,
    tokens: tf.Tensor,
    before: int,
    activation: str,
) -> tuple[tf.Tensor, tf.Tensor]:
    if activation == "tanh":
        upstream *= 1 - output * output
    elif activation == "relu":
        upstream = tf.where(output > 0, upstream, 0.0)
    taps = [
        tf.math.unsorted_segment_sum(upstream, tf.where(read > 0, read, -1), tf.shape(rows)[0])
        for read in _taps(tokens, rows.shape[1], before)
    ]
    return tf.stack(taps, axis=1), upstream


@keras.saving.register_keras_serializable("icdcode")
class TokenConvolution(keras.layers.Layer):
    """Sums the taps of a `FilterTable` along a stream (Zhang 2019, chapter III).

    hₜ = f(b + Σⱼ rows[x[t + j − before], j]),  where token 0 is padding and adds nothing.

    Inputs: rows, (words, width, filters), and tokens, (chunks, CHUNK), read as one sequence.
    Output: features, (chunks, CHUNK, filters). `activation` is tanh, relu or linear.
    """

    def __init__(self, activation: str = "tanh", before: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if activation not in ("tanh", "relu", "linear"):
            raise ValueError(f"activation must be tanh, relu or linear; received {activation!r}.")
        self.activation, self.before = activation, before

    def build(self, rows_shape: Any, tokens_shape: Any) -> None:
        self.bias = self.add_weight(name="bias", shape=rows_shape[-1:], initializer="zeros")

    def call(self, rows: tf.Tensor, tokens: tf.Tensor, training: bool = False) -> tf.Tensor:
        def forward(rows: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
            # Fused into the sum, the activation would run mostly outside vector instructions.
            return keras.activations.get(self.activation)(add_taps(rows, tokens, bias, self.before))

        # TensorFlow's own gradient would fill one table of zeros for each tap.
        def backward(up: tf.Tensor, output: tf.Tensor, rows: tf.Tensor, _: tf.Tensor) -> Any:
            spread, sums = _spread_taps(up, output, rows, tokens, self.before, self.activation)
            return spread, tf.raw_ops.BiasAddGrad(out_backprop=sums)

        inputs = (rows, tf.convert_to_tensor(self.bias))
        output = with_gradient(forward, backward, *inputs) if training else forward(*inputs)
        return tf.reshape(output, (-1, tokens.shape[1], rows.shape[-1]))

    def compute_output_shape(self, rows_shape: Any, tokens_shape: Any) -> Any:
        return (*tokens_shape, rows_shape[-1])

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"activation": self.activation, "before": self.before}
