import keras
import numpy as np
import pytest
import tensorflow as tf

from icdcode.layers.max_convolution import MaxConvolution


@pytest.mark.parametrize("widths", [[4], [2, 3]])
def test_values_and_gradients_equal_conv1d_and_max_pooling(widths):
    random = np.random.default_rng(0)
    notes = [random.integers(1, 12, size) for size in (11, 0, 2)]
    tokens = np.zeros((4, 8), np.int32)
    tokens.ravel()[:11], tokens[3, :2] = notes[0], notes[2]
    vectors = tf.Variable(random.normal(size=(12, 5)), dtype=tf.float32)
    pool = MaxConvolution(widths, 3)

    def ours(training=True):
        return pool(vectors, tokens, tf.constant([0, 0, 1, 2]), tf.range(3), training=training)[0]

    def plain_note(note):
        taps = tf.reshape(pool.kernel, (max(widths), len(widths), 3, 5))
        biases = tf.reshape(pool.bias, (len(widths), 3))
        maxima = []
        for number, width in enumerate(widths):
            padded = tf.pad(tf.gather(vectors, note), [[0, width - 1], [0, 0]])[None]
            kernel = tf.transpose(taps[:width, number], [0, 2, 1])
            features = tf.tanh(keras.ops.conv(padded, kernel) + biases[number])
            maxima.append(keras.layers.GlobalMaxPooling1D()(features)[0])
        return tf.concat(maxima, axis=0)

    def plain():
        return tf.stack([plain_note(notes[0]), tf.zeros(3 * len(widths)), plain_note(notes[2])])

    ours()
    pool.bias.assign(random.normal(size=3 * len(widths)))
    np.testing.assert_allclose(ours(training=False), plain(), atol=1e-5)
    results = []
    for forward in (ours, plain):
        with tf.GradientTape() as tape:
            values = forward()
            loss = tf.reduce_sum(values**2)
        gradients = tape.gradient(loss, [vectors, pool.kernel, pool.bias])
        results.append([values, *map(tf.convert_to_tensor, gradients)])
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=1e-5)
