"""When the layers' inner loops run under XLA, and the few shapes that they are padded to."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import ops

_COMPILED = ContextVar("compiled", default=False)
_REGISTERED: list[str] = []  # The names under which TensorFlow holds our gradients.


@contextmanager
def compiled(enabled: bool = True) -> Iterator[None]:
    """Code traced in this block uses XLA, which pays from some thousands of tokens a call.

    It is off elsewhere: a first small call stays quick, and an export runs without XLA.
    """
    token = _COMPILED.set(enabled)
    try:
        yield
    finally:
        _COMPILED.reset(token)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Marks gathers and elementwise work to fuse. Large products are faster outside XLA."""
    fused = tf.function(function, jit_compile=True, autograph=False)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        return (fused if _COMPILED.get() else function)(*arguments)

    return call


def with_gradient(
    forward: Callable[..., tf.Tensor], backward: Callable[..., Any], *inputs: tf.Tensor
) -> tf.Tensor:
    """`forward(*inputs)`, whose gradients are `backward(upstream, output, *inputs)`."""

    @tf.custom_gradient
    def call(*inputs: tf.Tensor) -> tuple[tf.Tensor, Any]:
        # Unwatched, or TensorFlow would differentiate the kernels too and keep their insides.
        values = [tf.stop_gradient(tensor) for tensor in inputs]
        output = forward(*values)
        return output, lambda up: backward(tf.convert_to_tensor(up), output, *values)

    output = call(*inputs)
    if tf.inside_function():
        _REGISTERED.append(output.op.get_attr("_gradient_op_type").decode())
    return output


def forget_gradients() -> None:
    """Frees the graphs, and so the weights, of a training that has ended.

    TensorFlow keeps each custom gradient with its whole graph in a global table, and offers no
    public way to take one out.
    """
    while _REGISTERED:
        ops._gradient_registry._registry.pop(_REGISTERED.pop(), None)


def padded_size(size: tf.Tensor, step: int) -> tf.Tensor:
    """Rounds up to one of 8 sizes an octave, at least `step` apart: XLA compiles each shape."""
    if not _COMPILED.get():
        return size
    powers = tf.constant([step << shift for shift in range(16)])
    step = tf.reduce_max(tf.where(8 * powers <= size, powers, step))
    return (size + step - 1) // step * step
