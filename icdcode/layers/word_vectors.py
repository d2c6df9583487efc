"""A table of word vectors that is read row by row."""

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("icdcode")
class WordVectors(keras.layers.Embedding):
    """`Embedding`, which on a table that is updated by rows would copy all of it for each call."""

    def call(self, words: tf.Tensor) -> tf.Tensor:
        return tf.gather(self.embeddings.value, words)
