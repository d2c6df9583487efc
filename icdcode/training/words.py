"""Chooses the words that a run knows."""

from collections.abc import Iterator, Sequence

import numpy as np
import tensorflow as tf

from icdcode.records.dataset import Dataset
from icdcode.storage.errors import InputError
from icdcode.text.tokens import Tokeniser
from icdcode.text.vocabulary import Vocabulary, build_vocabulary
from tfrecords import reader, schema


def training_texts(dataset: Dataset, train: np.ndarray) -> Iterator[tf.RaggedTensor]:
    """Padded word numbers of the training notes and the unlabelled ones."""
    records = reader.in_order(dataset.shards, dataset.mask(train))
    for block in records.concatenate(reader.in_order(dataset.unlabelled_shards)).batch(256):
        yield schema.parse_tokens(block)


def fit_vocabulary(
    dataset: Dataset, train: np.ndarray, min_count: int, known: Sequence[str] | None
) -> Vocabulary:
    counts = np.zeros(len(dataset.words), np.int64)
    for padded in training_texts(dataset, train):
        np.add.at(counts, padded.values.numpy(), 1)
    counts[0] = 0
    if not counts.any():
        raise InputError("The training notes hold no words. Check the text column.")
    return build_vocabulary(dataset.rule, dataset.words, counts, min_count, known)


def encode_texts(vocabulary: Vocabulary, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """`Vocabulary.encode` of the texts' tokens, end to end, and the length of each text."""
    tokeniser = Tokeniser(vocabulary.rule)
    tokens = tokeniser.split(texts)
    encoded = vocabulary.encode(tf.constant(tokeniser.words)).numpy()
    return encoded[tokens.words], tokens.lengths
