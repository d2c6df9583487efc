"""Finds the phrases that explain each label, from notes and their labels alone.

Each note with the label gives one vote, which its phrases share in proportion to their strength;
a phrase's strength then grows with its votes and falls with the notes that it occurs in. A few
such rounds leave the phrase that the coder saw, and starve those that only keep it company.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon.phrases import Phrases, incidence
from icdcode.models.evidence.lexicon.sample import Sample
from icdcode.text.vocabulary import FEWEST_PATIENTS

# Words, pairs with up to two words between them, and runs of three: steps from the first word.
_SHAPES = [(0,), (0, 1), (0, 2), (0, 3), (0, 1, 2)]
_PRIOR_BY_SIZE = np.array([0, 1, 0.5, 0.3], np.float32)


class Mined(NamedTuple):
    phrases: Phrases
    labels: np.ndarray
    votes: np.ndarray  # (views, phrases); 0 where that view would not have chosen the phrase.


def mine(
    sample: Sample, concepts: np.ndarray, described: sparse.csr_array, constants: Constants
) -> Mined:
    """`concepts` numbers each word's first one; `described` is labels by those numbers."""
    occurs, members = _candidates(sample)
    sizes = (members >= 0).sum(axis=1)
    views = sample.views
    notes_with = np.ascontiguousarray((views @ occurs).T)
    by_label = sample.targets.tocsc()
    chosen, labels, votes = [np.zeros(0, int)], [np.zeros(0, int)], [views[:, :0]]
    for label in np.flatnonzero(np.diff(by_label.indptr)):
        notes = by_label.indices[by_label.indptr[label] : by_label.indptr[label + 1]]
        own = occurs[notes]
        tried, both = np.unique(own.indices, return_counts=True)
        # Shorten the list using all notes. The bar is half the real one, so that what a view
        # would have chosen by itself is still there.
        precision = both / (notes_with[tried, 0] + 1)
        strength = np.where(precision > constants.mined_precision / 2, both * precision, 0)
        best = np.argsort(-strength, kind="stable")[
            : min(constants.most_tried, np.count_nonzero(strength))
        ]
        tried = np.sort(tried[best])

        names = described.indices[described.indptr[label] : described.indptr[label + 1]]
        named = np.isin(concepts[members[tried]], names) & (members[tried] >= 0)
        won = _vote(
            _columns(own, tried),
            views[:, notes],
            notes_with[tried].T,
            views.sum(axis=1, keepdims=True),
            sizes[tried],
            named.sum(axis=1) / sizes[tried],
            constants,
        )
        kept = won.any(axis=0)
        chosen.append(tried[kept])
        labels.append(np.full(kept.sum(), label))
        votes.append(won[:, kept])
    words = members[np.concatenate(chosen)]
    found = sample.words.take(words[words >= 0], np.nonzero(words >= 0)[0])
    return Mined(found, np.concatenate(labels), np.concatenate(votes, axis=1))


def _vote(
    occurs: np.ndarray,
    views: np.ndarray,
    notes_with: np.ndarray,
    all_notes: np.ndarray,
    sizes: np.ndarray,
    named: np.ndarray,
    constants: Constants,
) -> np.ndarray:
    """One label's votes, (views, phrases). `occurs` is its notes by phrases."""
    both, labelled = views @ occurs, views.sum(axis=1, keepdims=True)
    precision = both / (notes_with + 1)
    likely = (precision > constants.mined_precision) & (
        both * all_notes > constants.mined_lift * labelled * notes_with
    )
    likely &= (both >= 2) | (sizes == 1) | ((sizes == 2) & (named > 0))
    prior = (
        likely
        * precision
        * _PRIOR_BY_SIZE[sizes]
        * (1 + constants.named_prior * named.astype(np.float32))
    )
    strength = prior * both / np.maximum(labelled, 1)
    for _ in range(constants.mining_rounds):
        votes = strength * ((views / (strength @ occurs.T + constants.unexplained)) @ occurs)
        strength = prior * votes / (notes_with + 1)
    rank = np.argsort(np.argsort(-votes, axis=1, kind="stable"), axis=1)
    room = constants.most_kept + constants.kept_per_doubling * np.log2(np.maximum(labelled, 1))
    return np.where((rank < room) & (votes > constants.mined_votes), votes, 0)


def _columns(matrix: sparse.csr_array, columns: np.ndarray) -> np.ndarray:
    """Sorted columns as an array. scipy's own indexing takes time in the matrix's width."""
    at = np.searchsorted(columns, matrix.indices)
    wanted = np.append(columns, -1)[at] == matrix.indices
    dense = np.zeros((matrix.shape[0], len(columns)), np.float32)
    dense[np.repeat(np.arange(len(dense)), np.diff(matrix.indptr))[wanted], at[wanted]] = 1
    return dense


def _candidates(sample: Sample) -> tuple[sparse.csr_array, np.ndarray]:
    """Which examples have each set of stems, and the words of one instance, padded with -1."""
    words, count = sample.words, len(sample.examples)
    blocks, instances = [], []
    for size in (1, 2, 3):
        parts = []
        for shape in (shape for shape in _SHAPES if len(shape) == size):
            ends = sample.clause[shape[-1] :]
            parts.append(np.flatnonzero(sample.clause[: len(ends)] == ends)[:, None] + shape)
        members = np.concatenate(parts, dtype=np.int32)
        members = members[(words.concepts[members, 0] != 0).all(axis=1)]
        keys = sum(words.stems[column] for column in members.T)
        _, first, key = np.unique(keys, return_index=True, return_inverse=True)
        block = incidence(words.group[members[:, 0]], key, (count, len(first)))
        # A phrase of one note can match no other, but a rare word may well return in new ones.
        repeated = block.sum(axis=0) >= min(size, 2)
        # Words that are each common may together name one patient, as a first and last name do.
        patients = incidence(sample.patients[words.group[members[:, 0]]], key, block.shape)
        safe = (patients.sum(axis=0) >= FEWEST_PATIENTS) | sample.public[members[first]].all(axis=1)
        kept = np.flatnonzero(repeated & (safe | (size == 1)))
        blocks.append(block[:, kept])
        instances.append(np.pad(members[first[kept]], [(0, 0), (0, 3 - size)], constant_values=-1))
    return sparse.hstack(blocks, format="csr"), np.concatenate(instances)
