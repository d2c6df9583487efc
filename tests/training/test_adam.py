import keras
import numpy as np
import pytest
import tensorflow as tf

from icdcode.layers import kernels
from icdcode.training.adam import RowAdam


@pytest.mark.parametrize("compiled", [False, True])
def test_equals_keras_adam_on_dense_gradients_when_every_row_is_touched(compiled):
    random, l2 = np.random.default_rng(0), 0.1
    start = [random.standard_normal(shape, np.float32) for shape in [(5, 3), (3, 2), (2,)]]
    ours, theirs = [tf.Variable(x) for x in start], [keras.Variable(x) for x in start]
    adam, reference = RowAdam(ours, [0.01] * 3, l2), keras.optimizers.Adam(0.01)
    rows = tf.constant([0, 1, 2, 3, 4, 2, 2, 0])
    for step in range(10):
        table = tf.IndexedSlices(
            tf.constant(random.standard_normal((8, 3), np.float32)), rows, (5, 3)
        )
        rest = [tf.constant(random.standard_normal(x.shape, np.float32)) for x in start[1:]]
        with kernels.compiled(compiled):
            adam.apply([table, *rest], tf.constant(step))
        dense = [tf.math.unsorted_segment_sum(table.values, rows, 5), *rest]
        penalised = [g + l2 * w * (len(w.shape) > 1) for g, w in zip(dense, theirs, strict=True)]
        reference.apply(penalised, theirs)
    for actual, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_a_repeated_row_takes_one_step_and_other_rows_rest():
    table = tf.Variable(tf.ones((3, 2)))
    repeated = tf.IndexedSlices(tf.ones((434, 2)), tf.ones(434, tf.int32))
    RowAdam([table], [0.01], l2=0.5).apply([repeated], tf.constant(0))
    np.testing.assert_allclose(table, [[1, 1], [0.99, 0.99], [1, 1]], rtol=1e-5)
