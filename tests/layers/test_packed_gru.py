import keras
import numpy as np
import tensorflow as tf

from icdcode.layers.packed_gru import PackedGRU

UNITS, LENGTHS = 3, [2, 5, 0, 1, 5]


def test_values_and_gradients_equal_a_bidirectional_gru():
    random = np.random.default_rng(0)
    vectors = tf.Variable(random.normal(size=(7, 4)), dtype=tf.float32)
    items = random.integers(7, size=sum(LENGTHS)).astype(np.int32)
    sequence = np.repeat(np.arange(len(LENGTHS), dtype=np.int32), LENGTHS)
    plain = keras.layers.Bidirectional(keras.layers.GRU(UNITS, return_sequences=True))
    plain.build((None, None, 4))
    plain.set_weights([random.normal(size=weight.shape) for weight in plain.weights])
    cells = [plain.forward_layer.cell, plain.backward_layer.cell]
    packed = PackedGRU()
    packed.build((None, 6 * UNITS))
    packed.set_weights([c.recurrent_kernel.numpy() for c in cells] + [c.bias[1] for c in cells])

    with tf.GradientTape(persistent=True) as tape:
        rows = tf.concat([vectors @ cell.kernel + cell.bias[0] for cell in cells], axis=1)
        found = packed(rows, items, sequence)
        each = [tf.gather(vectors, items[sequence == number]) for number in np.unique(sequence)]
        expected = tf.concat([plain(one[None])[0] for one in each], axis=0)
        losses = [tf.reduce_sum(outputs**3) for outputs in (found, expected)]
    np.testing.assert_allclose(found, expected, atol=1e-5)
    ours = tape.gradient(losses[0], [vectors, *packed.kernels])
    theirs = tape.gradient(losses[1], [vectors, *(cell.recurrent_kernel for cell in cells)])
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, tf.convert_to_tensor(other), atol=1e-4)
