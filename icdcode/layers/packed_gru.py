"""A bidirectional GRU over sequences that lie end to end, which spends nothing on padding."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("icdcode")
class PackedGRU(keras.layers.Layer):
    """Equals `Bidirectional(GRU(units, return_sequences=True))`, given x W + b for each item.

    z, r = σ(x W + b + h U + b'),  c = tanh(x W + b + r ⊙ (h U + b')),  h ← z ⊙ h + (1 − z) ⊙ c.

    The product x W is left to the caller, who needs it only once for each distinct word.
    Sequences are sorted longest first, so step t runs on just those that are longer than t.

    Inputs: rows, (rows, 2 × 3 × units): z, r and c forward, then backward; each item's row,
    (items,); and each item's sequence, (items,), rising.
    Output: (items, 2 × units).
    """

    def build(self, rows_shape: Any) -> None:
        self.units = rows_shape[-1] // 6
        shape = (self.units, 3 * self.units)
        self.kernels = [self.add_weight(shape=shape, initializer="orthogonal") for _ in range(2)]
        self.biases = [self.add_weight(shape=shape[1:], initializer="zeros") for _ in range(2)]

    def call(self, rows: tf.Tensor, items: tf.Tensor, sequence: tf.Tensor) -> tf.Tensor:
        lengths = tf.math.bincount(sequence)
        step = tf.range(tf.size(sequence)) - tf.searchsorted(sequence, sequence)
        by_length = tf.argsort(lengths, direction="DESCENDING", stable=True)
        rank = tf.gather(tf.math.invert_permutation(by_length), sequence)
        sizes = tf.math.bincount(step, minlength=1)  # The sequences that reach each step.
        offsets = tf.cumsum(sizes, exclusive=True)
        halves = tf.reshape(rows, (-1, 3 * self.units))
        outputs = []
        for side, steps in enumerate([step, tf.gather(lengths, sequence) - 1 - step]):
            place = tf.gather(offsets, steps) + rank
            order = tf.gather(items, tf.math.invert_permutation(place))
            weights = map(tf.convert_to_tensor, (self.kernels[side], self.biases[side]))
            states = _scan(take(halves, 2 * order + side), sizes, *weights)
            outputs.append(take(states, place))
        return tf.concat(outputs, axis=1)

    def compute_output_spec(self, rows: Any, *_: Any, **__: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, rows.shape[-1] // 3))


def take(rows: tf.Tensor, indices: tf.Tensor) -> tf.Tensor:
    """`tf.gather` with a dense gradient."""
    return tf.gather_nd(rows, indices[:, None])


def _scan(inputs: tf.Tensor, sizes: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """One direction. Inputs and result hold step 0 of every sequence, then step 1, and so on."""
    units, steps = kernel.shape[0], tf.size(sizes)
    pieces = tf.TensorArray(tf.float32, steps, infer_shape=False, element_shape=(None, 3 * units))
    pieces = pieces.split(inputs, sizes)

    def advance(step: tf.Tensor, state: tf.Tensor, states: tf.TensorArray) -> tuple[Any, ...]:
        state = state[: sizes[step]]
        xz, xr, xc = tf.split(pieces.read(step), 3, axis=1)
        hz, hr, hc = tf.split(tf.nn.bias_add(state @ kernel, bias), 3, axis=1)
        candidate = tf.tanh(xc + tf.sigmoid(xr + hr) * hc)
        state = candidate + tf.sigmoid(xz + hz) * (state - candidate)
        return step + 1, state, states.write(step, state)

    states = tf.TensorArray(tf.float32, steps, infer_shape=False, element_shape=(None, units))
    *_, states = tf.while_loop(
        lambda step, *_: step < steps,
        advance,
        (0, tf.zeros((sizes[0], units)), states),
        shape_invariants=(tf.TensorShape([]), tf.TensorShape([None, units]), tf.TensorShape(None)),
    )
    return tf.ensure_shape(states.concat(), (None, units))
