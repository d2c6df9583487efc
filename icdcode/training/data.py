"""All that a model may learn from in one run, fitted on its training notes alone."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.codes.catalogue import describe
from icdcode.codes.label import Label
from icdcode.corpus.splits import Partition
from icdcode.inference.scorer import Ranked, Wanted, collect
from icdcode.layers.stream import Reading
from icdcode.metrics.scored import Scored, gold_in_order
from icdcode.models.contract import architecture
from icdcode.records.dataset import Dataset
from icdcode.text.rules import listed_words
from icdcode.text.vocabulary import Vocabulary
from icdcode.training import word2vec
from icdcode.training.batches import Batcher
from icdcode.training.devices import has_bfloat16
from icdcode.training.labels import choose_labels
from icdcode.training.passes import Passes
from icdcode.training.privacy import KeptWords
from icdcode.training.vectors import matched_vectors, trained_vectors
from icdcode.training.words import choose_words, encode_texts

_COMPILE_FROM_TOKENS = 50_000  # In an epoch. Fewer are read before XLA would have compiled.
_BFLOAT16_FROM_WEIGHTS = 200_000  # A smaller filter gains too little to be worth rounding.


class RunData:
    """Joins a run's labels, words, vectors and passes. Models see it as `TrainingData`."""

    def __init__(self, dataset: Dataset, partition: Partition, settings: Mapping[str, Any]) -> None:
        self.dataset, self.partition = dataset, partition
        self.architecture = architecture(settings["model"])
        self.reading = Reading.of(dataset.rule, settings)
        self.embedding_seconds = 0.0
        self.compiled = bool(dataset.lengths[partition.train].sum() >= _COMPILE_FROM_TOKENS)

        chosen = choose_labels(dataset, partition)
        self.labels, self.targets, self.counts = chosen.labels, chosen.targets, chosen.counts
        self.trained, self._label_numbers = len(self.labels), chosen.numbers
        self.log_odds = np.log((self.counts + 0.5) / (len(partition.train) - self.counts + 0.5))

        self._file_vectors = None
        if path := settings.get("vectors"):
            self._file_vectors = word2vec.read_vectors(Path(path))
            settings = {**settings, "embedding_dim": self._file_vectors[1].shape[1]}
        self.settings = MappingProxyType(settings)

    @property
    def bfloat16(self) -> bool:
        settings = self.settings
        weights = settings["embedding_dim"] * settings["num_filters"] * max(settings["filter_size"])
        large = weights >= _BFLOAT16_FROM_WEIGHTS
        return large and settings.get("precision") == "auto" and has_bfloat16()

    @cached_property
    def _words(self) -> tuple[Vocabulary, KeptWords]:
        own, known_words = self.dataset.descriptions, self.architecture.known_words
        public = [*own.values(), *map(describe, self.labels), *listed_words(self.dataset.rule)]
        public += known_words(self.labels, own, self.settings) if known_words else []
        return choose_words(self.dataset, self.partition, public, self.architecture)

    @property
    def vocabulary(self) -> Vocabulary:
        return self._words[0]

    @property
    def public_stems(self) -> np.ndarray:
        return self._words[1].public_stems

    @property
    def public_roots(self) -> np.ndarray:
        return self._words[1].public_roots

    @cached_property
    def _encoded(self) -> np.ndarray:
        """Each of the dataset's words as prediction reads it."""
        encoded = self.vocabulary.encode(tf.constant(self.dataset.words)).numpy()
        encoded[0] = 0
        return encoded

    @cached_property
    def batcher(self) -> Batcher:
        """Makes every batch that is learnt from, so no table can hold a word that is not kept."""
        return Batcher(self._words[1].hide(self._encoded), self._label_numbers, self.reading)

    @cached_property
    def _passes(self) -> Passes:
        as_predicted = replace(self.batcher, encoded=self._encoded)
        size = self.vocabulary.size
        return Passes(self.dataset, self.batcher, as_predicted, self.architecture, size)

    def vectors(self) -> np.ndarray:
        started, settings = time.perf_counter(), self.settings
        if self._file_vectors:
            vectors = matched_vectors(self.vocabulary, *self._file_vectors, settings["vectors"])
        else:
            numbers, size = self.batcher.encoded[:, 0].astype(np.int32), self.vocabulary.size
            kind = settings["embedding"], settings["embedding_dim"]
            vectors = trained_vectors(self.dataset, self.partition.train, numbers, size, *kind)
        self.embedding_seconds += time.perf_counter() - started
        return word2vec.standardise(vectors)

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return encode_texts(self.vocabulary, texts)

    def batches(self, examples: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
        return self._passes.batches(examples)

    def score(
        self, network: keras.Model, examples: np.ndarray, untrained: Sequence[Label] = ()
    ) -> Scored:
        batches = self._passes.probabilities(network, examples, self.compiled)
        scores = collect(batches, self.trained, self.trained + len(untrained))
        return self.scored(*scores, np.sort(examples), untrained)

    def ranked(
        self, network: keras.Model, examples: np.ndarray, wanted: Wanted
    ) -> Iterator[tuple[list[np.ndarray], Ranked]]:
        return self._passes.ranked(network, examples, self.compiled, wanted)

    def scored(
        self,
        probabilities: np.ndarray,
        of_untrained: sparse.csr_array,
        examples: np.ndarray,
        untrained: Sequence[Label] = (),
    ) -> Scored:
        dataset = self.dataset
        gold = gold_in_order(dataset.targets[examples], dataset.labels, [*self.labels, *untrained])
        return Scored(
            probabilities, of_untrained, gold, dataset.patients[examples], numbers=examples
        )
