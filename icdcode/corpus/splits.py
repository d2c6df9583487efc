"""Splits and folds that keep each patient whole and spread each label evenly."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icdcode.storage.errors import InputError


class Partition(NamedTuple):
    """Indices of the examples in each split."""

    train: np.ndarray
    dev: np.ndarray
    test: np.ndarray


def carve(targets: sparse.csr_matrix, patients: np.ndarray, share: float, seed: int) -> np.ndarray:
    """Marks about `share` of the examples: whole patients, at least one and never all.

    Patients are lined up by stratum and size, otherwise at random, and taken at even steps.
    """
    _, group, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(
            "There are too few patients to hold some out for validation and testing. Add coded "
            "notes of more patients; notes with identical text count as one patient."
        )
    random = np.random.default_rng(seed)
    strata = _strata(targets, group, round(1 / share))
    line = np.lexsort((random.random(len(sizes)), sizes, strata))
    # A patient larger than the whole share, as a repeated template can make, stays in training.
    line = line[sizes[line] <= max(share * len(group), int(sizes.min()))]
    count = round(share * len(group) / sizes[line].mean())
    count = max(1, min(count, len(line), len(sizes) - 1))
    taken = np.zeros(len(sizes), bool)
    taken[line[((np.arange(count) + random.random()) * len(line) / count).astype(int)]] = True
    return taken[group]


def folds(
    targets: sparse.csr_matrix, patients: np.ndarray, count: int, seed: int
) -> list[Partition]:
    """Cross-validation folds. Each takes its validation notes from its own training notes."""
    from sklearn.model_selection import KFold, StratifiedKFold

    ids, group = np.unique(patients, return_inverse=True)
    needed = max(count, 4 if count == 2 else 3)
    if len(ids) < needed:
        raise InputError(
            f"--folds={count} needs at least {needed} patients, and there are {len(ids)}. "
            "Use fewer folds or more notes."
        )
    # Folding patients gives what StratifiedGroupKFold does, without its Python loop over them.
    strata = _strata(targets, group, count)
    kind = StratifiedKFold if np.bincount(strata).max() >= count else KFold
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Small strata are fine.
        held_out = [
            test for _, test in kind(count, shuffle=True, random_state=seed).split(ids, strata)
        ]
    partitions = []
    for test_patients in held_out:
        test = np.isin(group, test_patients)
        rest = np.flatnonzero(~test)
        dev = carve(targets[rest], group[rest], 0.1, seed)
        partitions.append(Partition(rest[~dev], rest[dev], np.flatnonzero(test)))
    return partitions


def _strata(targets: sparse.csr_matrix, group: np.ndarray, enough: int) -> np.ndarray:
    """Each patient's rarest label among those that `enough` patients have, or 0 if none."""
    examples = np.arange(len(group))
    members = sparse.csr_matrix((np.ones(len(group), bool), (group, examples)))
    has = sparse.coo_matrix(members @ sparse.csr_matrix(targets, dtype=bool))
    counts = np.bincount(has.col, minlength=has.shape[1])
    rarity = np.empty(len(counts), int)
    rarity[np.argsort(-counts, kind="stable")] = np.arange(1, len(counts) + 1)
    strata = np.zeros(has.shape[0], int)
    np.maximum.at(strata, has.row, np.where(counts >= enough, rarity, 0)[has.col])
    return strata
