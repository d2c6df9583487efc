"""Scores a lexicon's hits, lets those on the same words compete, and pools them by label."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.kernels import padded_size
from icdcode.layers.pooling import LOWEST
from icdcode.layers.stream import Tensors

_RIVALRY_FEATURES = 13
_FIRST_LOGIT = -3.0  # Most hits are wrong.
_BELIEVED = 0.3


@keras.saving.register_keras_serializable("icdcode")
class HitAttention(keras.layers.Layer):
    """Each label attends to its hits; a hit's score is both its attention logit and its value.

    For a hit with standardised features x:  h = relu(A x),  s⁰ = a · h  alone, and then
    s = b · relu(B [h; r]),  where r sets σ(s⁰) beside that of its rivals: "renal failure" loses
    to "acute renal failure" on the same words. A label's logit is log Σ exp s.

    Inputs: the output of `TermHits`, and `examples`, whose length is the batch size.
    Outputs: `alone` (s⁰) and `score` (s) of each hit, and a `pooling` state, (batch, 2, labels).
    """

    def __init__(self, labels: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels, self.units = labels, units

    def build(self, hits_shape: Any) -> None:
        size, units = hits_shape["features"][-1], self.units
        self.mean = self.add_weight((size,), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((size,), "ones", trainable=False, name="scale")
        shapes = [(size, units), (units, 1), (units + _RIVALRY_FEATURES, units), (units, 1)]
        self.kernels = [
            self.add_weight(shape, name=f"kernel_{i}") for i, shape in enumerate(shapes)
        ]
        self.biases = [
            self.add_weight(shape[1:], "zeros", name=f"bias_{i}") for i, shape in enumerate(shapes)
        ]

    def call(self, hits: Tensors, examples: tf.Tensor) -> Tensors:
        def dense(number: int, inputs: tf.Tensor) -> tf.Tensor:
            # oneDNN compiles and keeps a product for every shape, so the shapes must be few.
            size = tf.shape(inputs)[0]
            padded = tf.pad(inputs, [[0, padded_size(size, 256) - size], [0, 0]])
            return tf.nn.bias_add(
                tf.matmul(padded, self.kernels[number])[:size], self.biases[number]
            )

        hidden = tf.nn.relu(dense(0, (hits["features"] - self.mean) * self.scale))
        alone = dense(1, hidden)[:, 0] + _FIRST_LOGIT
        rivalry = _rivalry(hits, tf.stop_gradient(tf.sigmoid(alone)))
        score = dense(3, tf.nn.relu(dense(2, tf.concat([hidden, rivalry], 1))))[:, 0] + _FIRST_LOGIT

        cell = hits["owner"] * self.labels + hits["label"]
        highest, total = sum_exp(score, cell, tf.size(examples) * self.labels)
        state = tf.stack([tf.reshape(x, (-1, self.labels)) for x in (highest, total)], axis=1)
        return {"alone": alone, "score": score, "state": state}

    def compute_output_spec(self, hits: Any, examples: Any) -> dict[str, keras.KerasTensor]:
        shapes = {"alone": (None,), "score": (None,), "state": (None, 2, self.labels)}
        return {name: keras.KerasTensor(shape) for name, shape in shapes.items()}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"labels": self.labels, "units": self.units}


def sum_exp(scores: tf.Tensor, group: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each group's maximum m, and Σ exp(s − m)."""
    highest = tf.maximum(
        tf.math.unsorted_segment_max(tf.stop_gradient(scores), group, count), LOWEST
    )
    shifted = tf.exp(scores - tf.gather(highest, group))
    return highest, tf.math.unsorted_segment_sum(shifted, group, count)


def _rivalry(hits: Tensors, belief: tf.Tensor) -> tf.Tensor:
    """How a hit compares with the best on each of its words, and with its label's in its note."""
    mass, words = hits["mass"], hits["words"]
    merits = [
        belief,
        belief * mass,
        tf.sqrt(belief) * mass,
        tf.where(belief > _BELIEVED, mass, 0.0),
    ]
    own = tf.stack(merits, axis=1)
    claims = tf.repeat(own[:, None], words.shape[1], axis=1)
    count = tf.maximum(tf.reduce_max(words), 0) + 1
    best = tf.gather(tf.math.unsorted_segment_max(claims, words, count), tf.transpose(words))
    on_all, on_any = tf.reduce_min(best, axis=0), tf.reduce_max(best, axis=0)[:, :2]

    pairs, pair = tf.unique(
        tf.cast(hits["note"], tf.int64) * 2**32 + tf.cast(hits["label"], tf.int64)
    )
    label_best = tf.gather(tf.math.unsorted_segment_max(own[:, :2], pair, tf.size(pairs)), pair)
    label_sum = tf.gather(tf.math.unsorted_segment_sum(own[:, :1], pair, tf.size(pairs)), pair)
    columns = [
        own[:, :1],
        on_all - own,
        on_any - own[:, :2],
        own[:, :2] / (on_all[:, :2] + 1e-3),
        label_best[:, :1],
        label_best - on_any,
        tf.math.log1p(label_sum),
    ]
    return 3 * tf.concat(columns, axis=1)  # About as spread as the hidden units beside them.
