"""Splits and folds that keep each patient whole."""

import hashlib
import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icdcode.storage.errors import InputError

TRAIN, DEV, TEST = range(3)

# A held-out split may have this many times more or fewer patients than its share before some are
# moved. A smaller factor would move patients in larger corpora too.
_SLACK = 2
_DOMINANT = 0.25  # A patient with more than this share of the examples would be a split alone.
_TOO_FEW = (
    "There are too few patients to hold some out for validation and testing. Add coded notes of "
    "more patients; notes with identical text count as one patient."
)


class Partition(NamedTuple):
    """Indices of the examples in each split."""

    train: np.ndarray
    dev: np.ndarray
    test: np.ndarray


def stable_split(
    patients: Sequence[str], dev_share: float, test_share: float, seed: int
) -> np.ndarray:
    """Each example's split, from a hash of its patient, which other examples cannot change.

    Patients stand on a line from 0 to 1, with the test split at its start and validation at its
    end. There are two exceptions. A patient with much of the corpus stays in training. And where
    chance leaves a split far from its share, as among a few dozen patients, its border moves.
    """
    names, group, sizes = np.unique(
        np.array(patients, object), return_inverse=True, return_counts=True
    )
    held_out = bool(dev_share) + bool(test_share)
    if len(names) <= held_out:
        raise InputError(_TOO_FEW)
    largest = np.argsort(-sizes, kind="stable")[: len(names) - held_out]
    dominant = largest[sizes[largest] > max(_DOMINANT * len(group), sizes.min())]
    places = np.array([_place(name, seed) for name in names])
    line = np.argsort(places)
    line = line[~np.isin(line, dominant)]

    test = _near_share(int(np.sum(places[line] < test_share)), test_share, len(line))
    dev = _near_share(int(np.sum(places[line] >= 1 - dev_share)), dev_share, len(line))
    train = 0 if len(dominant) else _near_share(0, 1 - dev_share - test_share, len(line))
    while test + dev + train > len(line):
        test, dev = (test - 1, dev) if test > dev else (test, dev - 1)
    split = np.full(len(names), TRAIN, np.int8)
    split[line[:test]], split[line[len(line) - dev :]] = TEST, DEV
    return split[group]


def _place(patient: str, seed: int) -> float:
    digest = hashlib.sha256(f"{seed} {patient}".encode("utf-8", "surrogatepass")).digest()
    return int.from_bytes(digest[:8]) / 2**64


def _near_share(count: int, share: float, total: int) -> int:
    """The nearest to `count` that is within `_SLACK` of the share, and above 0 if the share is."""
    fewest = max(int(share * total / _SLACK), int(share > 0))
    return int(np.clip(count, fewest, math.ceil(share * total * _SLACK)))


def stratified_share(
    targets: sparse.csr_matrix, patients: np.ndarray, share: float, seed: int
) -> np.ndarray:
    """Marks about `share` of the examples, and of each label: whole patients, some but never all.

    Patients are lined up by stratum and size, otherwise at random, and taken at even steps.
    """
    _, group, sizes = np.unique(patients, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise InputError(_TOO_FEW)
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
        dev = stratified_share(targets[rest], group[rest], 0.1, seed)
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
