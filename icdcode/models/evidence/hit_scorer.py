"""The small network that scores hits, and lets those on the same words compete."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.kernels import padded_size
from icdcode.layers.stream import Tensors
from icdcode.models.evidence.lexicon import ops

RIVALRY_FEATURES = 13
FIRST_LOGIT = -3.0  # Most hits are wrong.
_BELIEVED = 0.3


class HitScorer(keras.layers.Layer):
    """For a hit with standardised features x and a starting score o:

        h = relu(A x)      s⁰ = o + a · h      s = o + b · relu(B [h; r])

    s⁰ is its score alone. r sets σ(s⁰) beside that of its rivals, so that "renal failure" loses to
    "acute renal failure" on the same words. With no `units`, both scores are o.
    """

    def __init__(self, units: int, rivalry: bool = True, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.rivalry = units, rivalry

    def add_network(self, size: int, trainable: bool = True) -> None:
        if not (units := self.units):
            return
        self.mean = self.add_weight((size,), "zeros", trainable=False, name="mean")
        self.scale = self.add_weight((size,), "ones", trainable=False, name="scale")
        shapes = [(size, units), (units, 1), (units + RIVALRY_FEATURES, units), (units, 1)]
        self.kernels = [
            self.add_weight(shape, trainable=trainable, name=f"kernel_{i}")
            for i, shape in enumerate(shapes)
        ]
        self.biases = [
            self.add_weight(shape[1:], "zeros", trainable=trainable, name=f"bias_{i}")
            for i, shape in enumerate(shapes)
        ]

    def scores(self, hits: Tensors, start: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """s⁰ and s, from the output of `TermHits`."""
        if not self.units:
            return start, start
        # oneDNN compiles and keeps a product for every shape, so the shapes must be few.
        size = tf.shape(hits["features"])[0]

        def padded(rows: tf.Tensor) -> tf.Tensor:
            return tf.pad(rows, [[0, padded_size(size, 256) - size], [0, 0]])

        def dense(number: int, inputs: tf.Tensor) -> tf.Tensor:
            return tf.nn.bias_add(tf.matmul(inputs, self.kernels[number]), self.biases[number])

        hidden = tf.nn.relu(dense(0, padded((hits["features"] - self.mean) * self.scale)))
        alone = dense(1, hidden)[:size, 0] + start
        rivalry = _rivalry(hits, tf.stop_gradient(tf.sigmoid(alone))) * float(self.rivalry)
        beside = tf.nn.relu(dense(2, tf.concat([hidden, padded(rivalry)], axis=1)))
        return alone, dense(3, beside)[:size, 0] + start

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "rivalry": self.rivalry}


def _rivalry(hits: Tensors, belief: tf.Tensor) -> tf.Tensor:
    """How a hit compares with the best on each of its words, and with its label's in its note."""
    mass, (hit, word), count = hits["mass"], tf.unstack(hits["words"], 2, axis=1), tf.size(belief)
    merits = [
        belief,
        belief * mass,
        tf.sqrt(belief) * mass,
        tf.where(belief > _BELIEVED, mass, 0.0),
    ]
    own = tf.stack(merits, axis=1)
    by_word = (word, tf.maximum(tf.reduce_max(word), 0) + 1)
    best = ops.shared(tf.math.unsorted_segment_max, tf.gather(own, hit), by_word)
    on_all = tf.math.unsorted_segment_min(best, hit, count)
    on_any = tf.math.unsorted_segment_max(best[:, :2], hit, count)

    by_label = ops.groups(hits["note"], hits["label"])
    label_best = ops.shared(tf.math.unsorted_segment_max, own[:, :2], by_label)
    label_sum = ops.shared(tf.math.unsorted_segment_sum, own[:, :1], by_label)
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
