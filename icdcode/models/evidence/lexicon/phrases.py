"""Content words in NumPy arrays, while a lexicon is built."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icdcode.models.evidence.lexicon.words import NONE, Words
from icdcode.text.vocabulary import UNSEEN


@dataclass(frozen=True)
class Phrases:
    """Content words end to end, each with the number of the phrase or example that it is in."""

    group: np.ndarray
    stems: np.ndarray
    concepts: np.ndarray  # Hashes, (words, 2).
    status: np.ndarray

    @classmethod
    def of(cls, words: Words, group: np.ndarray) -> "Phrases":
        """A word that the run may not keep has no concept, and is known by its root at most."""
        concepts = np.where(words.concepts == UNSEEN, NONE, words.concepts)
        stems = np.where(words.stems == UNSEEN, concepts[:, 0], words.stems)
        return cls(group, stems, concepts, words.status)

    def take(self, words: np.ndarray, group: np.ndarray) -> "Phrases":
        return Phrases(group, self.stems[words], self.concepts[words], self.status[words])

    def concepts_by_group(self, groups: int, hashes: np.ndarray) -> sparse.csr_array:
        word, slot = np.nonzero(self.concepts)
        concepts = np.searchsorted(hashes, self.concepts[word, slot])
        return incidence(self.group[word], concepts, (groups, len(hashes)))


NO_PHRASES = Phrases(*(np.zeros(shape, np.int64) for shape in (0, 0, (0, 2), 0)))


def join(parts: Sequence[Phrases]) -> Phrases:
    columns = zip(*(vars(part).values() for part in (NO_PHRASES, *parts)), strict=True)
    return Phrases(*map(np.concatenate, columns))


def incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Ones where a row and a column meet, however often they do."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix


def lookup(matrix: sparse.csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Whether each cell is set. For no cells at all, scipy would return a sparse array."""
    return matrix[rows, columns] > 0 if len(rows) else np.zeros(0, bool)
