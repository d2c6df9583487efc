"""Runs a token rule over many notes at once, keeping offsets."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icdcode.text import rules
from icdcode.text.rules import TokenRule

_BASE = 0x9E3779B97F4A7C15  # Odd, so that it has an inverse modulo 2⁶⁴.
_SLOT_BITS = 20


@dataclass(frozen=True)
class Tokens:
    """The tokens of some notes, end to end."""

    words: np.ndarray  # Index into the tokeniser's `words`.
    marks: np.ndarray  # What ends with this token: 0 nothing, 1 a clause, 2 a sentence.
    starts: np.ndarray  # Offsets into the token's own note, without punctuation at either edge.
    ends: np.ndarray
    lengths: np.ndarray  # Tokens in each note.


class Tokeniser(dict[str, int]):
    """Numbers words as it first meets them, from 1. Each distinct spelling is cleaned only once."""

    def __init__(self, rule: TokenRule) -> None:
        self.rule = rule
        self.words = [""]
        self._cache = np.zeros((1 << _SLOT_BITS, 2), np.uint64)  # A hash and its word's number.
        self._ignore = re.compile(rule.ignore)
        self._deleted = re.compile(rules.DELETED)
        self._drop = re.compile(rule.drop)

    def __missing__(self, spelling: str) -> int:
        word = self._deleted.sub("", spelling)
        if self._drop.search(word):
            number = 0
        elif word != spelling:
            number = self[word]
        else:
            number = len(self.words)
            self.words.append(word)
        self[spelling] = number
        return number

    def split(self, texts: Sequence[str]) -> Tokens:
        texts = [self._ignore.sub(lambda match: " " * len(match[0]), text) for text in texts]
        joined = " ".join(["", *texts, ""]).encode("utf-32-le", "surrogatepass")
        points = np.frombuffer(joined, np.uint32).astype(np.intp)
        folded = self.rule.fold.take(points, mode="clip")
        edges = _edges(folded != rules.SPACE)
        words = self._numbers(folded, edges[::2], edges[1::2])
        kept = np.flatnonzero(words)
        starts, ends = edges[2 * kept], edges[2 * kept + 1]
        origins = np.cumsum([1, *(len(text) + 1 for text in texts)])
        bounds = np.searchsorted(starts, origins)
        lengths = np.diff(bounds)
        breaks = self._breaks(points, starts)
        breaks[bounds[1:][lengths > 0] - 1] = 2
        _trim(folded, starts, ends)
        shift = np.repeat(origins[:-1], lengths)
        return Tokens(words[kept], breaks, starts - shift, ends - shift, lengths)

    def _numbers(self, folded: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Looks spellings up by a 64-bit polynomial hash, and makes strings only of the misses."""
        powers, inverses = _powers(len(folded).bit_length())
        sums = np.cumsum(folded * powers[: len(folded)])
        hashes = (sums[ends - 1] - sums[starts - 1]) * inverses[starts] * _BASE
        slots = (hashes >> (64 - _SLOT_BITS)).astype(np.intp)
        cached = self._cache.take(slots, axis=0)
        words = cached[:, 1].astype(np.int32)
        if len(missed := np.flatnonzero(cached[:, 0] != hashes)):
            text = str(folded.data, "utf-32-le")
            spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
            words[missed] = [self[text[start:end]] for start, end in spans]
            self._cache[slots[missed]] = np.stack(
                [hashes[missed], words[missed].astype(np.uint64)], 1
            )
        return words

    def _breaks(self, points: np.ndarray, starts: np.ndarray) -> np.ndarray:
        kinds = self.rule.pause.take(points, mode="clip")
        at = np.flatnonzero(kinds > rules.BLANK)
        after = kinds[at + 1]
        at = at[(kinds[at] != rules.STOP) | (after == rules.BLANK) | (after == rules.LINE)]
        weights = rules.PAUSE_WEIGHTS
        token = np.searchsorted(starts, at, "right")
        total = np.bincount(token, weights[kinds[at]], len(starts) + 1)[1:].astype(np.int32)
        clause = (total & (weights[rules.LINE] - 1)) > 0
        return np.where(total >= weights[rules.STOP], 2, clause).astype(np.int32)


@functools.cache
def _powers(bits: int) -> list[np.ndarray]:
    return [np.cumprod(np.full(1 << bits, x, np.uint64)) for x in (_BASE, pow(_BASE, -1, 2**64))]


def _trim(folded: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Moves each token's edges past any punctuation that stands there."""
    marks = folded == rules.PUNCTUATION
    edges = _edges(marks)
    opening, closing = np.flatnonzero(marks[starts]), np.flatnonzero(marks[ends - 1])
    starts[opening] = edges[np.searchsorted(edges, starts[opening], "right")]
    ends[closing] = edges[np.searchsorted(edges, ends[closing]) - 1]


def _edges(inside: np.ndarray) -> np.ndarray:
    """Where runs start and stop, by turns."""
    return np.flatnonzero(inside[1:] != inside[:-1]) + 1
