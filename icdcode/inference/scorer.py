"""Runs a network on tokens. Validation, prediction, stays and the export all come through here."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.layers import kernels, pooling, stream
from icdcode.layers.stream import Tensors
from icdcode.models.contract import Architecture, Candidates, apply

BATCH_TOKENS, BATCH_EXAMPLES = 24_000, 128
FAST_FROM_TOKENS = 6_000  # Below this, compiling and tabulating cost more than they save.
_LEAST_KEPT = 1e-4  # Of an untrained label's probability, when scores are stored.

_MOST_EXPLAINED = 100  # Of the codes that are listed below the threshold.


class Wanted(NamedTuple):
    """The labels to list: all from `threshold`, and `reserve` more if they reach `floor`.

    At least `top_k` are listed in any case.
    """

    threshold: Any
    floor: Any
    reserve: Any
    top_k: Any


class Ranked(NamedTuple):
    """Each example's best labels in order, (batch, K), of which the first `counts` are listed."""

    labels: Any
    probabilities: Any
    counts: Any
    candidates: Candidates
    positions: Any  # Of each token in the stream, which is how candidates count.
    status: Any  # Of each token.
    section: Any
    every: Any  # The probabilities of all labels, (batch, labels).


def forward(network: keras.Model, batch: Tensors, rows: Any = None) -> Tensors:
    """The stream with the reader's outputs and `probabilities`; `rows` is the whole table."""
    if rows is None:
        batch = stream.with_distinct(batch)
        rows = apply(network.get_layer("table"), batch)
    read = apply(network.get_layer("reader"), batch | {"rows": rows})
    count = tf.size(batch["examples"])
    has_words = tf.math.unsorted_segment_max(batch["words"][:, 0], batch["owner"], count) > 0
    probabilities = _probabilities(network, read, has_words)
    return batch | read | {"probabilities": probabilities, "has_words": has_words}


def _probabilities(network: keras.Model, read: Tensors, has_words: tf.Tensor) -> tf.Tensor:
    logits = apply(network.get_layer("head"), read)["logits"]
    return tf.where(has_words[:, None], tf.sigmoid(logits), 0.0)


class Scorer:
    """A network's traced graphs. `tokens` are the arguments of `stream.pack`, but for `reading`.

    Until a large batch arrives, each call makes the rows of its own words and runs without XLA.
    From then on the whole table is kept, and the kernels are compiled.
    """

    def __init__(
        self, network: keras.Model, architecture: Architecture, words: int, reading: stream.Reading
    ) -> None:
        self.network, self.architecture = network, architecture
        self.words, self.reading = words, reading
        self.fast_from_tokens: float = FAST_FROM_TOKENS
        self._graphs: dict[tuple[str, int], Callable[..., Any]] = {}
        self._rows: list[tf.Tensor] = []
        self._lock = threading.Lock()

    def tabulate(self) -> None:
        """Makes the whole table from the weights as they are now."""
        every, table = tf.range(self.words), self.network.get_layer("table")
        parts = (every[start : start + 16_384] for start in range(0, self.words, 16_384))
        rows = [apply(table, {"distinct": part, "word_keys": part}) for part in parts]
        self._rows = [tf.concat(rows, axis=0)]

    def probabilities(self, tokens: Sequence[Any]) -> np.ndarray:
        return self._run(self._all_labels, tokens)

    def rank(self, tokens: Sequence[Any], wanted: Wanted, stay: bool = False) -> Ranked:
        """With `stay`, each example is one note, and is ranked together with those before it."""
        job = self._rank_stay if stay else self._rank_batch
        counts = (np.int32(min(count, 2**30)) for count in wanted[2:])
        return self._run(job, tokens, *map(np.float32, wanted[:2]), *counts)

    def look_up(self, tokens: Sequence[Any], labels: np.ndarray) -> Ranked:
        """Lists the given labels, (batch, K), however unlikely they are."""
        return self._run(self._given_labels, tokens, labels.astype(np.int32).reshape(-1))

    def _run(self, job: Callable[..., Any], tokens: Sequence[Any], *more: Any) -> Any:
        arguments = [tf.convert_to_tensor(x) for x in (*tokens, *more)]
        with self._lock:
            if not self._rows and len(tokens[1]) >= self.fast_from_tokens:
                self.tabulate()
            rows = self._rows
            if (key := (job.__name__, len(rows))) not in self._graphs:
                self._graphs[key] = self._trace(job, len(tokens), arguments, rows)
        try:
            return tf.nest.map_structure(np.asarray, self._graphs[key](*arguments, *rows))
        except tf.errors.ResourceExhaustedError:
            raise MemoryError(f"No memory is left to read {len(tokens[1]):,} tokens.") from None

    def _trace(
        self, job: Callable[..., Any], count: int, arguments: list[tf.Tensor], rows: list[tf.Tensor]
    ) -> Callable[..., Any]:
        def graph(*tensors: tf.Tensor) -> Any:
            batch = stream.pack(*tensors[:count], reading=self.reading)  # type: ignore[misc]
            read = forward(self.network, batch, *tensors[len(arguments) :])
            return job(read, *tensors[count : len(arguments)])

        specs = [tf.TensorSpec([None, *x.shape[1:]][: x.ndim], x.dtype) for x in arguments + rows]
        with kernels.compiled(bool(rows)):
            return tf.function(graph, autograph=False).get_concrete_function(*specs)

    def _all_labels(self, read: Tensors) -> tf.Tensor:
        return read["probabilities"]

    def _rank_batch(self, read: Tensors, *wanted: tf.Tensor) -> Ranked:
        best, explained = _best(read["probabilities"], Wanted(*wanted))
        candidates = self.architecture.explain(self.network, read, explained)
        return Ranked(*best, candidates, *_context(read), read["probabilities"])

    def _given_labels(self, read: Tensors, labels: tf.Tensor) -> Ranked:
        every = read["probabilities"]
        labels = tf.reshape(labels, [tf.shape(every)[0], -1])
        counts = tf.reduce_sum(tf.ones_like(labels), axis=1)
        candidates = self.architecture.explain(self.network, read, labels)
        values = tf.gather(every, labels, batch_dims=1)
        return Ranked(labels, values, counts, candidates, *_context(read), every)

    def _rank_stay(self, read: Tensors, *wanted: tf.Tensor) -> Ranked:
        def add(so_far: tf.Tensor, note: tf.Tensor) -> tf.Tensor:
            merged = pooling.merge(tf.stack([so_far, note]), tf.zeros(2, tf.int32), 1)[0]
            return tf.ensure_shape(merged, note.shape)

        states = {name: tf.scan(add, read[name]) for name in self.network.get_layer("head").input}
        has_words = tf.cumsum(tf.cast(read["has_words"], tf.int32)) > 0
        probabilities = _probabilities(self.network, states, has_words)
        best, explained = _best(probabilities, Wanted(*wanted))
        every = tf.tile(tf.unique(tf.reshape(explained, [-1])).y[None], [tf.size(has_words), 1])
        candidates = self.architecture.explain(self.network, read, every)
        return Ranked(*best, candidates, *_context(read), probabilities)


def _context(read: Tensors) -> tuple[Any, Any, Any]:
    """Each token's place in the stream, status and section."""
    places = read["positions"]
    status, section = (tf.gather(tf.reshape(read[x], [-1]), places) for x in ("status", "section"))
    return places, status, section


def _best(probabilities: tf.Tensor, wanted: Wanted) -> tuple[tuple[Any, Any, Any], tf.Tensor]:
    """The first three fields of `Ranked`, and the labels to find evidence for."""
    assigned, likely = (
        tf.math.count_nonzero(probabilities >= least, axis=1, dtype=tf.int32)
        for least in (wanted.threshold, wanted.floor)
    )
    counts = tf.maximum(tf.minimum(likely, assigned + wanted.reserve), wanted.top_k)
    counts = tf.minimum(counts, tf.shape(probabilities)[1])
    values, labels = tf.math.top_k(probabilities, tf.maximum(tf.reduce_max(counts), 1))
    explained = labels[:, : tf.reduce_max(assigned) + _MOST_EXPLAINED]
    return (labels, values, tf.where(values[:, 0] > 0, counts, 0)), explained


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
