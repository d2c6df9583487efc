"""Tells attention which words open a note, where a title or the reason for a visit stands."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("icdcode")
class OpeningMark(keras.layers.Layer):
    """Adds a learnt vector to the features of each note's first sentence.

    Inputs: features, (chunks, CHUNK, filters), and the stream's `words` and `breaks`.
    """

    def build(self, features_shape: Any) -> None:
        self.mark = self.add_weight(features_shape[-1:], "zeros", name="mark")

    def call(self, features: tf.Tensor, words: tf.Tensor, breaks: tf.Tensor) -> tf.Tensor:
        padding = tf.reshape(words == 0, [-1])
        note = tf.cumsum(tf.cast(padding, tf.int32))
        sentence = tf.cumsum(tf.cast(tf.reshape(breaks > 1, [-1]), tf.int32), exclusive=True)
        first = tf.gather(tf.math.unsorted_segment_min(sentence, note, tf.size(note) + 1), note)
        opening = tf.where(tf.reshape((sentence == first) & ~padding, tf.shape(words)))
        marks = tf.broadcast_to(self.mark.value, (tf.shape(opening)[0], features.shape[-1]))
        return tf.tensor_scatter_nd_add(features, opening, marks)

    def compute_output_shape(self, features_shape: Any) -> Any:
        return features_shape
