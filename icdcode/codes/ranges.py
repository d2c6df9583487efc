"""Sets of codes as the classification writes them: "I50.-", "N18.1-N18.4", "E08-E13 with .42"."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

_CODE = r"[A-Z][0-9][0-9A-Z](?:\.[0-9A-Z]+)?"
_RANGE = re.compile(rf"\b({_CODE})(?:\.?-?\s?-\s?({_CODE}))?")
_ENDING = re.compile(r"(?<!\w)(\.[0-9A-Z]+)(?:-+(\.[0-9A-Z]+))?")
_BRACKETS = re.compile(r"\(([^()]*)\)")
_LAST = "~"  # Sorts after every character of a code.


@dataclass(frozen=True)
class Ranges:
    """Each range is its first and last prefix, and holds every code that begins with them."""

    bounds: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(cls, text: str) -> Self:
        """From prefixes and ranges with spaces between: "I10 N18.1-N18.4"."""
        pairs = (item.partition("-") for item in text.split())
        return cls(tuple((first, (last or first) + _LAST) for first, _, last in pairs))

    @classmethod
    def cited(cls, notes: Iterable[str]) -> Self:
        """The codes that instructional notes cite in brackets.

        A citation that is narrowed in words ("with 7th character B") is left out, since taken
        whole it would cover codes that the note does not mean.
        """
        bounds = []
        for citation in (found for note in notes for found in _BRACKETS.findall(note)):
            codes, narrowed, endings = citation.partition("with")
            for first, last in _RANGE.findall(codes):
                if not narrowed:
                    bounds.append((first, (last or first) + _LAST))
                    continue
                bounds += [
                    (category + low, category + (high or low) + _LAST)
                    for category in _categories(first, last or first)
                    for low, high in _ENDING.findall(endings)
                ]
        return cls(tuple(dict.fromkeys(bounds)))

    def __bool__(self) -> bool:
        return bool(self.bounds)

    def __contains__(self, code: str) -> bool:
        return any(first <= code <= last for first, last in self.bounds)

    def among(self, ordered: Sequence[str]) -> list[str]:
        """Those of some sorted codes that lie in the ranges."""
        found: list[str] = []
        for first, last in self.bounds:
            start = bisect_left(ordered, first)
            if start < len(ordered) and ordered[start] <= last:
                found += ordered[start : bisect_right(ordered, last)]
        return found

    def without(self, code: str) -> "Ranges":
        """Drops every range that holds the code."""
        return Ranges(tuple(pair for pair in self.bounds if not pair[0] <= code <= pair[1]))


def _categories(first: str, last: str) -> list[str]:
    if not (first[1:3] + last[1:3]).isdigit():
        return [first[:3]]
    return [f"{first[0]}{number:02}" for number in range(int(first[1:3]), int(last[1:3]) + 1)]
