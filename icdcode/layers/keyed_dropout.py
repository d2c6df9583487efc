"""Dropout that depends on keys alone, so that resumed and distributed runs drop the same values."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.kernels import kernel, with_gradient


def scramble(keys: tf.Tensor) -> tf.Tensor:
    """A 32-bit integer hash, by two rounds of shift, exclusive or and multiplication."""
    bits = tf.bitcast(keys, tf.uint32)
    for multiplier in (0x85EBCA6B, 0xC2B2AE35):
        bits = tf.bitwise.bitwise_xor(bits, tf.bitwise.right_shift(bits, 15)) * multiplier
    return tf.bitcast(bits, tf.int32)


@kernel
def _drop(values: tf.Tensor, keys: tf.Tensor, rate: float) -> tf.Tensor:
    shape = tf.shape(values)
    noise = scramble(keys[:, None] + tf.range(tf.reduce_prod(shape[1:])) * 40503)
    kept = tf.reshape(noise >= int((rate - 0.5) * 2**32), shape)
    return tf.where(kept, values / (1 - rate), 0.0)


@keras.saving.register_keras_serializable("icdcode")
class KeyedDropout(keras.layers.Layer):
    """Drops a share `rate` of each row's values in training, and scales up the rest.

    Inputs: values, (rows, ...), and one int32 key for each row.
    """

    def __init__(self, rate: float, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate = rate

    def call(self, values: tf.Tensor, keys: tf.Tensor, training: bool = False) -> tf.Tensor:
        if not training or not self.rate:
            return values

        def drop(tensor: tf.Tensor, *_: tf.Tensor) -> tf.Tensor:
            return _drop(tensor, keys, self.rate)

        return tf.ensure_shape(with_gradient(drop, drop, values), values.shape)

    def compute_output_shape(self, values_shape: Any, keys_shape: Any) -> Any:
        return values_shape

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"rate": self.rate}
