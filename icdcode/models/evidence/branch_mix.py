"""Joins the logits of the lexicon and of the convolution into calibrated ones."""

from typing import Any

import keras
import tensorflow as tf

UNCHANGED = (1.0, 0.0)


@keras.saving.register_keras_serializable("icdcode")
class BranchMix(keras.layers.Layer):
    """logit = α z + β y + γ + shift  for the first labels, which the convolution scores as y, and
    logit = α′ z + γ′ + shift  for the rest.  z = log(exp floor + Σ exp s)  over a label's hits.

    The weights are set on held-out notes, since y is overconfident on those that trained it.

    Inputs: the `pooling` state of `HitAttention`, and y if there is a convolution.
    Output: (batch, labels).
    """

    def build(self, hits_shape: Any, convolution_shape: Any = (0,)) -> None:
        self.count = convolution_shape[-1]
        self.floor, self.shift, self.frequent, self.rare = (
            self.add_weight((size,), "zeros", trainable=False, name=name)
            for name, size in [
                ("floor", hits_shape[-1]),
                ("shift", hits_shape[-1]),
                ("frequent", 3),  # α, β, γ
                ("rare", 2),  # α′, γ′
            ]
        )
        self.rare.assign(UNCHANGED)

    def call(self, hits: tf.Tensor, convolution: tf.Tensor | None = None) -> tf.Tensor:
        highest = tf.maximum(hits[:, 0], self.floor)
        total = hits[:, 1] * tf.exp(hits[:, 0] - highest) + tf.exp(self.floor - highest)
        lexicon, count = highest + tf.math.log(total), self.count
        alpha, beta, gamma = tf.unstack(self.frequent.value)
        frequent = alpha * lexicon[:, :count] + beta * (convolution if count else 0.0) + gamma
        rare = self.rare[0] * lexicon[:, count:] + self.rare[1]
        return tf.concat([frequent, rare], axis=1) + self.shift

    def compute_output_shape(self, hits_shape: Any, convolution_shape: Any = None) -> Any:
        return (hits_shape[0], hits_shape[-1])
