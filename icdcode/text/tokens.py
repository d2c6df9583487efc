"""Runs a token rule over many notes at once, keeping offsets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icdcode.text import rules
from icdcode.text.rules import TokenRule


@dataclass(frozen=True)
class Tokens:
    """The tokens of some notes, end to end."""

    words: np.ndarray  # Index into the tokeniser's `words`.
    breaks: np.ndarray  # What ends with this token: 0 nothing, 1 a clause, 2 a sentence.
    starts: np.ndarray  # Offsets into the token's own note.
    ends: np.ndarray
    lengths: np.ndarray  # Tokens in each note.


class Tokeniser(dict[str, int]):
    """Numbers words as it first meets them, from 1. Each distinct spelling is cleaned only once."""

    def __init__(self, rule: TokenRule) -> None:
        self.rule = rule
        self.words = [""]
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
        spellings = str(folded.data, "utf-32-le").split()
        words = np.fromiter(map(self.__getitem__, spellings), np.int32, len(spellings))

        inside = folded != rules.SPACE
        edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
        kept = np.flatnonzero(words)
        starts, ends = edges[2 * kept], edges[2 * kept + 1]
        origins = np.cumsum([1, *(len(text) + 1 for text in texts)])
        bounds = np.searchsorted(starts, origins)
        lengths = np.diff(bounds)
        breaks = self._breaks(points, starts)
        breaks[bounds[1:][lengths > 0] - 1] = 2
        shift = np.repeat(origins[:-1], lengths)
        return Tokens(words[kept], breaks, starts - shift, ends - shift, lengths)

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


def trim(rule: TokenRule, text: str, start: int, end: int) -> tuple[int, int]:
    """Leaves deleted punctuation at either edge out of a span of tokens."""

    def deleted(character: str) -> bool:
        return rule.fold.take(ord(character), mode="clip") == rules.PUNCTUATION

    while not text[start].isalnum() and deleted(text[start]):
        start += 1
    while not text[end - 1].isalnum() and deleted(text[end - 1]):
        end -= 1
    return start, end
