"""Runs a network on tokens. Validation, prediction, stays and the export all come through here."""

import functools
from collections.abc import Callable, Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.layers import kernels, pooling
from icdcode.models import stream
from icdcode.models.architecture import Architecture, Candidates, apply
from icdcode.models.stream import Tensors

BATCH_TOKENS, BATCH_EXAMPLES = 24_000, 128
FAST_FROM_TOKENS = 6_000  # Below this, compiling and tabulating cost more than they save.
_LEAST_KEPT = 1e-4  # Of an untrained label's probability, when scores are stored.

_VECTOR = tf.TensorSpec([None], tf.int32)
TOKEN_SIGNATURE = [tf.TensorSpec([None, 3], tf.int64), _VECTOR, _VECTOR, _VECTOR, _VECTOR]


def forward(network: keras.Model, batch: Tensors, rows: Any = None) -> Tensors:
    """The stream with the reader's outputs and `probabilities`; `rows` is the whole table."""
    if rows is None:
        batch = stream.with_distinct(batch)
        rows = apply(network.get_layer("table"), batch)
    read = apply(network.get_layer("reader"), batch | {"rows": rows})
    count = tf.size(batch["examples"])
    has_words = tf.math.unsorted_segment_max(batch["words"][:, 0], batch["owner"], count)
    return batch | read | {"probabilities": _probabilities(network, read, has_words > 0)}


def _probabilities(network: keras.Model, read: Tensors, has_words: tf.Tensor) -> tf.Tensor:
    return tf.where(has_words[:, None], tf.sigmoid(apply(network.get_layer("head"), read)), 0.0)


class Scorer:
    """Holds the traced forms of one network: a plain one, and a fast one for large batches."""

    def __init__(self, network: keras.Model, design: Architecture, words: int, gap: int) -> None:
        self.network, self.design, self.words, self.gap = network, design, words, gap
        self._plain = tf.function(self._forward, input_signature=TOKEN_SIGNATURE, autograph=False)
        self._explain: Callable[..., Candidates] | None = None
        self._rows: Any = None

    def refresh(self) -> None:
        """Forgets the table, after the weights have changed."""
        self._rows = None

    def read(self, *tokens: Any, fast: bool | None = None) -> Tensors:
        """Takes the arguments of `stream.pack`, but for `gap`."""
        if not (len(tokens[1]) >= FAST_FROM_TOKENS if fast is None else fast):
            return self._plain(*tokens)
        if self._rows is None:
            every = tf.range(self.words)
            self._rows = apply(
                self.network.get_layer("table"), {"distinct": every, "word_keys": every}
            )
        return self._fast(self._rows, *tokens)

    def explain(self, read: Tensors, labels: np.ndarray) -> Candidates:
        """Candidates, as arrays, for labels (batch, K) of a batch that `read` returned."""
        read = {name: read[name] for name in read.keys() - {"distinct", "word_keys"}}
        if self._explain is None:
            specs = [
                tf.nest.map_structure(_any_length, read),
                tf.TensorSpec([None, None], tf.int32),
            ]
            explain = functools.partial(self.design.explain, self.network)
            self._explain = tf.function(explain, input_signature=specs, autograph=False)
        found = self._explain(read, labels.astype(np.int32))
        return Candidates(*(part.numpy() for part in found))

    def running(self, read: Tensors, lengths: np.ndarray) -> np.ndarray:
        """From notes read as separate examples, the probabilities after each one."""
        states = {}
        for name in self.network.get_layer("head").input:
            steps = [read[name][:1]]
            for note in range(1, len(lengths)):
                steps.append(_merge_two(steps[-1], read[name][note : note + 1]))
            states[name] = tf.concat(steps, axis=0)
        return _probabilities(self.network, states, tf.constant(np.cumsum(lengths) > 0)).numpy()

    def _forward(self, *tokens: tf.Tensor, rows: Any = None) -> Tensors:
        return forward(self.network, stream.pack(*tokens, self.gap), rows)  # type: ignore[call-arg]

    @functools.cached_property
    def _fast(self) -> Callable[..., Tensors]:
        def call(rows: Any, *tokens: tf.Tensor) -> Tensors:
            with kernels.compiled():
                return self._forward(*tokens, rows=rows)

        rows = _any_length(self.network.get_layer("table").output)
        return tf.function(call, input_signature=[rows, *TOKEN_SIGNATURE], autograph=False)


@tf.function(reduce_retracing=True, autograph=False)
def _merge_two(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return pooling.merge(tf.concat([first, second], axis=0), tf.zeros(2, tf.int32), 1)


def _any_length(tensor: Any) -> tf.TensorSpec:
    """Only a tensor's first axis may vary from batch to batch."""
    return tf.TensorSpec([None, *tensor.shape[1:]], tensor.dtype)


def collect(
    batches: Iterable[np.ndarray], trained: int, labels: int
) -> tuple[np.ndarray, sparse.csr_array]:
    """Probabilities of trained labels in full, and of untrained ones where they count."""
    dense = [np.zeros((0, trained), np.float32)]
    rest = [sparse.csr_array((0, labels - trained), dtype=np.float32)]
    for batch in batches:
        dense.append(batch[:, :trained].copy())
        untrained = batch[:, trained:]
        rest.append(sparse.csr_array(untrained * (untrained >= _LEAST_KEPT)))
    return np.concatenate(dense), sparse.vstack(rest, format="csr")
