import numpy as np
import pytest
import tensorflow as tf

from icdcode.layers import kernels, pooling
from icdcode.layers.label_attention import AttentionLogits, LabelAttention

TOKENS = np.array([[5, 2, 7, 1], [3, 0, 0, 0], [0, 0, 0, 0], [4, 4, 0, 0]], np.int32)
OWNER = np.array([0, 0, 1, 2], np.int32)
EXAMPLES = np.arange(3, dtype=np.int32)
FEATURES = np.random.default_rng(0).standard_normal((4, 4, 6), np.float32)


def thesis_logits(features, u, w):
    logits = []
    for example in EXAMPLES:
        h = tf.boolean_mask(features, (TOKENS > 0) & (example == OWNER)[:, None])
        r = tf.transpose(tf.nn.softmax(h @ u, axis=0)) @ h
        logits.append(tf.reduce_sum(r * tf.transpose(w), axis=1))
    return tf.stack(logits)


def test_worked_value():
    layer, output = LabelAttention(1), AttentionLogits()
    features = np.array([[[np.log(3), 2], [0, 6]]], np.float32)
    inputs = (features, np.ones((1, 2), np.int32), OWNER[:1], EXAMPLES[:1])
    output(layer(*inputs))
    layer.set_weights([np.array([[1], [0]]), np.array([[0], [1]])])
    output.set_weights([np.array([0.5])])
    # The attention is (3/4, 1/4), so the logit is 3/4 * 2 + 1/4 * 6 + 0.5.
    np.testing.assert_allclose(output(layer(*inputs)), [[3.5]], rtol=1e-6)


@pytest.mark.parametrize(
    ("tied", "compiled", "block"), [(False, False, 2**22), (False, True, 40), (True, False, 1)]
)
def test_values_and_gradients_equal_the_equations(monkeypatch, tied, compiled, block):
    monkeypatch.setattr(pooling, "_BLOCK_SCORES", block)
    layer, features = LabelAttention(5, tied), tf.Variable(FEATURES)
    layer.build(FEATURES.shape)

    def with_gradients(function):
        with tf.GradientTape() as tape, kernels.compiled(compiled):
            logits = function(tf.convert_to_tensor(features))
            total = tf.reduce_sum(tf.sin(logits + tf.range(5.0)))
        return [
            logits,
            *map(tf.convert_to_tensor, tape.gradient(total, [features, *layer.kernels])),
        ]

    actual = with_gradients(
        lambda h: pooling.pooled_value(layer(h, TOKENS, OWNER, EXAMPLES, training=True))
    )
    expected = with_gradients(lambda h: thesis_logits(h, layer.kernels[0], layer.kernels[-1]))
    for ours, theirs in zip(actual, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_padding_gets_no_attention():
    layer = LabelAttention(5)
    loud = np.where(TOKENS[..., None] > 0, FEATURES, 1e4).astype(np.float32)
    state = layer(FEATURES, TOKENS, OWNER, EXAMPLES)
    np.testing.assert_array_equal(layer(loud, TOKENS, OWNER, EXAMPLES), state)
    np.testing.assert_array_equal(pooling.pooled_value(state)[1], np.zeros(5))


def test_merged_parts_equal_the_whole():
    layer, each = LabelAttention(5), np.arange(4, dtype=np.int32)
    merged = pooling.merge(layer(FEATURES, TOKENS, each, each), OWNER, 3)
    np.testing.assert_allclose(merged, layer(FEATURES, TOKENS, OWNER, EXAMPLES), rtol=1e-5)


def test_bfloat16_gradients_are_close_to_exact_ones():
    features, gradients = tf.Variable(FEATURES), []
    exact, rounded = LabelAttention(5), LabelAttention(5, bfloat16=True)
    for layer in (exact, rounded):
        layer.build(FEATURES.shape)
        layer.set_weights(exact.get_weights())
        with tf.GradientTape() as tape:
            state = layer(tf.convert_to_tensor(features), TOKENS, OWNER, EXAMPLES, training=True)
            logits = pooling.pooled_value(state)
        gradients.append(tape.gradient(logits, [features, *layer.kernels]))
    for ours, theirs in zip(*gradients, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.03)
