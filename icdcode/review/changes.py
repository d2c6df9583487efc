"""Saves a coder's change, unless it would overwrite something that the coder has not seen.

A change names some parts of a review, as the coder saw them (`before`) and as they are to be
(`after`). So changes to different codes never collide, a change that is sent twice counts once,
and undoing is the same change with its halves swapped.
"""

from collections import Counter
from typing import Any

import orjson
from typing_extensions import TypedDict

from icdcode.review import edits, rows
from icdcode.review.case import Case, Decision, Stamp, StoredNote, label_of, now
from icdcode.review.database import Database
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS


class Parts(TypedDict, total=False):
    codes: dict[str, Decision | None]
    order: list[str]
    done: bool
    notes: list[StoredNote]


class Change(TypedDict):
    before: Parts
    after: Parts


class Conflict(Exception):
    """Somebody changed the same part first. The message says who, and nothing was saved."""


def save(
    database: Database, number: int, change: Change, edition: int, coder: str
) -> tuple[Case, Change]:
    """The case as it now stands, and all that changed, evidence that an edit moved included."""
    after = change["after"]
    with database.writing() as sql:
        case = rows.load(sql, number)
        if _parts(case, after) == after:
            return case, change
        _refuse_conflicts(case, change, edition)
        if "notes" in after:
            moved = edits.moved(case.review["codes"], case.notes, after["notes"])
            codes = {key: new for key, new in moved.items() if new != case.review["codes"][key]}
            after = {**after, "codes": {**codes, **after.get("codes", {})}}
        whole = Change(before=_parts(case, after), after=after)
        outcomes, model = Counter(case.outcomes()), case.advice["model"] if case.advice else ""
        _apply(case, after, coder, model)
        if "notes" in after:
            rows.save_contents(sql, case)
            rows.save_advice(sql, case)
        rows.save_review(sql, case)
        rows.save_tally(sql, case, outcomes)
        sql.execute(
            "INSERT INTO history VALUES (?, ?, ?, ?, ?)",
            [number, case.changed, coder, model, orjson.dumps(whole)],
        )
    return case, whole


def history(database: Database, number: int) -> list[dict[str, Any]]:
    """Every change that was saved, oldest first, with who made it, when and beside which model."""
    with database.reading() as sql:
        found = sql.execute(
            "SELECT time, coder, model, change FROM history WHERE admission = ? ORDER BY rowid",
            [number],
        ).fetchall()
    return [{**row, "change": orjson.loads(row["change"])} for row in found]


def check_notes(notes: list[StoredNote]) -> None:
    if not notes or len({note["id"] for note in notes}) < len(notes):
        raise InputError("An admission needs at least one note, and each note its own id.")
    if sum(len(note["text"]) for note in notes) > MAX_CHARACTERS:
        raise InputError(
            f"An admission's notes may have {MAX_CHARACTERS:,} characters in all. Shorten them."
        )


def _parts(case: Case, like: Parts) -> Parts:
    """The present value of each part that `like` names."""
    whole: Any = {**case.review, "notes": case.notes}
    whole["codes"] = {key: case.review["codes"].get(key) for key in like.get("codes", ())}
    named: Any = {name: whole[name] for name in like}
    return named


def _refuse_conflicts(case: Case, change: Change, edition: int) -> None:
    before, after = change["before"], change["after"]
    who = case.coder or "Somebody"
    if edition != case.edition:
        raise Conflict("The notes have changed since you opened them.")
    if case.review["done"] and after.get("done", True):
        raise Conflict(f"{who} has finished this admission.")
    for key, wanted in after.get("codes", {}).items():
        if case.review["codes"].get(key) not in (before.get("codes", {}).get(key), wanted):
            stamp = case.review["stamps"].get(key)
            done = case.verdict(key).replace("undecided", "changed")
            raise Conflict(f"{stamp['coder'] if stamp else who} has {done} {label_of(key).code}.")
    if "order" in after and case.review["order"] not in (before.get("order"), after["order"]):
        raise Conflict(f"{who} has changed the order of the codes.")


def _apply(case: Case, after: Parts, coder: str, model: str) -> None:
    review, last, time = case.review, case.coder, now()
    for key, decision in after.get("codes", {}).items():
        if decision is None:
            review["codes"].pop(key, None)
            review["stamps"].pop(key, None)
            continue
        if decision["verdict"] != case.verdict(key):
            suggested = case.suggests(key)
            review["stamps"][key] = Stamp(coder=coder, time=time, model=model, suggested=suggested)
        review["codes"][key] = decision
    review["order"] = after.get("order", review["order"])
    review["done"] = after.get("done", review["done"])
    case.coder, case.changed = coder, time
    if "notes" in after:
        check_notes(after["notes"])
        case.notes, case.advice = after["notes"], None

    if review["done"] and sorted(review["order"]) != sorted(case.with_verdict("accepted")):
        raise Conflict(f"{last or 'Somebody'} has changed which codes are accepted.")
    lengths = {note["id"]: len(note["text"]) for note in case.notes}
    for decision in review["codes"].values():
        for words in decision["evidence"]:
            if not 0 <= words["start"] < words["end"] <= lengths.get(words["note"], 0):
                raise InputError("Evidence must lie within one of the admission's notes.")
