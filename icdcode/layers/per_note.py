"""Lets an ordinary Keras model read the stream as padded notes."""

import warnings
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.stream import CHUNK

_POSITIONS = 16_384  # Padded positions that prediction reads at once, unless one note has more.

# Keras's recurrent layers obey the mask that they are given, but warn that they do not hand it on.
warnings.filterwarnings("ignore", r".* \(of type (Bidirectional|LSTM|GRU)\) was passed .* a mask")


@keras.saving.register_keras_serializable("icdcode")
class PerNote(keras.layers.Layer):
    """Applies `encoder` to each note by itself, and lays the result back along the stream.

    The encoder takes vectors, (notes, length, size), with zeros after each note's end, and a mask,
    (notes, length). It gives (notes, length, features), in which a note's values must not depend on
    how much padding follows it.

    Inputs: rows, (rows, size); and tokens, (chunks, CHUNK), whose zeros part the notes.
    Output: features, (chunks, CHUNK, features).
    """

    def __init__(self, encoder: keras.Model, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.encoder, self.features = encoder, encoder.output.shape[-1]

    @classmethod
    def of(cls, size: int, encode: Callable[[Any, Any], Any]) -> "PerNote":
        """`encode` applies Keras layers to vectors of this size, and their mask."""
        inputs = [keras.Input((None, size)), keras.Input((None,), dtype="bool")]
        return cls(keras.Model(inputs, encode(*inputs)))

    def build(self, rows_shape: Any) -> None:
        """The encoder already has its weights."""

    def call(self, rows: tf.Tensor, tokens: tf.Tensor, training: bool = False) -> tf.Tensor:
        tokens = tf.reshape(tokens, [-1])

        def read(starts: tf.Tensor, lengths: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            steps = tf.range(tf.reduce_max(lengths))
            mask = steps < lengths[:, None]
            places = tf.where(mask, starts[:, None] + steps, 0)
            vectors = tf.gather_nd(rows, tf.gather(tokens, places)[..., None])
            features = self.encoder([zero_padding(vectors, mask), mask], training=training)
            real = tf.where(mask)
            return tf.gather_nd(places, real), tf.gather_nd(features, real)

        starts, lengths = _notes(tokens)
        places, features = read(starts, lengths) if training else _in_groups(read, starts, lengths)
        laid = tf.scatter_nd(places[:, None], features, [tf.size(tokens), self.features])
        return tf.reshape(laid, (-1, CHUNK, self.features))

    def compute_output_spec(self, *inputs: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, CHUNK, self.features))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"encoder": keras.saving.serialize_keras_object(self.encoder)}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "PerNote":
        return cls(**config | {"encoder": keras.saving.deserialize_keras_object(config["encoder"])})


def zero_padding(values: Any, mask: Any) -> Any:
    """Sets values, (notes, length, features), to zero after each note's end."""
    return keras.ops.where(keras.ops.expand_dims(mask, -1), values, 0.0)


def _notes(tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where each note starts, and its length. Without any, one padding token stands for a note."""
    real = tf.pad(tf.cast(tokens > 0, tf.int32), [[1, 1]])
    edges = tf.cast(tf.where(real[1:] != real[:-1])[:, 0], tf.int32)
    edges = tf.concat([edges, [0, 1]], axis=0)[: tf.maximum(tf.size(edges), 2)]
    return edges[::2], edges[1::2] - edges[::2]


def _in_groups(
    read: Callable[..., Any], starts: tf.Tensor, lengths: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor]:
    """Reads notes of like length together, so that one long note does not pad a hundred others."""
    order = tf.argsort(lengths, direction="DESCENDING", stable=True)
    starts, lengths = tf.gather(starts, order), tf.gather(lengths, order)

    def step(first: tf.Tensor, parts: list[tf.TensorArray]) -> tuple[tf.Tensor, Any]:
        end = first + tf.maximum(_POSITIONS // lengths[first], 1)
        found = read(starts[first:end], lengths[first:end])
        return end, [part.write(part.size(), x) for part, x in zip(parts, found, strict=True)]

    empty = [
        tf.TensorArray(dtype, 0, dynamic_size=True, infer_shape=False)
        for dtype in (tf.int32, tf.float32)
    ]
    _, (places, features) = tf.while_loop(
        lambda first, _: first < tf.size(starts), step, (0, empty), parallel_iterations=1
    )
    return places.concat(), features.concat()
