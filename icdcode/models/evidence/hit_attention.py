"""Scores a lexicon's hits, and pools them by label."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.pooling import LOWEST
from icdcode.layers.stream import Tensors
from icdcode.models.evidence.hit_scorer import FIRST_LOGIT, HitScorer


@keras.saving.register_keras_serializable("icdcode")
class HitAttention(HitScorer):
    """Each label attends to its hits; a hit's score is both its attention logit and its value.

    So a label's logit is log Σ exp s over its hits.

    Inputs: the output of `TermHits`, with each hit's `start` if `Guidelines` has given one; and
    `examples`, whose length is the batch size.
    Outputs: `alone` (s⁰) and `score` (s) of each hit, and a `pooling` state, (batch, 2, labels).
    """

    def __init__(self, labels: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels = labels

    def build(self, hits_shape: Any) -> None:
        self.add_network(hits_shape["features"][-1])

    def call(self, hits: Tensors, examples: tf.Tensor) -> Tensors:
        alone, score = self.scores(hits, hits.get("start", FIRST_LOGIT))
        cell = hits["owner"] * self.labels + hits["label"]
        highest, total = sum_exp(score, cell, tf.size(examples) * self.labels)
        state = tf.stack([tf.reshape(x, (-1, self.labels)) for x in (highest, total)], axis=1)
        return {"alone": alone, "score": score, "state": state}

    def compute_output_spec(self, hits: Any, examples: Any) -> dict[str, keras.KerasTensor]:
        shapes = {"alone": (None,), "score": (None,), "state": (None, 2, self.labels)}
        return {name: keras.KerasTensor(shape) for name, shape in shapes.items()}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"labels": self.labels}


def sum_exp(scores: tf.Tensor, group: tf.Tensor, count: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each group's maximum m, and Σ exp(s − m)."""
    highest = tf.maximum(
        tf.math.unsorted_segment_max(tf.stop_gradient(scores), group, count), LOWEST
    )
    shifted = tf.exp(scores - tf.gather(highest, group))
    return highest, tf.math.unsorted_segment_sum(shifted, group, count)


def log_sum_exp(scores: tf.Tensor, group: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    highest, total = sum_exp(scores, group, count)
    return highest + tf.math.log(total)
