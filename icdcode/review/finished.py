"""The admissions that coders have finished, for training and for export."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from icdcode.review import rows
from icdcode.review.case import Case, label_of
from icdcode.review.database import Database

_AT_ONCE = 20  # Admissions read in one transaction, during which coders wait.


def finished_cases(database: Database, batch: int | None = None) -> Iterator[Case]:
    """In the order in which they arrived."""
    with database.reading() as sql:
        listed = sql.execute(
            "SELECT number FROM admissions WHERE done AND batch = coalesce(?, batch)"
            " ORDER BY number",
            [batch],
        ).fetchall()
    for start in range(0, len(listed), _AT_ONCE):
        numbers = [number for (number,) in listed[start : start + _AT_ONCE]]
        with database.reading() as sql:
            # One may have been reopened or deleted since the list was made.
            still = sql.execute(
                f"SELECT number FROM admissions WHERE done AND number IN ({_marks(numbers)})",
                numbers,
            )
            cases = [rows.load(sql, number) for (number,) in still.fetchall()]
        yield from cases


def finished_notes(folder: Path) -> Iterator[dict[str, Any]]:
    """Each note of each finished admission in a reviews folder, in the shape of JSON Lines."""
    with closing(Database(folder)) as database:
        for case in finished_cases(database):
            for note in training_notes(case):
                if case.numbered:  # A row's number must not pass for another source's id.
                    note["id"] = None
                    note["admission"] = f"reviewed {case.id}" if len(case.notes) > 1 else None
                yield note


def training_notes(case: Case) -> Iterator[dict[str, Any]]:
    """Every note carries the admission's accepted codes, principal first, and its own evidence."""
    accepted = {key: label_of(key)._asdict() for key in case.review["order"]}
    for note in case.notes:
        yield {
            **note,
            "admission": case.id,
            "patient": case.patient,
            "codes": list(accepted.values()),
            "evidence": [
                {**code, "start": words["start"], "end": words["end"]}
                for key, code in accepted.items()
                for words in case.review["codes"][key]["evidence"]
                if words["note"] == note["id"]
            ],
        }


def _marks(values: list[int]) -> str:
    return ", ".join("?" * len(values))
