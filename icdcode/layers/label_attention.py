"""Per-label attention, and the output that follows it."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers import pooling


@keras.saving.register_keras_serializable("icdcode")
class LabelAttention(keras.layers.Layer):
    """Lets each label read the note through its own attention (Zhang 2019, chapter III).

    For label c:  a = softmax(H u_c) over real tokens;  r_c = aᵀ H;  logit_c = w_c · r_c + b_c.
    Since w_c · r_c = Σₜ aₜ (w_c · hₜ), the layer pools one number for each label, not a vector.
    With `keys`, u reads only that many features from the front, and w only the rest.
    With `tied`, w is u. With `bfloat16`, the gradient's products are rounded to that type.

    Inputs: features H, (chunks, CHUNK, filters); tokens, (chunks, CHUNK), whose zeros are the
    mask; each chunk's example, (chunks,); and `examples`, whose length is the batch size.
    Output: a `pooling` state, (batch, 3, labels), which `AttentionLogits` finishes.
    """

    def __init__(
        self, labels: int, tied: bool = False, bfloat16: bool = False, keys: int = 0, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.labels, self.tied, self.bfloat16, self.keys = labels, tied, bfloat16, keys

    def build(self, features_shape: Any) -> None:
        sizes = {"u": self.keys or features_shape[-1], "w": features_shape[-1] - self.keys}
        self.kernels = [
            self.add_weight(name=name, shape=(sizes[name], self.labels))
            for name in (["u"] if self.tied else ["u", "w"])
        ]

    def call(
        self,
        features: tf.Tensor,
        tokens: tf.Tensor,
        owner: tf.Tensor,
        examples: tf.Tensor,
        training: bool = False,
    ) -> tf.Tensor:
        kernels = [tf.convert_to_tensor(kernel) for kernel in self.kernels]
        if self.keys:
            u, w = kernels
            kernels = [tf.pad(u, [[0, w.shape[0]], [0, 0]]), tf.pad(w, [[self.keys, 0], [0, 0]])]
        dtype = tf.bfloat16 if self.bfloat16 else tf.float32
        return pooling.pool(
            features, kernels, tokens > 0, owner, tf.size(examples), training, dtype
        )

    def scores(self, features: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """H u for a few labels of each chunk, (chunks, K), as (chunks, CHUNK, K)."""
        queries = tf.gather(tf.transpose(self.kernels[0]), labels)
        return tf.matmul(features[..., : self.keys or None], queries, transpose_b=True)

    def compute_output_spec(self, *inputs: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, 3, self.labels))

    def get_config(self) -> dict[str, Any]:
        own = {"labels": self.labels, "tied": self.tied, "bfloat16": self.bfloat16}
        return super().get_config() | own | {"keys": self.keys}


@keras.saving.register_keras_serializable("icdcode")
class AttentionLogits(keras.layers.Layer):
    """logit_c = w_c · r_c + b_c, (batch, labels), from the state of `LabelAttention`."""

    def build(self, shape: Any) -> None:
        self.bias = self.add_weight(name="bias", shape=shape[-1:], initializer="zeros")

    def call(self, state: tf.Tensor) -> tf.Tensor:
        return pooling.pooled_value(state) + self.bias

    def compute_output_shape(self, shape: Any) -> Any:
        return (shape[0], shape[-1])
