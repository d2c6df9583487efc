"""All that a model may learn from in one run, fitted on its training notes alone."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from filelock import FileLock

from icdcode.codes.label import Label
from icdcode.corpus.splits import Partition
from icdcode.inference.scorer import BATCH_EXAMPLES, BATCH_TOKENS, Scorer, collect
from icdcode.layers.stream import Reading
from icdcode.metrics.scored import Scored, gold_in_order
from icdcode.models.contract import architecture
from icdcode.records.dataset import Dataset
from icdcode.storage import private
from icdcode.storage.arrays import read_arrays, write_arrays
from icdcode.storage.errors import InputError
from icdcode.text.tokens import Tokeniser
from icdcode.text.vocabulary import UNKNOWN, Vocabulary, build_vocabulary
from icdcode.training import word2vec
from icdcode.training.batches import Batcher
from icdcode.training.devices import has_bfloat16
from tfrecords import reader, schema

_COMPILE_FROM_TOKENS = 50_000  # In an epoch. Fewer are read before XLA would have compiled.
_BFLOAT16_FROM_WEIGHTS = 200_000  # A smaller filter gains too little to be worth rounding.

_log = logging.getLogger(__name__)


class Material:
    """The examples, labels, vocabulary and word vectors of a run."""

    def __init__(self, dataset: Dataset, partition: Partition, settings: dict[str, Any]) -> None:
        self.dataset, self.partition, self.settings = dataset, partition, settings
        self.design = architecture(settings["model"])
        self.reading = Reading.of(dataset.rule, settings)
        self.embedding_seconds = 0.0
        self.compiled = bool(dataset.lengths[partition.train].sum() >= _COMPILE_FROM_TOKENS)

        seen = dataset.targets[np.concatenate([partition.train, partition.dev])].sum(axis=0)
        self.columns = np.arange(dataset.chosen) if dataset.closed else np.flatnonzero(seen)
        self.labels = [dataset.labels[column] for column in self.columns]
        self.trained = len(self.labels)
        # A model that can score other labels lists them here; their logits follow the trained.
        self.untrained: list[Label] = []
        self.targets = dataset.targets[:, self.columns]
        self.counts = self.targets[partition.train].sum(axis=0)
        if not self.counts.any():
            raise InputError("No training note has one of the chosen codes. Check the splits.")
        self._scorer: Scorer | None = None

    @property
    def log_odds(self) -> np.ndarray:
        """Of each trained label among the training examples."""
        return np.log((self.counts + 0.5) / (len(self.partition.train) - self.counts + 0.5))

    @property
    def bfloat16(self) -> bool:
        settings = self.settings
        weights = settings["embedding_dim"] * settings["num_filters"] * max(settings["filter_size"])
        large = weights >= _BFLOAT16_FROM_WEIGHTS
        return large and settings.get("precision") == "auto" and has_bfloat16()

    @cached_property
    def vocabulary(self) -> Vocabulary:
        counts = np.zeros(len(self.dataset.words), np.int64)
        for padded in self._texts():
            np.add.at(counts, padded.values.numpy(), 1)
        counts[0] = 0
        if not counts.any():
            raise InputError("The training notes hold no words. Check the text column.")
        known = self.design.known_words and self.design.known_words(self.labels)
        rule, words = self.dataset.rule, self.dataset.words
        return build_vocabulary(rule, words, counts, self.design.min_count, known)

    @cached_property
    def batcher(self) -> Batcher:
        numbers = np.full(len(self.dataset.labels), -1, np.int32)
        numbers[self.columns] = np.arange(self.trained)
        encoded = self.vocabulary.encode(tf.constant(self.dataset.words)).numpy()
        encoded[0] = 0
        return Batcher(encoded, numbers, self.reading)

    def vectors(self) -> np.ndarray:
        """Standardised word vectors, by number in the vocabulary."""
        started = time.perf_counter()
        path = self.settings["vectors"]
        vectors = self._read_vectors(Path(path)) if path else self._cached_vectors()
        self.embedding_seconds += time.perf_counter() - started
        return word2vec.standardise(vectors)

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """`Vocabulary.encode` of other texts' tokens, end to end, and the length of each text."""
        tokeniser = Tokeniser(self.dataset.rule)
        tokens = tokeniser.split(texts)
        encoded = self.vocabulary.encode(tf.constant(tokeniser.words)).numpy()
        return encoded[tokens.words], tokens.lengths

    def batches(self, examples: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
        """Whole examples in rising order, as `Batcher.labelled` gives them."""
        yield from self._records(examples).map(self._labelled).as_numpy_iterator()

    def score(self, network: keras.Model, examples: np.ndarray) -> Scored:
        """Scores examples, in rising order, as prediction would."""
        if self._scorer is None or self._scorer.network is not network:
            self._scorer = Scorer(network, self.design, self.vocabulary.size, self.reading)
            self._scorer.fast_from_tokens = math.inf
        if self.compiled:
            self._scorer.tabulate()
        batches = map(self._scorer.probabilities, map(self._tokens, self._records(examples)))
        labels = [*self.labels, *self.untrained]
        return self.scored(*collect(batches, self.trained, len(labels)), np.sort(examples))

    def scored(self, probabilities: np.ndarray, untrained: Any, examples: np.ndarray) -> Scored:
        """Sets scores of these examples beside their gold labels."""
        labels = [*self.labels, *self.untrained]
        gold = gold_in_order(self.dataset.targets[examples], self.dataset.labels, labels)
        return Scored(probabilities, untrained, gold, self.dataset.patients[examples])

    @cached_property
    def _tokens(self) -> Any:
        batcher = self.batcher
        return _traced(lambda records: batcher.tokens(schema.parse(records)))

    @cached_property
    def _labelled(self) -> Any:
        batcher = self.batcher
        return _traced(lambda records: batcher.labelled(records))

    def _records(self, examples: np.ndarray) -> tf.data.Dataset:
        length = self.dataset.lengths[examples].mean() + self.reading.gap + 16
        size = int(np.clip(BATCH_TOKENS // length, 1, BATCH_EXAMPLES))
        return reader.in_order(self.dataset.shards, self.dataset.mask(examples)).batch(size)

    def _texts(self) -> Iterator[tf.RaggedTensor]:
        """Padded word numbers of the training notes and the unlabelled ones."""
        dataset = self.dataset
        records = reader.in_order(dataset.shards, dataset.mask(self.partition.train))
        for block in records.concatenate(reader.in_order(dataset.unlabelled_shards)).batch(256):
            yield schema.parse_tokens(block)

    def _cached_vectors(self) -> np.ndarray:
        kind, dimensions = self.settings["embedding"], self.settings["embedding_dim"]
        numbers = self.batcher.encoded[:, 0].astype(np.int32)
        key = hashlib.sha256(self.dataset.text_digest.encode())
        key.update(np.sort(self.partition.train).astype(np.int64).tobytes() + numbers.tobytes())
        folder = private.make_folder(self.dataset.folder.parent / "vectors")
        path = folder / f"{kind}-{dimensions}-{key.hexdigest()[:16]}.npz"
        with FileLock(path.with_suffix(".lock"), mode=0o600):
            if not path.exists():
                _log.info("Training word2vec (%s, %d dimensions)", kind, dimensions)
                texts = [numbers[text[text > 0]] for text in self._sample()]
                vectors = word2vec.train_vectors(texts, self.vocabulary.size, kind, dimensions)
                write_arrays(path, {"vectors": vectors})
        return read_arrays(path, "Delete it and run again.")["vectors"]

    def _sample(self) -> list[np.ndarray]:
        """Texts within word2vec's budget, evenly from all of them, in a fixed random order."""
        total = self.dataset.lengths[self.partition.train].sum() + self.dataset.unlabelled_tokens
        random = np.random.default_rng(0)
        texts = [
            text.copy()
            for padded in self._texts()
            for text in np.split(padded.values.numpy(), padded.row_splits.numpy()[1:-1])
            if random.random() * total < word2vec.MAX_TOKENS
        ]
        return [texts[i] for i in random.permutation(len(texts))]

    def _read_vectors(self, path: Path) -> np.ndarray:
        words, found = word2vec.read_vectors(path)
        encoded, lengths = self.encode(words)
        single = np.flatnonzero(lengths == 1)
        numbers = encoded[np.cumsum(lengths)[single] - 1, 0]
        # Files list frequent words first, so the first spelling of a word is the best known.
        numbers, first = np.unique(numbers, return_index=True)
        vectors = np.zeros((self.vocabulary.size, found.shape[1]), np.float32)
        vectors[numbers] = found[single[first]]
        vectors[UNKNOWN] = 0
        if not vectors.any():
            raise InputError(f"{path} has no word of these notes. Give vectors of their language.")
        _log.info("%s has %d of %d words", path, vectors.any(axis=1).sum(), len(vectors) - 2)
        self.settings["embedding_dim"] = found.shape[1]
        return vectors


def _traced(function: Callable[[tf.Tensor], Any]) -> Any:
    return tf.function(
        function, input_signature=[tf.TensorSpec([None], tf.string)], autograph=False
    )
