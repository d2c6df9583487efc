"""Runs a token rule over many notes at once, keeping offsets."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from icdcode.text import characters, names
from icdcode.text.rules import MARGIN, SHORT_GAP, TokenRule
from icdcode.text.slices import Hashed, Memo, in_batches, runs, spans

_WORD_SLOT_BITS, _GAP_SLOT_BITS = 20, 14
_REMEMBERED_GAPS = 4096
_WORD_SHIFT = 32  # A spelling is remembered as its word's number, above the marks of its shape.


@dataclass(frozen=True)
class Tokens:
    """The tokens of some notes, end to end."""

    words: np.ndarray  # Index into the tokeniser's `words`.
    marks: np.ndarray  # The bits of `names`: case, length, and the punctuation on either side.
    starts: np.ndarray  # Offsets into the token's own note, without punctuation at either edge.
    ends: np.ndarray
    lengths: np.ndarray  # Tokens in each note.

    def grouped(self, counts: Iterable[int]) -> Iterator["Tokens"]:
        """The tokens of so many notes at a time."""
        notes = [0, *itertools.accumulate(counts)]
        bounds = [0, *itertools.accumulate(self.lengths.tolist())]
        for first, last in itertools.pairwise(notes):
            own = slice(bounds[first], bounds[last])
            parts = (self.words, self.marks, self.starts, self.ends)
            words, marks, starts, ends = (part[own] for part in parts)
            yield Tokens(words, marks, starts, ends, self.lengths[first:last])


class Tokeniser(dict[str, int]):
    """Numbers words as it first meets them, from 1. Each distinct spelling is cleaned only once."""

    def __init__(self, rule: TokenRule) -> None:
        self.rule = rule
        self.words = [""]
        self._numbers: dict[str, int] = {}
        self._known_words, self._known_gaps = Memo(_WORD_SLOT_BITS), Memo(_GAP_SLOT_BITS)
        self._ignore = re.compile(rule.ignore)
        self._rewrites, self._compounds, self._squeezes = (
            [(re.compile(pattern, re.ASCII), new or "") for pattern, new in listed]
            for listed in (rule.rewrites, rule.compounds, rule.squeezes)
        )
        self._any_compound = re.compile("|".join(p for p, _ in rule.compounds) or "^$", re.ASCII)
        deleted = dict.fromkeys([characters.PUNCTUATION, characters.MARK], "")
        self._respelt = deleted | {ord(letter): letters for letter, letters in rule.ligatures}
        self._drop = re.compile(rule.drop)
        gaps = [(re.compile(pattern, re.DOTALL), bits) for pattern, bits in rule.gaps]
        self._marks_of_squeezed = functools.lru_cache(_REMEMBERED_GAPS)(
            lambda gap: sum(bits for pattern, bits in gaps if pattern.fullmatch(gap))
        )

    def __missing__(self, spelling: str) -> int:
        """The word's number; 0 to drop it; or for a compound, minus its first part's length."""
        may_cut = self._any_compound.search(spelling)
        first_part = _substitute(spelling, self._compounds) if may_cut else spelling
        word = spelling.translate(self._respelt)
        if first_part != spelling:
            number = -len(first_part)
            # Its parts are numbered now, so that no number depends on how notes are batched.
            for part in (first_part, spelling[len(first_part) :]):
                self[part]
        elif self._drop.search(word):
            number = 0
        else:
            number = self._numbers.setdefault(word, len(self.words))
            if number == len(self.words):
                self.words.append(word)
        self[spelling] = number
        return number

    def split(self, texts: Sequence[str]) -> Tokens:
        batches = list(in_batches(texts, lambda text: [text]))
        if len(batches) <= 1:
            return self._split(texts)
        parts = (vars(self._split(batch)).values() for batch in batches)
        return Tokens(*map(np.concatenate, zip(*parts, strict=True)))

    def _split(self, texts: Sequence[str]) -> Tokens:
        texts = [self._ignore.sub(lambda match: " " * len(match[0]), text) for text in texts]
        joined = _substitute(MARGIN + (2 * MARGIN).join(texts) + MARGIN, self._rewrites)
        raw = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
        text, points = Hashed(raw), raw.astype(np.intp)
        folded = self.rule.fold.take(points, mode="clip")
        shapes = self.rule.shape.take(points, mode="clip")
        starts, ends = _cut(folded != characters.SPACE, shapes)

        def read(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
            spelt = str(folded.data, "utf-32-le")
            words = np.array([self[spelt[span]] for span in spans(starts, ends)], np.int64)
            marks = _shape_marks(shapes, starts, ends) if self.rule.gaps else 0
            return words << _WORD_SHIFT | marks

        known = self._known_words.look_up(read, text, starts, ends)
        while len(compounds := np.flatnonzero(known < 0)):
            cuts = starts[compounds] - (known[compounds] >> _WORD_SHIFT)
            starts, ends = np.insert(starts, compounds + 1, cuts), np.insert(ends, compounds, cuts)
            known = self._known_words.look_up(read, text, starts, ends)
        words, marks = (known >> _WORD_SHIFT).astype(np.int32), known.astype(np.int32)
        if not words.all():
            kept = np.flatnonzero(words)
            words, marks, starts, ends = words[kept], marks[kept], starts[kept], ends[kept]

        origins = np.cumsum([0, *(len(note) + 2 * len(MARGIN) for note in texts)])
        bounds = np.searchsorted(starts, origins)
        lengths = np.diff(bounds)
        breaks = self._breaks(points, starts)
        breaks[bounds[1:][lengths > 0] - 1] = 2
        marks |= breaks
        if self.rule.gaps:
            marks |= self._gap_marks(joined, text, starts, ends, origins, bounds)
        _trim(folded, starts, ends)
        shift = np.repeat(origins[:-1] + len(MARGIN), lengths)
        return Tokens(words, marks, starts - shift, ends - shift, lengths)

    def _breaks(self, points: np.ndarray, starts: np.ndarray) -> np.ndarray:
        kinds = self.rule.pause.take(points, mode="clip")
        at = np.flatnonzero(kinds[:-1] > characters.BLANK)
        spaced = (kinds[at + 1] == characters.BLANK) | (kinds[at + 1] == characters.LINE)
        at = at[(kinds[at] != characters.STOP) | spaced]
        weights = characters.PAUSE_WEIGHTS
        total = np.zeros(len(starts) + 1, np.int32)
        np.add.at(total, np.searchsorted(starts, at, "right"), weights.take(kinds[at]))
        clause = (total & (weights[characters.LINE] - 1)) > 0
        return np.maximum((total >= weights[characters.STOP]) * np.int32(2), clause)[1:]

    def _marks_of_gap(self, gap: str) -> int:
        return self._marks_of_squeezed(
            _substitute(gap, self._squeezes) if len(gap) > SHORT_GAP else gap
        )

    def _gap_marks(
        self,
        joined: str,
        text: Hashed,
        starts: np.ndarray,
        ends: np.ndarray,
        origins: np.ndarray,
        bounds: np.ndarray,
    ) -> np.ndarray:
        """Notes begin at the characters `origins`, and at the tokens `bounds`."""

        def read(firsts: np.ndarray, lasts: np.ndarray) -> list[int]:
            return [self._marks_of_gap(joined[span]) for span in spans(firsts, lasts)]

        notes = np.flatnonzero(np.diff(bounds))
        nexts = np.roll(starts, -1)  # Where the gap after each token ends.
        nexts[bounds[notes + 1] - 1] = origins[notes + 1]
        # Most gaps are one space, which means nothing, so only the others are looked up.
        at = np.flatnonzero(nexts - ends > (text.points[ends] == characters.SPACE))
        gaps = np.zeros(len(starts) + 1, np.int32)
        gaps[at + 1] = self._known_gaps.look_up(read, text, ends[at], nexts[at])
        after = gaps[1:] & ~names.BEFORE_BITS
        firsts = bounds[notes]
        gaps[firsts] = self._known_gaps.look_up(read, text, origins[notes], starts[firsts])
        return after | (gaps[:-1] & names.BEFORE_BITS)


def _substitute(text: str, substitutions: list[tuple[re.Pattern[str], str]]) -> str:
    for pattern, replacement in substitutions:
        text = pattern.sub(replacement, text)
    return text


def _cut(inside: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where tokens start and end: at spaces, and within scripts that have none."""
    scripts = shapes & characters.SCRIPT_BITS
    if not scripts.any():
        return runs(inside)
    cuts = (inside[1:] != inside[:-1]) | (scripts[1:] != scripts[:-1])
    cuts |= (shapes[1:] & characters.ALONE) > 0
    return np.flatnonzero(cuts & inside[1:]) + 1, np.flatnonzero(cuts & inside[:-1]) + 1


def _shape_marks(shapes: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    sizes = ends - starts
    firsts = np.cumsum(sizes) - sizes  # With these tokens' characters laid end to end.
    own = shapes[np.repeat(starts - firsts, sizes) + np.arange(sizes.sum())]
    held = np.bitwise_or.reduceat(own, firsts)
    upper = (held & (names.CAPITAL | names.LOWER_CASE)) == names.CAPITAL
    marks = (held & (names.LOWER_CASE | names.DIGIT)) | (shapes[starts] & names.CAPITAL)
    length = np.minimum(sizes, names.LONGEST).astype(np.int32)
    return (length << names.LENGTH_SHIFT) | marks | (upper * np.int32(names.UPPER_CASE))


def _trim(folded: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> None:
    """Moves each token's edges past any punctuation that stands there."""
    marks = folded == characters.PUNCTUATION
    if not marks.any():
        return
    firsts, lasts = runs(marks)
    opening, closing = np.flatnonzero(marks[starts]), np.flatnonzero(marks[ends - 1])
    starts[opening] = lasts[np.searchsorted(lasts, starts[opening], "right")]
    ends[closing] = firsts[np.searchsorted(firsts, ends[closing]) - 1]
