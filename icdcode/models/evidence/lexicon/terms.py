"""Gathers terms from names of codes, gold evidence and mining, and weighs their words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.models.contract import TrainingData
from icdcode.models.evidence.lexicon import descriptions
from icdcode.models.evidence.lexicon.concepts import NONE, OTHER_PERSON
from icdcode.models.evidence.lexicon.matching import WIDTH, Tables
from icdcode.models.evidence.lexicon.mining import mine
from icdcode.models.evidence.lexicon.sample import Phrases, Sample, incidence, phrases

# Columns of `concept_facts`.
WEIGHT, RARITY, SPECIFICITY, EXPECTED, IN_USE = range(5)
_LABELS_TO_JUDGE = 5  # With fewer, whether a word is said would give away a note's own labels.


@dataclass(frozen=True)
class Terms:
    hashes: np.ndarray  # Of all concepts, sorted. The rest refer to concepts by index here.
    facts: np.ndarray  # (concepts, 5)
    label: np.ndarray
    concepts: np.ndarray  # (terms, WIDTH), heaviest first.
    stems: np.ndarray  # (terms, WIDTH)
    name_kinds: np.ndarray  # (terms, 3): whether it is a title, a synonym, a parent's name.
    named: np.ndarray  # (terms, WIDTH): whether the concept is in any name of the label.
    marked: np.ndarray  # (views, terms): examples in which it is gold evidence.
    votes: np.ndarray  # (views, terms): from mining.

    @property
    def weights(self) -> np.ndarray:
        return self.facts[self.concepts, WEIGHT]


def gather_terms(
    data: TrainingData, sample: Sample, glossary: Tables, labels: Sequence[Label]
) -> Terms:
    """`labels` are the trained ones, then any others."""
    own = data.dataset.descriptions
    rows = [(n, *name) for n, label in enumerate(labels) for name in descriptions.names(label, own)]
    name_label, name_kind = (np.array([row[i] for row in rows], int) for i in (0, 2))
    encoded, lengths = data.encode(["", *(row[1] for row in rows)])
    group = np.repeat(np.arange(len(rows)), lengths[1:])
    names = phrases(glossary, group, encoded[:, 1], encoded[:, 2])[0]

    every = [np.arange(OTHER_PERSON + 1), names.concepts.ravel(), sample.words.concepts.ravel()]
    hashes = np.unique(np.concatenate(every))
    in_names = _concepts_in(names, len(rows), hashes)
    in_notes = _concepts_in(sample.words, len(sample.examples), hashes)
    described = incidence(name_label, np.arange(len(rows)), (len(labels), len(rows))) @ in_names
    described.data[:] = 1
    trained = described[: data.trained]
    facts = _concept_facts(in_names, in_notes, trained, sample.targets)
    mined = mine(sample, np.searchsorted(hashes, sample.words.concepts[:, 0]), trained)

    sources = [
        (names, name_label),
        (sample.mentions, sample.mention_labels),
        (mined.phrases, mined.labels),
    ]
    found = np.concatenate([_rows(*source, hashes, facts[:, WEIGHT]) for source in sources])
    usable = found[:, 1] != NONE
    # Cut short, a long name is no longer its code's, and no training note would put that right.
    usable[: len(rows)] &= (np.diff(in_names.indptr) <= WIDTH) | (name_label < data.trained)
    distinct, inverse = np.unique(found[usable], axis=0, return_inverse=True)
    term = np.full(len(found), len(distinct))  # One past the end stands for the unusable.
    term[usable] = inverse
    of_name, of_mention, of_mined = np.split(term, np.cumsum([len(rows), len(sources[1][1])]))

    size = len(distinct) + 1
    kinds = incidence(of_name, name_kind, (size, 3)).toarray()
    marked = incidence(sample.mention_examples, of_mention, (len(sample.examples), size))
    votes = mined.votes @ incidence(np.arange(len(of_mined)), of_mined, (len(of_mined), size))
    label, concepts, stems = distinct[:, 0], distinct[:, 1 : 1 + WIDTH], distinct[:, 1 + WIDTH :]
    named = lookup(described, np.repeat(label, WIDTH), concepts.ravel()).reshape(-1, WIDTH)
    marked = (sample.views @ marked)[:, :-1]
    return Terms(hashes, facts, label, concepts, stems, kinds[:-1], named, marked, votes[:, :-1])


def lookup(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether each cell is set. For no cells at all, scipy would return a sparse array."""
    return matrix[rows, columns] > 0 if len(rows) else np.zeros(0, bool)


def _concepts_in(text: Phrases, groups: int, hashes: np.ndarray) -> sparse.csr_array:
    word, slot = np.nonzero(text.concepts)
    concepts = np.searchsorted(hashes, text.concepts[word, slot])
    return incidence(text.group[word], concepts, (groups, len(hashes)))


def _concept_facts(
    in_names: sparse.csr_array,
    in_notes: sparse.csr_array,
    described: sparse.csr_array,
    targets: sparse.csr_array,
) -> np.ndarray:
    """A concept weighs more if it is rare in notes, rare in names, and said where it is meant."""
    notes, names = in_notes.shape[0] + 4, in_names.shape[0] + 20
    notes_with = in_notes.sum(axis=0)
    rarity = 1 - np.log(np.maximum(notes_with, 1) + 2) / np.log(notes)
    specificity = 1 - np.log(in_names.sum(axis=0) + 5) / np.log(names)

    # How often a note has the concept when a name of its label does, each label counting once.
    shares = targets.multiply(1 / np.maximum(targets.sum(axis=0), 1)).tocsr()
    meant = shares @ described
    said, meant = meant.multiply(in_notes).sum(axis=0), meant.sum(axis=0)
    usual = (said.sum() + 1) / (meant.sum() + 2)
    expected = np.where(meant >= _LABELS_TO_JUDGE, (said + 2 * usual) / (meant + 2), usual)

    weight = (0.1 + rarity + specificity) / 2 * np.sqrt(expected / usual)
    facts = np.stack([weight, rarity, specificity, expected, notes_with > 2], axis=1)
    facts[NONE, [WEIGHT, EXPECTED]] = 0
    return facts.astype(np.float32)


def _rows(text: Phrases, labels: np.ndarray, hashes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each phrase: its label, its WIDTH heaviest concepts, and their stems."""
    word, slot = np.nonzero(text.concepts)
    concept = np.searchsorted(hashes, text.concepts[word, slot])
    first = np.unique(text.group[word] * np.int64(len(hashes)) + concept, return_index=True)[1]
    first = first[np.lexsort((-weights[concept[first]], text.group[word[first]]))]
    word, concept = word[first], concept[first]
    group = text.group[word]
    rank = np.arange(len(group)) - np.searchsorted(group, group)
    kept = rank < WIDTH
    rows = np.zeros((len(labels), 1 + 2 * WIDTH), np.int32)
    rows[:, 0] = labels
    rows[group[kept], 1 + rank[kept]] = concept[kept]
    rows[group[kept], 1 + WIDTH + rank[kept]] = text.stems[word[kept]].astype(np.int32)
    return rows
