"""A stored admission: its notes, the model's advice, and what coders have decided.

A code is named by its key, such as "icd10_diagnosis I10". Offsets count code points.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from typing_extensions import TypedDict  # pydantic refuses typing's own before Python 3.12.

from icdcode.codes.label import Label
from icdcode.text.notes import Admission, Note


class StoredNote(TypedDict):
    id: str
    text: str
    time: str | None


class Words(TypedDict):
    """Characters `[start:end]` of the note with this id."""

    note: str
    start: int
    end: int


class Decision(TypedDict):
    """Evidence outlasts a change of verdict. It is `lost` once an edit has removed some of it."""

    verdict: Literal["accepted", "rejected", "undecided"]
    evidence: list[Words]
    lost: bool


class Stamp(TypedDict):
    """Who decided, when, beside which model, and whether that model had assigned the code."""

    coder: str
    time: str
    model: str
    suggested: bool


class Review(TypedDict):
    """`order` is the coder's sequence. Once `done`, it lists exactly the accepted codes."""

    codes: dict[str, Decision]
    stamps: dict[str, Stamp]
    order: list[str]
    done: bool


class Advice(TypedDict):
    """A model's prediction by key, and the recorded codes for which it finds no support."""

    model: str
    codes: dict[str, Any]
    principal: str | None
    unsupported: dict[str, Any]  # Each with its `reason` and the `evidence` for that.
    certainty: float


@dataclass
class Case:
    number: int
    batch: int
    id: str
    patient: str | None
    notes: list[StoredNote]
    recorded: list[str]  # The codes that came with the notes.
    review: Review
    numbered: bool = False  # The id was made up, as from a row's number.
    advice: Advice | None = None
    edition: int = 0  # A fingerprint of the notes, without which offsets mean nothing.
    coder: str | None = None  # Who changed it last, and when.
    changed: str | None = None

    @property
    def admission(self) -> Admission:
        return Admission(self.id, tuple(Note(**note) for note in self.notes))

    def verdict(self, key: str) -> str:
        decision = self.review["codes"].get(key)
        return decision["verdict"] if decision else "undecided"

    def with_verdict(self, verdict: str) -> list[str]:
        return [key for key in self.review["codes"] if self.verdict(key) == verdict]

    def suggests(self, key: str) -> bool:
        return bool(self.advice and self.advice["codes"].get(key, {}).get("assigned"))

    def flags(self) -> dict[str, str]:
        """The codes that need a second look, each with its reason."""
        unsupported = self.advice["unsupported"] if self.advice else {}
        flags = {key: "unsupported" for key in unsupported if self.verdict(key) == "undecided"}
        for key in self.with_verdict("accepted"):
            if self.review["codes"][key]["lost"]:
                flags[key] = "lost"
            elif self.advice and self.review["stamps"][key]["suggested"] and not self.suggests(key):
                flags[key] = "withdrawn"
        return {} if self.review["done"] else flags

    def outcomes(self) -> Iterator[tuple[str, str]]:
        """Each suggestion that was accepted or rejected, and each code that a coder added."""
        for key, stamp in self.review["stamps"].items():
            if stamp["suggested"] and self.verdict(key) != "undecided":
                yield key, self.verdict(key)
            elif self.verdict(key) == "accepted":
                yield key, "added"


def key_of(label: Label) -> str:
    return f"{label.system} {label.code}"


def label_of(key: str) -> Label:
    system, _, code = key.partition(" ")
    return Label(system, code)


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
