"""Finds codes by their number or by words of their description."""

import functools
import heapq
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from typing_extensions import TypedDict

from icdcode.codes.catalogue import catalogue, describe, synonyms
from icdcode.codes.label import OTHER, SYSTEMS, Label, category, parse

_WORD = re.compile(r"\w+")


class Found(TypedDict):
    code: str
    system: str
    description: str
    in_model: bool


class _Entry(NamedTuple):
    label: Label
    number: str  # The code, folded and without its dot.
    title: str  # The description, folded.
    words: str  # The code, the description and its synonyms, folded.


class CodeSearch:
    """Searches a model's labels and the catalogues of their systems, at the model's level."""

    def __init__(self, known: Mapping[Label, str], level: str) -> None:
        self.known = known
        self.level = level
        self.systems = list(dict.fromkeys(label.system for label in known))

    def search(self, query: str, limit: int) -> list[Found]:
        """Codes that start with the query, or in which each of its words starts a word."""
        folded = _fold(query)
        words = [f" {word}" for word in dict.fromkeys(folded.split())]
        if not words:
            return []
        number = folded.replace(" ", "")
        matches = self._entries
        for word in words:
            matches = [e for e in matches if word in e.words or e.number.startswith(number)]

        def rank(entry: _Entry) -> tuple[int, bool, int, int]:
            by_number = (entry.number == number) + entry.number.startswith(number)
            in_title = sum(word in entry.title for word in words)
            length = len(entry.number if by_number else entry.title.replace(" unspecified", ""))
            return -by_number, entry.label not in self.known, -in_title, length

        labels = [entry.label for entry in heapq.nsmallest(limit, matches, key=rank)]
        if not labels and (OTHER in self.systems or re.search("[0-9]", query)):
            # A code may be newer than the catalogue, and opaque labels have none.
            labels = list(filter(None, (parse(query.strip(), system) for system in self.systems)))
        return list(map(self.found, labels))

    def look_up(self, text: str, system: str | None) -> Found:
        """The likeliest reading of a typed code. One that no system can read is kept as typed."""
        systems = [system] if system in SYSTEMS else self.systems
        readings = filter(None, (parse(text, system) for system in systems))
        ranked = sorted(readings, key=lambda label: (label not in self.known, not describe(label)))
        if ranked:
            return self.found(ranked[0])
        return Found(code=text, system=systems[0], description="", in_model=False)

    def found(self, label: Label) -> Found:
        description = self.known.get(label) or describe(label)
        return Found(
            code=label.code,
            system=label.system,
            description=description,
            in_model=label in self.known,
        )

    @functools.cached_property
    def _entries(self) -> list[_Entry]:
        labels = dict.fromkeys(self.known)
        for system in self.systems:
            listed = (Label(system, code) for code in catalogue(system))
            labels |= dict.fromkeys(map(category, listed) if self.level == "category" else listed)
        entries = []
        for label in labels:
            code, title = _fold(label.code), _fold(self.found(label)["description"])
            words = code + title + _fold(" ".join(synonyms(label)))
            entries.append(_Entry(label, code.replace(" ", ""), title, words))
        return entries


def _fold(text: str) -> str:
    """Lower-case words without accents, each after one space."""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return " " + " ".join(_WORD.findall(text.casefold()))
