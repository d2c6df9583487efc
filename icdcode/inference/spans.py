"""From a model's candidate evidence to the spans that a user sees."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdcode.inference.results import Span
from icdcode.layers.pooling import LOWEST
from icdcode.models.contract import Candidates
from icdcode.text.notes import Note
from icdcode.text.tokens import Tokens

_WEAKEST = math.log(0.15)  # Beside the best span of the same code.
MOST_SPANS, MOST_SPANS_UNASSIGNED = 10, 1
_MOST_TRIED = 30  # Overlapping candidates are skipped, so more are tried than shown.


class Found(NamedTuple):
    """Candidates in characters, as parallel arrays."""

    note: np.ndarray
    label: np.ndarray
    start: np.ndarray
    end: np.ndarray
    score: np.ndarray


def locate(candidates: Candidates, positions: np.ndarray, tokens: Tokens) -> Found:
    """Maps places in the stream to offsets, cutting a span short at the end of its note."""
    before = np.bincount(positions + 1, minlength=1).cumsum()  # Tokens before each place.
    first = before.take(candidates.first, mode="clip")
    last = before.take(candidates.last + 1, mode="clip") - 1
    real = np.flatnonzero((first <= last) & (candidates.score > LOWEST / 2))
    ends = np.cumsum(tokens.lengths)
    note = np.searchsorted(ends, first[real], "right")
    start, end = tokens.starts[first[real]], tokens.ends[np.minimum(last[real], ends[note] - 1)]
    return Found(note, candidates.label[real], start, end, candidates.score[real])


def best_spans(
    found: Found, key: np.ndarray, limits: np.ndarray, notes: Sequence[Note]
) -> list[list[Span]]:
    """For each listed code, its strongest spans that do not overlap, best first.

    `key` is the code of each candidate, as an index into `limits`, or -1 to leave it out.
    """
    best = np.full(len(limits) + 1, -np.inf, found.score.dtype)
    np.maximum.at(best, key, found.score)
    relative = found.score - best[key]
    weakest = np.append(np.where(limits > 1, _WEAKEST, 0), np.inf)
    kept = np.flatnonzero(relative >= weakest[key])
    kept = kept[np.lexsort((found.start[kept], found.note[kept], -relative[kept], key[kept]))]
    kept = kept[np.arange(len(kept)) - np.searchsorted(key[kept], key[kept]) < _MOST_TRIED]
    kept = kept[
        _without_overlaps(key[kept], found.note[kept], found.start[kept], found.end[kept], limits)
    ]

    key, weights = key[kept], np.exp(relative[kept], dtype=np.float64)
    weights = (weights / np.bincount(key, weights)[key]).round(4)
    ids, texts = [note.id for note in notes], [note.text for note in notes]
    columns = (found.note[kept], found.start[kept], found.end[kept], weights)
    shown: list[Span] = [
        {"note": ids[i], "start": start, "end": end, "text": texts[i][start:end], "weight": weight}
        for i, start, end, weight in zip(*(column.tolist() for column in columns), strict=True)
    ]
    bounds = np.searchsorted(key, np.arange(len(limits) + 1)).tolist()
    return [shown[start:stop] for start, stop in itertools.pairwise(bounds)]


def _without_overlaps(
    key: np.ndarray, note: np.ndarray, start: np.ndarray, end: np.ndarray, limits: np.ndarray
) -> np.ndarray:
    """Marks the spans to show. In each round, a code takes its first, and loses all it overlaps."""
    chosen, left = np.zeros(len(key), bool), np.arange(len(key))
    for taken in range(1, MOST_SPANS + 1):
        first = left[np.searchsorted(key[left], key[left])]
        chosen[first] = True
        clear = (
            (note[left] != note[first]) | (start[left] >= end[first]) | (end[left] <= start[first])
        )
        left = left[clear & (limits[key[left]] > taken)]
    return chosen
