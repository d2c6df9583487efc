"""Traces a function of a lexicon and a stream once, whatever their sizes.

Tracing the search for hits takes longer than running it on a small corpus, and a run needs it in
several graphs: to train, to validate, and to predict.
"""

import functools
from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import numpy as np
import tensorflow as tf

T = TypeVar("T")

_FIXED_UP_TO = 32  # A later axis this short is part of a table's layout, and not its size.


def traced(function: Callable[..., T]) -> Callable[..., T]:
    """For a function of two mappings of tensors, and then of hashable settings."""

    @functools.lru_cache(maxsize=8)
    def graph(layouts: Any, settings: tuple[Hashable, ...]) -> Any:
        specs = [{name: tf.TensorSpec(*spec) for name, *spec in layout} for layout in layouts]
        whole = tf.function(lambda *given: function(*given, *settings), autograph=False)
        return whole.get_concrete_function(*specs)

    @functools.wraps(function)
    def call(tables: Mapping[str, Any], stream: Mapping[str, Any], *settings: Hashable) -> T:
        given = [
            {name: tf.convert_to_tensor(x) for name, x in own.items()} for own in (tables, stream)
        ]
        return graph(tuple(map(_layout, given)), settings)(*given)

    return call


def as_arrays(tensors: T) -> T:
    return tf.nest.map_structure(np.asarray, tensors)


def _layout(tensors: Mapping[str, tf.Tensor]) -> tuple[Any, ...]:
    return tuple(
        (name, (None, *(n if n and n <= _FIXED_UP_TO else None for n in x.shape[1:])), x.dtype)
        for name, x in sorted(tensors.items())
    )
