"""From a model's candidate evidence to the spans that a user sees."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdcode.layers.pooling import LOWEST
from icdcode.models.architecture import Candidates
from icdcode.notes import Note
from icdcode.results import Span
from icdcode.text.rules import TokenRule
from icdcode.text.tokens import Tokens, trim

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
    first = np.searchsorted(positions, candidates.first)
    last = np.searchsorted(positions, candidates.last, "right") - 1
    real = np.flatnonzero((first <= last) & (candidates.score > LOWEST / 2))
    ends = np.cumsum(tokens.lengths)
    note = np.searchsorted(ends, first[real], "right")
    start, end = tokens.starts[first[real]], tokens.ends[np.minimum(last[real], ends[note] - 1)]
    return Found(note, candidates.label[real], start, end, candidates.score[real])


def best_spans(
    found: Found, key: np.ndarray, limits: np.ndarray, notes: Sequence[Note], rule: TokenRule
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

    chosen: list[list[tuple[int, int, int, float]]] = [[] for _ in limits]
    most = limits.tolist()
    columns = (key, found.note, found.start, found.end, np.exp(relative))
    for code, note, start, end, weight in zip(*(c[kept].tolist() for c in columns), strict=True):
        spans = chosen[code]
        if len(spans) < most[code]:
            for other, other_start, other_end, _ in spans:
                if start < other_end and other_start < end and note == other:
                    break
            else:
                spans.append((note, start, end, weight))
    return [_shown(spans, notes, rule) for spans in chosen]


def _shown(
    spans: list[tuple[int, int, int, float]], notes: Sequence[Note], rule: TokenRule
) -> list[Span]:
    total = sum([span[3] for span in spans])
    shown: list[Span] = []
    for index, start, end, weight in spans:
        note = notes[index]
        start, end = trim(rule, note.text, start, end)
        text, weight = note.text[start:end], round(weight / total, 4)
        shown.append({"note": note.id, "start": start, "end": end, "text": text, "weight": weight})
    return shown
