"""Chooses the words that a run knows."""

import logging
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from icdcode.corpus.splits import Partition
from icdcode.models.contract import Architecture
from icdcode.records.dataset import Dataset
from icdcode.storage.errors import InputError
from icdcode.text.tokens import Tokeniser
from icdcode.text.vocabulary import FEWEST_PATIENTS, Vocabulary, build_vocabulary
from icdcode.training.privacy import LONG_NUMBER, KeptWords, Witnesses, choose_kept
from tfrecords import reader, schema

_FIRST_NAMELESS = 2**32  # Notes without a patient are numbered from here, past every real one.

_log = logging.getLogger(__name__)


def choose_words(
    dataset: Dataset, partition: Partition, public: Sequence[str], architecture: Architecture
) -> tuple[Vocabulary, KeptWords]:
    """`public` holds texts that come from no patient, such as the titles of codes."""
    tokeniser = Tokeniser(dataset.rule)
    tokeniser.split([" ".join(dict.fromkeys(" ".join(public).split()))])
    public = [word for word in tokeniser.words[1:] if not LONG_NUMBER.search(word)]
    counts, witnesses, marked = _census(dataset, partition)
    if not counts.any():
        raise InputError("The training notes hold no words. Check the text column.")
    kept = choose_kept(dataset.rule, dataset.words, witnesses, marked, public)
    vocabulary = build_vocabulary(
        dataset.rule,
        dataset.words,
        counts * kept.by_stem,
        architecture.min_count,
        public if architecture.known_words else None,
        kept.as_spelt,
    )
    return vocabulary, kept


def _census(dataset: Dataset, partition: Partition) -> tuple[np.ndarray, Witnesses, np.ndarray]:
    """For each word: its count, its patients, and whether a coder marked it as evidence.

    Test notes play no part. Validation notes, which a lexicon may learn from, add to no count.
    """
    size = len(dataset.words)
    counts, witnesses, marked = np.zeros(size, np.int64), Witnesses(size), np.zeros(size, bool)
    counted = np.append(dataset.mask(partition.train), True)  # An unlabelled note is example -1.
    records = reader.in_order(dataset.shards, counted[:-1] | dataset.mask(partition.dev))
    nameless = 0
    for block in records.concatenate(reader.in_order(dataset.unlabelled_shards)).batch(256):
        parsed = schema.parse(block)
        words, bounds = parsed["tokens"].values.numpy(), parsed["tokens"].row_splits.numpy()
        examples, patients = (parsed[x].values.numpy().astype(int) for x in ("example", "patient"))
        unknown = np.flatnonzero(patients < 0)
        patients[unknown] = _FIRST_NAMELESS + nameless + np.arange(len(unknown))
        nameless += len(unknown)

        lengths = np.diff(bounds)
        counts += np.bincount(words[counted[examples].repeat(lengths)], minlength=size)
        witnesses.add(words, patients.repeat(lengths))
        origins = bounds[parsed["evidence"].value_rowids().numpy()[::4], None]
        for start, end in origins + parsed["evidence"].values.numpy().reshape(-1, 4)[:, 1:3]:
            marked[words[start:end]] = True
    counts[0] = 0
    if not dataset.has_patients or nameless:
        _log.warning(
            "The model keeps a word that %d patients share. %s name no patient, so each example "
            "counts as one, and a name that is in %d of them can be kept. If they have a column "
            "of patients, give --patient_column.",
            FEWEST_PATIENTS,
            "Some unlabelled notes" if dataset.has_patients else "These notes",
            FEWEST_PATIENTS,
        )
    return counts, witnesses, marked


def encode_texts(vocabulary: Vocabulary, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """`Vocabulary.encode` of the texts' tokens, end to end, and the length of each text."""
    tokeniser = Tokeniser(vocabulary.rule)
    tokens = tokeniser.split(texts)
    encoded = vocabulary.encode(tf.constant(tokeniser.words)).numpy()
    return encoded[tokens.words], tokens.lengths
