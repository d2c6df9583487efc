import keras
import numpy as np
import pytest
import tensorflow as tf

from icdcode.layers import kernels
from icdcode.layers.token_convolution import FilterTable, TokenConvolution


@pytest.mark.parametrize(
    ("compiled", "activation", "before"),
    [(False, "tanh", 0), (True, "tanh", 0), (False, "relu", 2)],
)
def test_values_and_gradients_equal_embedding_and_conv1d(compiled, activation, before):
    random = np.random.default_rng(0)
    words, dimensions, width, filters = 9, 6, 4, 5
    tokens = tf.constant(random.integers(0, words, (3, 8)), tf.int32)
    upstream = random.standard_normal((3, 8, filters), np.float32)
    embedding = keras.layers.Embedding(words, dimensions, embeddings_initializer="normal")
    plain = keras.layers.Conv1D(filters, width, activation=activation, bias_initializer="normal")
    table, convolution = FilterTable(width, filters), TokenConvolution(activation, before)

    def by_position():
        flat = tf.reshape(tokens, (1, -1))
        vectors = embedding(flat) * tf.cast(flat > 0, tf.float32)[..., None]
        return tf.reshape(
            plain(tf.pad(vectors, [[0, 0], [before, width - 1 - before], [0, 0]])), (3, 8, -1)
        )

    def by_word():
        with kernels.compiled(compiled):
            return convolution(table(embedding(tf.range(words))), tokens, training=True)

    def with_gradients(function, *weights):
        with tf.GradientTape() as tape:
            output = function()
            total = tf.reduce_sum(output * upstream)
        return [output, *map(tf.convert_to_tensor, tape.gradient(total, weights))]

    def side_by_side(kernel):
        return np.transpose(kernel, (1, 0, 2)).reshape(dimensions, -1)

    by_position(), by_word()
    table.kernel.assign(side_by_side(plain.kernel))
    convolution.bias.assign(plain.bias)
    expected = with_gradients(by_position, embedding.embeddings, plain.bias, plain.kernel)
    expected[-1] = side_by_side(expected[-1])
    actual = with_gradients(by_word, embedding.embeddings, convolution.bias, table.kernel)
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_bfloat16_is_used_in_training_only():
    vectors = np.random.default_rng(0).standard_normal((7, 16), np.float32)
    table = FilterTable(2, 3, bfloat16=True)
    predicted, trained = table(vectors), table(vectors, training=True)
    exact = (vectors @ table.kernel.numpy()).reshape(7, 2, 3)
    np.testing.assert_allclose(predicted, exact, atol=1e-5)
    assert 1e-5 < np.abs(trained - exact).max() < 0.05
