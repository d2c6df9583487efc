"""Runs a token rule over many notes at once, keeping offsets."""

import functools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from icdcode.text import characters, names
from icdcode.text.rules import MARGIN, SHORT_GAP, TokenRule

_BASE = 0x9E3779B97F4A7C15  # Odd, so that it has an inverse modulo 2⁶⁴.
_WORD_SLOT_BITS, _GAP_SLOT_BITS = 20, 14
_REMEMBERED_GAPS = 4096


@dataclass(frozen=True)
class Tokens:
    """The tokens of some notes, end to end."""

    words: np.ndarray  # Index into the tokeniser's `words`.
    marks: np.ndarray  # The bits of `names`: case, length, and the punctuation on either side.
    starts: np.ndarray  # Offsets into the token's own note, without punctuation at either edge.
    ends: np.ndarray
    lengths: np.ndarray  # Tokens in each note.


class _Memo:
    """Remembers a function of strings by a 64-bit polynomial hash, to make few strings."""

    def __init__(self, slot_bits: int) -> None:
        self._shift = 64 - slot_bits
        self._slots = np.zeros((1 << slot_bits, 2), np.uint64)  # A hash and its value.

    def look_up(
        self,
        function: Callable[[str], int],
        points: np.ndarray,
        sums: np.ndarray,
        starts: np.ndarray,
        ends: np.ndarray,
    ) -> np.ndarray:
        """The function of each slice of `points`. `sums` comes from `_running_hash`."""
        hashes = (sums[ends] - sums[starts]) * _powers(len(points).bit_length())[1][starts] * _BASE
        slots = (hashes >> self._shift).astype(np.intp)
        cached = self._slots.take(slots, axis=0)
        values = cached[:, 1].astype(np.int32)
        if len(missed := np.flatnonzero(cached[:, 0] != hashes)):
            text = str(points.data, "utf-32-le", "surrogatepass")
            spans = zip(starts[missed].tolist(), ends[missed].tolist(), strict=True)
            values[missed] = [function(text[start:end]) for start, end in spans]
            self._slots[slots[missed]] = np.stack(
                [hashes[missed], values[missed].astype(np.uint64)], 1
            )
        return values


class Tokeniser(dict[str, int]):
    """Numbers words as it first meets them, from 1. Each distinct spelling is cleaned only once."""

    def __init__(self, rule: TokenRule) -> None:
        self.rule = rule
        self.words = [""]
        self._numbers: dict[str, int] = {}
        self._known_words, self._known_gaps = _Memo(_WORD_SLOT_BITS), _Memo(_GAP_SLOT_BITS)
        self._ignore = re.compile(rule.ignore)
        self._rewrites, self._compounds, self._squeezes = (
            [(re.compile(pattern, re.ASCII), new or "") for pattern, new in listed]
            for listed in (rule.rewrites, rule.compounds, rule.squeezes)
        )
        deleted = dict.fromkeys([characters.PUNCTUATION, characters.MARK], "")
        self._respelt = deleted | {ord(letter): letters for letter, letters in rule.ligatures}
        self._drop = re.compile(rule.drop)
        gaps = [(re.compile(pattern, re.DOTALL), bits) for pattern, bits in rule.gaps]
        self._marks_of_squeezed = functools.lru_cache(_REMEMBERED_GAPS)(
            lambda gap: sum(bits for pattern, bits in gaps if pattern.fullmatch(gap))
        )

    def __missing__(self, spelling: str) -> int:
        """The word's number; 0 to drop it; or for a compound, minus its first part's length."""
        first_part = _substitute(spelling, self._compounds)
        word = spelling.translate(self._respelt)
        if first_part != spelling:
            number = -len(first_part)
        elif self._drop.search(word):
            number = 0
        else:
            number = self._numbers.setdefault(word, len(self.words))
            if number == len(self.words):
                self.words.append(word)
        self[spelling] = number
        return number

    def split(self, texts: Sequence[str]) -> Tokens:
        texts = [self._ignore.sub(lambda match: " " * len(match[0]), text) for text in texts]
        joined = _substitute(MARGIN + (2 * MARGIN).join(texts) + MARGIN, self._rewrites)
        raw = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        points = raw.astype(np.intp)
        folded = self.rule.fold.take(points, mode="clip")
        shapes = self.rule.shape.take(points, mode="clip")
        starts, ends = _cut(folded != characters.SPACE, shapes)
        sums = _running_hash(raw)
        words = self._known_words.look_up(self.__getitem__, folded, sums, starts, ends)
        while len(compounds := np.flatnonzero(words < 0)):
            cuts = starts[compounds] - words[compounds]
            starts, ends = np.insert(starts, compounds + 1, cuts), np.insert(ends, compounds, cuts)
            words = self._known_words.look_up(self.__getitem__, folded, sums, starts, ends)
        kept = np.flatnonzero(words)
        starts, ends = starts[kept], ends[kept]
        origins = np.cumsum([0, *(len(text) + 2 * len(MARGIN) for text in texts)])
        bounds = np.searchsorted(starts, origins)
        lengths = np.diff(bounds)
        marks = self._breaks(points, starts)
        marks[bounds[1:][lengths > 0] - 1] = 2
        if self.rule.gaps and len(starts):
            # A note has a gap before each token, and one at its end.
            firsts = np.insert(ends, bounds[:-1], origins[:-1])
            gaps = self._gap_marks(raw, sums, firsts, np.insert(starts, bounds[1:], origins[1:]))
            before = np.arange(len(starts)) + np.repeat(np.arange(len(texts)), lengths)
            marks |= (gaps[before] & names.BEFORE_BITS) | (gaps[before + 1] & ~names.BEFORE_BITS)
            marks |= _shape_marks(shapes, starts, ends)
        _trim(folded, starts, ends)
        shift = np.repeat(origins[:-1] + len(MARGIN), lengths)
        return Tokens(words[kept], marks, starts - shift, ends - shift, lengths)

    def _breaks(self, points: np.ndarray, starts: np.ndarray) -> np.ndarray:
        kinds = self.rule.pause.take(points, mode="clip")
        at = np.flatnonzero(kinds[:-1] > characters.BLANK)
        spaced = (kinds[at + 1] == characters.BLANK) | (kinds[at + 1] == characters.LINE)
        at = at[(kinds[at] != characters.STOP) | spaced]
        weights = characters.PAUSE_WEIGHTS
        token = np.searchsorted(starts, at, "right")
        total = np.bincount(token, weights[kinds[at]], len(starts) + 1)[1:].astype(np.int32)
        clause = (total & (weights[characters.LINE] - 1)) > 0
        return np.where(total >= weights[characters.STOP], 2, clause).astype(np.int32)

    def _marks_of_gap(self, gap: str) -> int:
        return self._marks_of_squeezed(
            _substitute(gap, self._squeezes) if len(gap) > SHORT_GAP else gap
        )

    def _gap_marks(
        self, raw: np.ndarray, sums: np.ndarray, firsts: np.ndarray, lasts: np.ndarray
    ) -> np.ndarray:
        """Most gaps are one space, which means nothing, so only the others are looked up."""
        at = np.flatnonzero(lasts - firsts > (raw[firsts] == characters.SPACE))
        marks = np.zeros(len(firsts), np.int32)
        marks[at] = self._known_gaps.look_up(self._marks_of_gap, raw, sums, firsts[at], lasts[at])
        return marks


def _substitute(text: str, substitutions: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in substitutions:
        text = pattern.sub(replacement, text)
    return text


def _cut(inside: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where tokens start and end: at spaces, and within scripts that have none."""
    scripts = shapes & characters.SCRIPT_BITS
    if not scripts.any():
        edges = _edges(inside)
        return edges[::2], edges[1::2]
    cuts = (inside[1:] != inside[:-1]) | (scripts[1:] != scripts[:-1])
    cuts |= (shapes[1:] & characters.ALONE) > 0
    return np.flatnonzero(cuts & inside[1:]) + 1, np.flatnonzero(cuts & inside[:-1]) + 1


def _shape_marks(shapes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    held = np.bitwise_or.reduceat(shapes, starts)
    upper = (held & (names.CAPITAL | names.LOWER_CASE)) == names.CAPITAL
    marks = (held & (names.LOWER_CASE | names.DIGIT)) | (shapes[starts] & names.CAPITAL)
    length = np.minimum(ends - starts, names.LONGEST).astype(np.int32)
    return (length << names.LENGTH_SHIFT) | marks | (upper * np.int32(names.UPPER_CASE))


def _running_hash(points: np.ndarray) -> np.ndarray:
    """The polynomial's sum over the characters before each place."""
    sums = np.zeros(len(points) + 1, np.uint64)
    np.cumsum((points + 1) * _powers(len(points).bit_length())[0][: len(points)], out=sums[1:])
    return sums


@functools.cache
def _powers(bits: int) -> list[np.ndarray]:
    return [np.cumprod(np.full(1 << bits, x, np.uint64)) for x in (_BASE, pow(_BASE, -1, 2**64))]


def _trim(folded: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Moves each token's edges past any punctuation that stands there."""
    marks = folded == characters.PUNCTUATION
    edges = _edges(marks)
    opening, closing = np.flatnonzero(marks[starts]), np.flatnonzero(marks[ends - 1])
    starts[opening] = edges[np.searchsorted(edges, starts[opening], "right")]
    ends[closing] = edges[np.searchsorted(edges, ends[closing]) - 1]


def _edges(inside: np.ndarray) -> np.ndarray:
    """Where runs start and stop, by turns."""
    return np.flatnonzero(inside[1:] != inside[:-1]) + 1
