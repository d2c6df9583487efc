"""Gives each hit the score that it has before any training: the built-in model's."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.layers.stream import Tensors
from icdcode.models.evidence.hit_scorer import FIRST_LOGIT, HitScorer
from icdcode.models.evidence.lexicon.features import STANDINGS
from icdcode.storage.arrays import read_arrays

SHIPPED = Path(__file__).with_name("builtin.npz")
JUDGED = ("source:entry", "source:inclusion", "source:phrase")

_LIMIT = 9.0  # A corpus must be able to change the built-in model's mind.
_ABSENT = -30.0


@cache
def shipped() -> dict[str, np.ndarray]:
    """The built-in weights by name, the `features` that they read, and their `threshold`."""
    return read_arrays(SHIPPED, "Install icdcode again.")


@keras.saving.register_keras_serializable("icdcode")
class Guidelines(HitScorer):
    """start = trust · built-in score + offset of the hit's status.

    The built-in score is a fixed `HitScorer` of the features in `reads`. It judges hits on the
    code set's and our own terms, and any other hit starts at `unproven`. `offsets` keeps what is
    denied, hypothetical, past or a relative's from being coded.

    Input: the output of `TermHits`, whose features have these `names`.
    Output: the same with `start`, and with the built-in scores as two more features.
    """

    def __init__(
        self,
        names: Sequence[str],
        reads: Sequence[str],
        unproven: float,
        learns: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.names, self.reads, self.unproven = list(names), list(reads), unproven
        self.learns = learns  # Only while the built-in weights are rebuilt.

    def build(self, hits_shape: Any) -> None:
        self.add_network(len(self.reads), trainable=self.learns)
        self.offsets = self.add_weight((len(STANDINGS),), "zeros", trainable=False, name="offsets")
        self.trust = self.add_weight((1,), "ones", trainable=bool(self.units), name="trust")

    def call(self, hits: Tensors) -> Tensors:
        judged = tf.reduce_max(self.pick(hits, JUDGED), axis=1) > 0
        scores = self.scores(self.public(hits), tf.where(judged, FIRST_LOGIT, _ABSENT))
        alone, score = (tf.where(judged, tf.clip_by_value(x, -_LIMIT, _LIMIT), 0.0) for x in scores)
        return hits | {
            "features": tf.concat([hits["features"], tf.stack([alone, score], axis=1)], axis=1),
            "start": tf.where(judged, self.trust * score, self.unproven) + self.offset(hits),
        }

    def offset(self, hits: Tensors) -> tf.Tensor:
        return tf.reduce_sum(self.pick(hits, STANDINGS) * self.offsets, axis=1)

    def public(self, hits: Tensors) -> Tensors:
        """The hits as the built-in model sees them, with nothing that a corpus has weighed."""
        mass = self.pick(hits, ["spent"])[:, 0] / 2
        return hits | {"features": self.pick(hits, self.reads), "mass": mass}

    def pick(self, hits: Tensors, wanted: Sequence[str]) -> tf.Tensor:
        columns = tf.constant([self.names.index(name) for name in wanted], tf.int32)
        return tf.gather(hits["features"], columns, axis=1)

    def compute_output_spec(self, hits: Any) -> dict[str, keras.KerasTensor]:
        like = {name: keras.KerasTensor(x.shape, x.dtype) for name, x in hits.items()}
        features = keras.KerasTensor((None, len(self.names) + 2))
        return like | {"features": features, "start": keras.KerasTensor((None,))}

    def get_config(self) -> dict[str, Any]:
        own = {"names": self.names, "reads": self.reads, "unproven": self.unproven}
        return super().get_config() | own
