"""Decides which words of the notes a model may keep.

A hash does not hide a name or a record number, since either can be guessed. So a word is kept only
if the notes of several patients have it, it is in a public list, or a coder marked it as evidence.
A long number is never kept. Any other word reads like one that the notes never had.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from icdcode.text.rules import TokenRule
from icdcode.text.stems import stem_and_root
from icdcode.text.vocabulary import FEWEST_PATIENTS, UNSEEN

LONG_NUMBER = re.compile(r"\d{5}")
_NOBODY = -1


class Witnesses:
    """For each of `size` words, the first few different patients whose notes have it."""

    def __init__(self, size: int) -> None:
        self.patients = np.full((FEWEST_PATIENTS, size), _NOBODY, np.int64)

    def add(self, words: np.ndarray, patients: np.ndarray) -> None:
        wanted = self.patients[-1, words] == _NOBODY
        for row in self.patients:
            words, patients = words[wanted], patients[wanted]
            free = row[words] == _NOBODY
            row[words[free]] = patients[free]
            wanted = row[words] != patients

    def enough(self) -> np.ndarray:
        return self.patients[-1] != _NOBODY

    def enough_together(self, keys: np.ndarray, among: np.ndarray) -> np.ndarray:
        """The keys that enough patients have, where several words may share a key."""
        distinct, group = np.unique(keys, return_inverse=True)
        rows, words = np.nonzero((self.patients != _NOBODY) & among)
        together = Witnesses(len(distinct))
        together.add(group[words], self.patients[rows, words])
        return distinct[together.enough()]


@dataclass(frozen=True, eq=False)
class KeptWords:
    """Sorted hashes that a model may store, and which of the dataset's words they allow."""

    stems: np.ndarray
    roots: np.ndarray
    public_stems: np.ndarray
    public_roots: np.ndarray
    by_stem: np.ndarray  # For each word, whether its stem is kept.
    as_spelt: np.ndarray  # For each word, whether this very spelling may be stored.

    def hide(self, encoded: np.ndarray) -> np.ndarray:
        """Rows of `Vocabulary.encode`, with UNSEEN for each stem and root that is not kept."""
        hidden = encoded.copy()
        for column, kept in ((1, self.stems), (2, self.roots)):
            hashes = encoded[:, column]
            hidden[(hashes != 0) & ~np.isin(hashes, kept), column] = UNSEEN
        return hidden


def choose_kept(
    rule: TokenRule,
    words: Sequence[str],
    witnesses: Witnesses,
    marked: np.ndarray,
    public: Sequence[str],
) -> KeptWords:
    """`marked` says of each word whether it stands in a coder's evidence."""
    stems, roots = stem_and_root(rule, tf.constant(words, tf.string)).numpy().T
    public_stems, public_roots = stem_and_root(rule, tf.constant(public, tf.string)).numpy().T
    allowed = np.array([bool(word) and not LONG_NUMBER.search(word) for word in words])

    listed = set(public)
    as_spelt = allowed & (witnesses.enough() | marked | [word in listed for word in words])
    shared = witnesses.enough_together(stems, allowed)
    kept_stems = np.unique(np.concatenate([stems[as_spelt], shared, public_stems]))
    by_stem = allowed & np.isin(stems, kept_stems)
    shared = witnesses.enough_together(roots, allowed)
    kept_roots = np.unique(np.concatenate([roots[by_stem], shared, public_roots]))
    return KeptWords(
        kept_stems, kept_roots, np.unique(public_stems), np.unique(public_roots), by_stem, as_spelt
    )
