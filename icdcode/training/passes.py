"""Passes over chosen examples in their stored order: to read their batches, or to score them."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.inference.scorer import BATCH_EXAMPLES, BATCH_TOKENS, Ranked, Scorer, Wanted
from icdcode.models.contract import Architecture
from icdcode.records.dataset import Dataset
from icdcode.training.batches import Batcher
from tfrecords import reader, schema


class Passes:
    """Keeps its traced graphs, since validation makes the same pass after every epoch."""

    def __init__(
        self,
        dataset: Dataset,
        to_learn: Batcher,
        to_score: Batcher,
        architecture: Architecture,
        words: int,
    ) -> None:
        self.dataset, self.reading = dataset, to_score.reading
        self.architecture, self.words = architecture, words
        self.to_learn, self.to_score = to_learn, to_score
        self._scorer: Scorer | None = None

    @cached_property
    def _tokens(self) -> Any:
        batcher = self.to_score
        return _traced(lambda records: batcher.tokens(schema.parse(records)))

    @cached_property
    def _labelled(self) -> Any:
        batcher = self.to_learn
        return _traced(lambda records: batcher.labelled(records))

    def batches(self, examples: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
        yield from self._records(examples).map(self._labelled).as_numpy_iterator()

    def probabilities(
        self, network: keras.Model, examples: np.ndarray, compiled: bool
    ) -> Iterator[np.ndarray]:
        """Batch by batch, as prediction would give them."""
        scorer = self._scorer_of(network, compiled)
        return map(scorer.probabilities, map(self._tokens, self._records(examples)))

    def ranked(
        self, network: keras.Model, examples: np.ndarray, compiled: bool, wanted: Wanted
    ) -> Iterator[tuple[list[np.ndarray], Ranked]]:
        """Each batch's tokens, and its best labels with their evidence."""
        scorer = self._scorer_of(network, compiled)
        for tokens in map(self._tokens, self._records(examples)):
            yield [part.numpy() for part in tokens], scorer.rank(tokens, wanted)

    def _scorer_of(self, network: keras.Model, compiled: bool) -> Scorer:
        if self._scorer is None or self._scorer.network is not network:
            self._scorer = Scorer(network, self.architecture, self.words, self.reading)
            self._scorer.fast_from_tokens = math.inf
        if compiled:
            self._scorer.tabulate()
        return self._scorer

    def _records(self, examples: np.ndarray) -> tf.data.Dataset:
        length = self.dataset.lengths[examples].mean() + self.reading.gap + 16
        size = int(np.clip(BATCH_TOKENS // length, 1, BATCH_EXAMPLES))
        return reader.in_order(self.dataset.shards, self.dataset.mask(examples)).batch(size)


def _traced(function: Callable[[tf.Tensor], Any]) -> Any:
    records = tf.TensorSpec([None], tf.string)
    return tf.function(function, autograph=False).get_concrete_function(records)
