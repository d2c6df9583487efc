"""What the checks know of an example. It is all numbers and names, so records need no text."""

from collections.abc import Mapping
from typing import NamedTuple

from icdcode.codes.label import Label

# The checks may draw on codes below the threshold: down to this share of it, and this many.
RESERVE, MOST_IN_RESERVE = 0.3, 20
# A mention with less than this share of the weight of its code's best cannot carry the code alone.
STRONG = 0.3
# Only a note about a hospital stay has one of these sections.
INPATIENT_SECTIONS = frozenset(
    {"hospital_course", "admission_diagnoses", "principal_diagnosis", "discharge_summary"}
)
# Where a clinician states the diagnoses.
CONCLUSIONS = frozenset({"principal_diagnosis", "diagnoses", "assessment", "plan"})


class Mention(NamedTuple):
    """A span of evidence. `first` and `last` count tokens on through all notes."""

    first: int
    last: int
    status: str
    section: str | None
    weight: float = 1.0  # Its share of the code's evidence.

    def overlaps(self, other: "Mention") -> bool:
        return self.first <= other.last and other.first <= self.last


class Candidate(NamedTuple):
    probability: float
    mentions: tuple[Mention, ...] = ()  # Best first.


class Case(NamedTuple):
    """An example's likeliest codes, best first, and the sections that its notes have."""

    candidates: Mapping[Label, Candidate]
    sections: frozenset[str | None] = frozenset()


class Change(NamedTuple):
    """Why a check withheld or added a code."""

    check: str
    reason: str
    mentions: tuple[Mention, ...] = ()  # The evidence of an added code.


class Outcome(NamedTuple):
    assigned: list[Label]
    withheld: dict[Label, Change]  # Codes that reach the threshold and are not assigned.
    added: dict[Label, Change]  # Codes that are assigned and do not reach it.
    principal: Label | None
