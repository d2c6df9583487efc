"""From a model's candidate evidence to each code's best spans, counted in tokens."""

import math
from typing import NamedTuple

import numpy as np

from icdcode.layers.pooling import LOWEST
from icdcode.models.contract import Candidates

_WEAKEST = math.log(0.15)  # Beside the best span of the same code.
MOST_SPANS, MOST_SPANS_UNASSIGNED = 10, 1
_MOST_TRIED = 30  # Overlapping candidates are skipped, so more are tried than shown.


class Found(NamedTuple):
    """Candidates as parallel arrays. `first` and `last` count the batch's tokens, not padding."""

    note: np.ndarray
    label: np.ndarray
    first: np.ndarray
    last: np.ndarray
    score: np.ndarray


def locate(candidates: Candidates, positions: np.ndarray, lengths: np.ndarray) -> Found:
    """Maps places in the stream to tokens, cutting a span short at the end of its note."""
    before = np.bincount(positions + 1, minlength=1).cumsum()  # Tokens before each place.
    first = before.take(candidates.first, mode="clip")
    last = before.take(candidates.last + 1, mode="clip") - 1
    real = np.flatnonzero((first <= last) & (candidates.score > LOWEST / 2))
    ends = np.cumsum(lengths)
    note = np.searchsorted(ends, first[real], "right")
    last = np.minimum(last[real], ends[note] - 1)
    return Found(note, candidates.label[real], first[real], last, candidates.score[real])


def best_spans(found: Found, key: np.ndarray, limits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code's strongest candidates that do not overlap, code by code and best first.

    `key` is the code of each candidate, as an index into `limits`, or -1 to leave it out.
    Returns their places in `found`, and their weights, which for each code add up to 1.
    """
    best = np.full(len(limits) + 1, -np.inf, found.score.dtype)
    np.maximum.at(best, key, found.score)
    relative = found.score - best[key]
    weakest = np.append(np.where(limits > 1, _WEAKEST, 0), np.inf)
    kept = np.flatnonzero(relative >= weakest[key])
    kept = kept[np.lexsort((found.first[kept], -relative[kept], key[kept]))]
    kept = kept[np.arange(len(kept)) - np.searchsorted(key[kept], key[kept]) < _MOST_TRIED]
    kept = kept[_without_overlaps(key[kept], found.first[kept], found.last[kept], limits)]
    weights = np.exp(relative[kept], dtype=np.float64)
    return kept, (weights / np.bincount(key[kept], weights)[key[kept]]).round(4)


def _without_overlaps(
    key: np.ndarray, first: np.ndarray, last: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Marks the spans to show. In each round, a code takes its best, and loses all it overlaps."""
    chosen, left = np.zeros(len(key), bool), np.arange(len(key))
    for taken in range(1, MOST_SPANS + 1):
        best = left[np.searchsorted(key[left], key[left])]
        chosen[best] = True
        clear = (first[left] > last[best]) | (last[left] < first[best])
        left = left[clear & (limits[key[left]] > taken)]
    return chosen
