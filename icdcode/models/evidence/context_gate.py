"""Lets the convolution's attention pass over words that do not describe the patient now."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.text.names import SECTIONS, STATUSES


@keras.saving.register_keras_serializable("icdcode")
class ContextGate(keras.layers.Layer):
    """Multiplies each token's features by a learnt gate for its status and one for its section.

    Inputs: features, (chunks, CHUNK, filters), and the stream's `status` and `section`.
    """

    def __init__(self, statuses: int = len(STATUSES), sections: int = len(SECTIONS), **kwargs: Any):
        super().__init__(**kwargs)
        self.statuses, self.sections = statuses, sections

    def build(self, features_shape: Any) -> None:
        self.by_status = self.add_weight((self.statuses,), "ones", name="by_status")
        self.by_section = self.add_weight((self.sections,), "ones", name="by_section")

    def call(self, features: tf.Tensor, status: tf.Tensor, section: tf.Tensor) -> tf.Tensor:
        gates = tf.reshape(self.by_status[:, None] * self.by_section, [-1])
        return features * tf.gather(gates, status * self.sections + section)[..., None]

    def compute_output_shape(self, features_shape: Any) -> Any:
        return features_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"statuses": self.statuses, "sections": self.sections}
