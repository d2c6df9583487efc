"""A linear output that stores only the weights that are not zero."""

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse


@keras.saving.register_keras_serializable("icdcode")
class SparseDense(keras.layers.Layer):
    """Equals `Dense(labels)` with a kernel of `entries` weights, loaded by `assign`.

    Input: (batch, words). Output: (batch, labels).
    """

    def __init__(self, labels: int, entries: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.labels, self.entries = labels, max(1, entries)  # An empty table has no lookup.

    def build(self, shape: Any) -> None:
        fixed = {"initializer": "zeros", "trainable": False}
        self.cells = self.add_weight(name="cells", shape=(self.entries, 2), dtype="int32", **fixed)
        self.values = self.add_weight(name="values", shape=(self.entries,), **fixed)
        self.bias = self.add_weight(name="bias", shape=(self.labels,), **fixed)

    def assign(self, weights: sparse.csr_array, bias: np.ndarray) -> None:
        """Loads weights, (labels, words), as (word, label) cells in order of label, then word."""
        entries = weights.sorted_indices().tocoo()
        if entries.nnz:
            self.cells.assign(np.column_stack([entries.col, entries.row]))
            self.values.assign(entries.data)
        self.bias.assign(bias)

    def call(self, bag: tf.Tensor) -> tf.Tensor:
        product = tf.raw_ops.SparseTensorDenseMatMul(
            a_indices=self.cells.value,
            a_values=self.values.value,
            a_shape=[bag.shape[1], self.labels],
            b=tf.transpose(bag),
            adjoint_a=True,
        )
        return tf.transpose(product) + self.bias

    def weights_at(self, words: tf.Tensor, labels: tf.Tensor) -> tf.Tensor:
        """The weight of each word for each label; the two broadcast together."""
        keys = tf.bitcast(self.cells.value, tf.int64)  # label × 2³² + word, so they are sorted.
        wanted = tf.cast(labels, tf.int64) * 2**32 + tf.cast(words, tf.int64)
        found = tf.searchsorted(keys, tf.reshape(wanted, [-1]))
        found = tf.reshape(tf.minimum(found, self.entries - 1), tf.shape(wanted))
        return tf.where(tf.gather(keys, found) == wanted, tf.gather(self.values.value, found), 0.0)

    def compute_output_shape(self, shape: Any) -> Any:
        return (shape[0], self.labels)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"labels": self.labels, "entries": self.entries}
