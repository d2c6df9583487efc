import numpy as np
import tensorflow as tf

from icdcode.layers import kernels
from icdcode.layers.keyed_dropout import KeyedDropout, scramble

ONES, KEYS = tf.ones((400, 100)), scramble(tf.range(400))


def test_drops_its_share_of_each_row_and_column_and_keeps_the_mean():
    dropped = KeyedDropout(0.3)(ONES, KEYS, training=True).numpy()
    assert abs(dropped.mean() - 1) < 0.01
    assert np.abs((dropped == 0).mean(axis=0) - 0.3).max() < 0.1
    assert np.abs((dropped == 0).mean(axis=1) - 0.3).max() < 0.2
    assert np.abs(np.corrcoef(dropped.T) - np.eye(100)).max() < 0.25


def test_a_rows_mask_follows_its_key_with_or_without_xla():
    layer = KeyedDropout(0.5)
    with kernels.compiled():
        reversed_rows = layer(ONES, KEYS[::-1], training=True)
    np.testing.assert_array_equal(layer(ONES, KEYS, training=True), reversed_rows[::-1])


def test_the_gradient_has_the_same_mask():
    with tf.GradientTape() as tape:
        tape.watch(ONES)
        dropped = KeyedDropout(0.5)(ONES, KEYS, training=True)
    np.testing.assert_array_equal(tape.gradient(dropped, ONES), dropped)


def test_prediction_drops_nothing():
    np.testing.assert_array_equal(KeyedDropout(0.5)(ONES, KEYS), ONES)
