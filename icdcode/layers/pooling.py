"""Softmax pooling as a state that can be merged, so that notes are read in parts.

For scores s and values v, the state is  m = max s,  d = Σ exp(s − m)  and  n = Σ exp(s − m) v,
stacked as (rows, 3, labels); several values make it deeper. The pooled value is n / d, and
log Σ exp s is m + log d. No gradient passes through m, since neither depends on its choice.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from icdcode.layers.kernels import kernel, with_gradient

LOWEST = -1e30  # The maximum of no scores at all.
_BLOCK_SCORES = 2**23  # Scores held at once, whatever the length and the number of labels.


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
    gradient_dtype: tf.DType = tf.float32,
) -> tf.Tensor:
    """The state of each example, where s = features · kernels[0] and v = features · kernels[-1].

    Features are (chunks, CHUNK, filters) and kernels (filters, labels). Scores are computed block
    by block, and again for the gradient, so that they are never all in memory.
    """
    labels = kernels[0].shape[1]

    def forward(features: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        def add(state: tf.Tensor, block: _Block) -> tf.Tensor:
            own = _chunk_states(block.products, mask[block.chunks], labels)
            owners = tf.concat([tf.range(count), owner[block.chunks]], axis=0)
            return tf.ensure_shape(merge(tf.concat([state, own], 0), owners, count), state.shape)

        empty = tf.broadcast_to([[LOWEST], [0.0], [0.0]], (count, 3, labels))
        return _each_block(features, weights, add, empty)

    def backward(up: tf.Tensor, state: tf.Tensor, features: tf.Tensor, weights: tf.Tensor) -> Any:
        known = tf.concat([state[:, :1], up[:, 1:]], axis=1)
        rounded = tf.cast(weights, gradient_dtype)

        def add(carried: Any, block: _Block) -> Any:
            own = tf.gather(known, owner[block.chunks])
            up = _product_gradients(block.products, mask[block.chunks], own, gradient_dtype)
            of_features = tf.matmul(up, rounded, transpose_b=True)
            of_weights = tf.matmul(tf.cast(block.features, gradient_dtype), up, transpose_a=True)
            return (
                carried[0].write(block.number, tf.cast(of_features, tf.float32)),
                carried[1] + tf.cast(of_weights, tf.float32),
            )

        blocks = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
        blocks, total = _each_block(features, weights, add, (blocks, tf.zeros_like(weights)))
        return tf.reshape(blocks.concat(), tf.shape(features)), total

    inputs = (features, tf.concat(kernels, axis=1))  # One wide product is quicker than two.
    return with_gradient(forward, backward, *inputs) if training else forward(*inputs)


class _Block(NamedTuple):
    number: tf.Tensor
    chunks: slice
    features: tf.Tensor  # (positions, filters)
    products: tf.Tensor  # (chunks, CHUNK, scores then values)


def _each_block(
    features: tf.Tensor, weights: tf.Tensor, add: Callable[[Any, _Block], Any], start: Any
) -> Any:
    chunk, filters = features.shape[1:]
    columns = weights.shape[1]
    size = 1 << max(0, (_BLOCK_SCORES // (chunk * columns)).bit_length() - 1)

    def step(number: tf.Tensor, carried: Any) -> tuple[tf.Tensor, Any]:
        chunks = slice(number * size, (number + 1) * size)
        flat = tf.reshape(features[chunks], (-1, filters))
        products = tf.reshape(flat @ weights, (-1, chunk, columns))
        return number + 1, add(carried, _Block(number, chunks, flat, products))

    def more(number: tf.Tensor, _: Any) -> tf.Tensor:
        return number * size < tf.shape(features)[0]

    return tf.while_loop(more, step, (0, start), parallel_iterations=1)[1]


@kernel
def _chunk_states(products: tf.Tensor, mask: tf.Tensor, labels: int) -> tf.Tensor:
    scores, values = products[..., :labels], products[..., -labels:]
    maximum = tf.reduce_max(tf.where(mask[..., None], scores, LOWEST), axis=1)
    weights = _weights(scores, mask, maximum)
    sums = [tf.reduce_sum(weights, axis=1), tf.reduce_sum(weights * values, axis=1)]
    return tf.stack([maximum, *sums], axis=1)


@kernel
def _product_gradients(
    products: tf.Tensor, mask: tf.Tensor, known: tf.Tensor, dtype: tf.DType
) -> tf.Tensor:
    """`known` holds each chunk's final maximum, and the gradients of its d and n."""
    labels, columns = known.shape[-1], products.shape[-1]
    weights = _weights(products[..., :labels], mask, known[:, 0])
    values = weights * known[:, 2:]
    scores = weights * known[:, 1:2] + values * products[..., -labels:]
    both = scores + values if columns == labels else tf.concat([scores, values], axis=-1)
    return tf.cast(tf.reshape(both, (-1, columns)), dtype)


def _weights(scores: tf.Tensor, mask: tf.Tensor, maximum: tf.Tensor) -> tf.Tensor:
    return tf.where(mask[..., None], tf.exp(scores - maximum[:, None]), 0.0)
