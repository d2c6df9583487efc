"""The codes that a coder may choose beside one model: all those of its systems, at its level."""

import re
import threading
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from typing_extensions import TypedDict

from icdcode.codes.catalogue import billable, catalogue, describe, standing
from icdcode.codes.history import history
from icdcode.codes.label import CM, OTHER, SYSTEMS, Label, category, parse
from icdcode.text.notes import Admission, Note
from icdcode.web.search import words
from icdcode.web.search.index import Index
from icdcode.web.search.names import Name, other_names

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

_A_NUMBER = re.compile(r"[A-Za-z]?[0-9]\w+\.\w*|[A-Za-z]?[0-9]{3}\w*")  # Unlike B12 or T2DM.
_NOT_SPELLED_OUT = 0.93  # What a reading keeps of its score for each abbreviation left as typed.
_LATER_READING = 0.01  # What it loses for each likelier reading before it.
_SURE = 0.9  # From this score a name is all but the query itself, and the model is not asked.
_CODED = 0.75  # The least score of a code that the model gives for all the words of the query,
_AGREED = 0.15  # and what such a code gains besides.

_HISTORY = re.compile(r"\s*(personal |past |(?P<family>family ))?history (of )?", re.IGNORECASE)
_PAST_CONDITIONS = 2  # Readings of the condition whose history codes are offered.
_BY_HISTORY = 0.97  # A history code's own name comes before one that is found through a condition.


class Found(TypedDict):
    code: str
    system: str
    description: str
    billable: bool | None
    in_model: bool


class CodeSearch:
    def __init__(self, coder: "Coder") -> None:
        self._coder = coder
        self._run = run = coder.run
        self._known = dict(zip(run.labels, run.descriptions, strict=True))
        self._index: Index | None = None
        self._building = threading.Lock()

    def search(self, query: str, limit: int) -> list[Found]:
        """Codes that begin with the query, and then those whose names fit it, likeliest first."""
        if not re.search(r"[^\W_]", query):
            return []
        labels = self._by_number(query.strip(), limit)
        if not _A_NUMBER.fullmatch(query.strip()) or OTHER in self._run.systems:
            labels += self._by_words(query, limit)
        return [self.found(label) for label in list(dict.fromkeys(labels))[:limit]]

    def look_up(self, text: str, system: str | None) -> Found:
        """The likeliest reading of a typed code. One that no system can read is kept as typed."""
        systems = [system] if system in SYSTEMS else self._run.systems
        readings = filter(None, (parse(text, system) for system in systems))
        ranked = sorted(readings, key=lambda label: (label not in self._known, not describe(label)))
        if ranked:
            return self.found(ranked[0])
        return Found(code=text, system=systems[0], description="", billable=False, in_model=False)

    def found(self, label: Label) -> Found:
        return Found(
            code=label.code,
            system=label.system,
            description=self.describe(label),
            billable=billable(label),
            in_model=label in self._known,
        )

    def describe(self, label: Label) -> str:
        return self._known.get(label) or describe(label)

    def exists(self, label: Label) -> bool:
        """Whether it is, or heads, a code of one of the model's systems."""
        if label.system == OTHER or label.system not in self._run.systems:
            return label in self._known
        return parse(label.code, label.system) == label and standing(label) != "unknown"

    def index(self) -> Index:
        """Takes a few seconds the first time."""
        with self._building:
            self._index = self._index or self._build()
            return self._index

    def _build(self) -> Index:
        run = self._run
        titles: dict[Label, str] = {}
        names: list[Name] = []
        for system in run.systems:
            titles |= {Label(system, code): title for code, title in catalogue(system).items()}
            names += other_names(system)
        if run.level == "category":
            names += (Name(title, label) for label, title in titles.items())
            names = [name._replace(label=category(name.label)) for name in names]
            titles = {label: describe(label) for label in set(map(category, titles))}
        # The model's own labels may have other descriptions, or be opaque, retired or incomplete.
        trained = run.labels[: run.trained]
        for label in trained:
            if label not in titles and self.exists(label):
                titles[label] = self.describe(label)
        names += (Name(text, x) for x, text in self._known.items() if titles.get(x, text) != text)
        names += (Name(label.code, label) for label in titles if label.system == OTHER)
        return Index(titles, names, trained)

    def _by_number(self, typed: str, limit: int) -> list[Label]:
        index, found = self.index(), []
        for system in self._run.systems:
            begun = parse(typed.rstrip("."), system)
            if not begun and re.fullmatch(r"[A-Za-z]?[0-9]{1,2}", typed):
                begun = Label(system, typed.upper())
            if begun:
                start, end = index.below(begun)
                exact = [begun] if index.labels[start : start + 1] == [begun] else []
                found += exact + index.usual_first(start, end, limit)
        bare = typed.upper().replace(".", "")
        return sorted(found, key=lambda label: label.code.replace(".", "") != bare)

    def _by_words(self, query: str, limit: int) -> list[Label]:
        scores: dict[Label, float] = {}
        for rank, (text, left) in enumerate(words.readings(query)):
            for label, score in (*self._named(text, limit), *self._past(text)):
                worth = score * _NOT_SPELLED_OUT**left - _LATER_READING * rank
                scores[label] = max(scores.get(label, 0), worth)
        if max(scores.values(), default=0) < _SURE and not self.index().is_half_typed(query):
            for label, share in self._coded(query):
                scores[label] = max(scores.get(label, 0), _CODED * share) + _AGREED * share
        return sorted(scores, key=lambda label: -scores[label])

    def _named(self, text: str, limit: int) -> Iterable[tuple[Label, float]]:
        return self.index().scores(text, limit).items()

    def _past(self, text: str) -> Iterator[tuple[Label, float]]:
        """For "history of" a condition, its history code; a chronic one stays as it is."""
        if not (said := _HISTORY.match(text)):
            return
        for label, score in self._named(text[said.end() :], _PAST_CONDITIONS):
            if label.system == CM:
                codes = history(label.code)
                code = codes.family if said["family"] else codes.personal or label.code
                for past in self.index().usual_first(
                    *self.index().below(Label(CM, code or "-")), 1
                ):
                    yield past, score * _BY_HISTORY

    def _coded(self, query: str) -> Iterator[tuple[Label, float]]:
        """The model's own codes for the query, each with the share of it that is its evidence."""
        (prediction,) = self._coder.predict([Admission("", (Note("", query),))], 0)
        for code in prediction["codes"]:
            label = Label(code["system"], code["code"])
            if code["assigned"] and code["billable"] is not False:
                share = sum(span["end"] - span["start"] for span in code["evidence"]) / len(query)
                if share:
                    yield label, min(share, 1)
