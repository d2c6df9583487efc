"""Adam that updates only the rows of a table that a batch touched."""

from collections.abc import Sequence

import tensorflow as tf

from icdcode.layers.kernels import kernel

BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7  # Keras's defaults.


class RowAdam:
    """Adam (Kingma and Ba 2015), with an L2 penalty of `l2` ‖w‖² / 2 and decoupled `decay`.

    Neither applies to biases, nor to rows that the batch did not use, whose moments also rest.
    Keras's own Adam walks the whole table, and squares the pieces of a repeated row's gradient
    before it sums them.
    """

    def __init__(
        self,
        weights: Sequence[tf.Variable],
        rates: Sequence[float],
        l2: float = 0,
        decay: float = 0,
    ) -> None:
        self.weights, self.rates, self.l2, self.decay = weights, rates, l2, decay
        self.means = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in weights]
        self.squares = [tf.Variable(tf.zeros(w.shape), trainable=False) for w in weights]

    def apply(self, gradients: Sequence[tf.Tensor | None], step: tf.Tensor) -> None:
        """Takes step number `step`, from 0, with each replica's gradients summed."""
        extended = tf.distribute.get_strategy().extended
        count = tf.cast(step + 1, tf.float32)
        correction = tf.sqrt(1 - BETA_2**count) / (1 - BETA_1**count)
        used = [index for index, gradient in enumerate(gradients) if gradient is not None]
        pairs = [(gradients[index], self.weights[index]) for index in used]
        for index, total in zip(used, extended.batch_reduce_to("SUM", pairs), strict=True):
            weight, rate = self.weights[index], self.rates[index]
            l2, decay = (self.l2, self.decay) if len(weight.shape) > 1 else (0.0, 0.0)
            factors = tf.stack([rate * correction, l2, 1 - rate * decay])
            arguments = (self.means[index], self.squares[index], total, factors)
            extended.update(weight, _update, args=arguments, group=False)


def _update(
    weight: tf.Variable,
    mean: tf.Variable,
    square: tf.Variable,
    gradient: tf.Tensor | tf.IndexedSlices,
    factors: tf.Tensor,
) -> None:
    variables = (weight, mean, square)
    if not isinstance(gradient, tf.IndexedSlices):
        for variable, value in zip(variables, _adam(*variables, gradient, factors), strict=True):
            variable.assign(value)
        return
    rows = gradient.indices
    old = [tf.gather(variable, rows) for variable in variables]
    new = _adam_rows(*old, gradient.values, tf.unique(rows).idx, factors)
    for variable, values in zip(variables, new, strict=True):
        variable.scatter_update(tf.IndexedSlices(values, rows))


def _adam(
    weight: tf.Tensor, mean: tf.Tensor, square: tf.Tensor, gradient: tf.Tensor, factors: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    rate, l2, kept = tf.unstack(factors)
    gradient += l2 * weight
    mean = BETA_1 * mean + (1 - BETA_1) * gradient
    square = BETA_2 * square + (1 - BETA_2) * tf.square(gradient)
    return kept * weight - rate * mean / (tf.sqrt(square) + EPSILON), mean, square


@kernel
def _adam_rows(
    weight: tf.Tensor,
    mean: tf.Tensor,
    square: tf.Tensor,
    pieces: tf.Tensor,
    group: tf.Tensor,
    factors: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Each repeat of a row gets the row's whole gradient, so all write the same values back."""
    gradient = tf.gather(tf.math.unsorted_segment_sum(pieces, group, tf.size(group)), group)
    return _adam(weight, mean, square, gradient, factors)
