"""Softmax pooling as a state that can be merged, so that notes are read in parts.

For scores s and values v, the state is  m = max s,  d = Σ exp(s − m)  and  n = Σ exp(s − m) v,
stacked as (rows, 3, labels); several values make it deeper. The pooled value is n / d, and
log Σ exp s is m + log d. No gradient passes through m, since neither depends on its choice.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from icdcode.layers.kernels import kernel, with_gradient

LOWEST = -1e30  # The maximum of no scores at all.
_BLOCK_SCORES = 2**22  # Scores held at once, whatever the length and the number of labels.


def merge(state: tf.Tensor, owner: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    """Merges the rows of `state` into `count` rows; row i goes to `owner[i]`."""
    maximum = tf.stop_gradient(state[:, :1])
    highest = tf.maximum(tf.math.unsorted_segment_max(maximum, owner, count), LOWEST)
    sums = state[:, 1:] * tf.exp(maximum - tf.gather(highest, owner))
    return tf.concat([highest, tf.math.unsorted_segment_sum(sums, owner, count)], axis=1)


def pooled_value(state: tf.Tensor) -> tf.Tensor:
    """The softmax-weighted mean, or zero where there was nothing to pool."""
    return tf.math.divide_no_nan(state[:, 2], state[:, 1])


def pool(
    features: tf.Tensor,
    kernels: list[tf.Tensor],
    mask: tf.Tensor,
    owner: tf.Tensor,
    count: tf.Tensor,
    training: bool,
) -> tf.Tensor:
    """The state of each example, where s = features · kernels[0] and v = features · kernels[-1].

    Features are (chunks, CHUNK, filters) and kernels (filters, labels). Scores are computed block
    by block, and again for the gradient, so that they are never all in memory.
    """
    labels = kernels[0].shape[1]

    def forward(features: tf.Tensor, *kernels: tf.Tensor) -> tf.Tensor:
        def add(state: tf.Tensor, block: _Block) -> tf.Tensor:
            rows = tf.concat([state, _chunk_states(block.products, mask[block.chunks])], axis=0)
            owners = tf.concat([tf.range(count), owner[block.chunks]], axis=0)
            return tf.ensure_shape(merge(rows, owners, count), state.shape)

        empty = tf.broadcast_to([[LOWEST], [0.0], [0.0]], (count, 3, labels))
        return _each_block(features, kernels, add, empty)

    def backward(up: tf.Tensor, state: tf.Tensor, features: tf.Tensor, *kernels: tf.Tensor) -> Any:
        known = tf.concat([state[:, :1], up[:, 1:]], axis=1)

        def add(carried: Any, block: _Block) -> Any:
            own = tf.gather(known, owner[block.chunks])
            ups = _product_gradients(block.products, mask[block.chunks], own)
            backs, totals = [], []
            for up, weights, total in zip(ups, kernels, carried[1], strict=True):
                up = tf.reshape(up, (-1, labels))
                backs.append(tf.matmul(up, weights, transpose_b=True))
                totals.append(total + tf.matmul(block.features, up, transpose_a=True))
            return carried[0].write(block.number, tf.add_n(backs)), totals

        blocks = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
        zeros = [tf.zeros_like(weights) for weights in kernels]
        blocks, totals = _each_block(features, kernels, add, (blocks, zeros))
        return [tf.reshape(blocks.concat(), tf.shape(features)), *totals]

    inputs = (features, *kernels)
    return with_gradient(forward, backward, *inputs) if training else forward(*inputs)


class _Block(NamedTuple):
    number: tf.Tensor
    chunks: slice
    features: tf.Tensor  # (positions, filters)
    products: list[tf.Tensor]  # With each kernel: (chunks, CHUNK, labels)


def _each_block(
    features: tf.Tensor,
    kernels: Sequence[tf.Tensor],
    add: Callable[[Any, _Block], Any],
    start: Any,
) -> Any:
    chunk, filters = features.shape[1:]
    labels = kernels[0].shape[1]
    size = 1 << max(0, (_BLOCK_SCORES // (chunk * labels)).bit_length() - 1)

    def step(number: tf.Tensor, carried: Any) -> tuple[tf.Tensor, Any]:
        chunks = slice(number * size, (number + 1) * size)
        flat = tf.reshape(features[chunks], (-1, filters))
        products = [tf.reshape(flat @ weights, (-1, chunk, labels)) for weights in kernels]
        return number + 1, add(carried, _Block(number, chunks, flat, products))

    def more(number: tf.Tensor, _: Any) -> tf.Tensor:
        return number * size < tf.shape(features)[0]

    return tf.while_loop(more, step, (0, start), parallel_iterations=1)[1]


@kernel
def _chunk_states(products: list[tf.Tensor], mask: tf.Tensor) -> tf.Tensor:
    scores = tf.where(mask[..., None], products[0], LOWEST)
    maximum = tf.reduce_max(scores, axis=1)
    weights = _weights(products[0], mask, maximum)
    sums = [tf.reduce_sum(weights, axis=1), tf.reduce_sum(weights * products[-1], axis=1)]
    return tf.stack([maximum, *sums], axis=1)


@kernel
def _product_gradients(
    products: list[tf.Tensor], mask: tf.Tensor, known: tf.Tensor
) -> list[tf.Tensor]:
    """`known` holds each chunk's final maximum, and the gradients of its d and n."""
    weights = _weights(products[0], mask, known[:, 0])
    values = weights * known[:, 2:]
    scores = weights * known[:, 1:2] + values * products[-1]
    return [scores + values] if len(products) == 1 else [scores, values]


def _weights(scores: tf.Tensor, mask: tf.Tensor, maximum: tf.Tensor) -> tf.Tensor:
    return tf.where(mask[..., None], tf.exp(scores - maximum[:, None]), 0.0)
