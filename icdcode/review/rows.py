"""Reads and writes one case's rows, inside the caller's transaction."""

import hashlib
from collections import Counter
from sqlite3 import Connection

import orjson

from icdcode.review.case import Case, StoredNote


class Gone(Exception):
    """The admission is not in the store: its batch may have been deleted."""


def load(sql: Connection, number: int) -> Case:
    row = sql.execute(
        "SELECT * FROM admissions JOIN contents ON contents.admission = number"
        " JOIN reviews USING (admission) LEFT JOIN advice USING (admission) WHERE number = ?",
        [number],
    ).fetchone()
    if row is None:
        raise Gone
    plain = ("number", "batch", "id", "patient", "numbered", "edition", "coder", "changed")
    parsed = ("notes", "recorded", "review", "advice")
    return Case(
        **{name: row[name] for name in plain},
        **{name: orjson.loads(row[name] or b"null") for name in parsed},
    )


def save_contents(sql: Connection, case: Case) -> None:
    """Sets the edition. Old texts keep their digests, so reopening a batch undoes no edit."""
    recorded, notes = orjson.dumps(case.recorded), orjson.dumps(case.notes)
    sql.execute("REPLACE INTO contents VALUES (?, ?, ?)", [case.number, recorded, notes])
    # Six bytes, since JavaScript reads larger numbers inexactly.
    fingerprint = hashlib.blake2b(case.id.encode() + recorded + notes, digest_size=6)
    case.edition = int.from_bytes(fingerprint.digest())
    digests = [(case.number, digest(note)) for note in case.notes]
    sql.executemany("INSERT OR IGNORE INTO digests VALUES (?, ?)", digests)


def save_review(sql: Connection, case: Case) -> None:
    sql.execute("REPLACE INTO reviews VALUES (?, ?)", [case.number, orjson.dumps(case.review)])
    sql.execute(
        "UPDATE admissions SET edition = ?, done = ?, flagged = ?, coder = ?, changed = ?"
        " WHERE number = ?",
        [
            case.edition,
            case.review["done"],
            bool(case.flags()),
            case.coder,
            case.changed,
            case.number,
        ],
    )


def save_advice(sql: Connection, case: Case) -> None:
    """The worklist puts unsupported codes first, then the least certain, then the unread."""
    if advice := case.advice:
        sql.execute("REPLACE INTO advice VALUES (?, ?)", [case.number, orjson.dumps(advice)])
        model, priority = advice["model"], advice["certainty"] - 2 * bool(advice["unsupported"])
    else:
        sql.execute("DELETE FROM advice WHERE admission = ?", [case.number])
        model, priority = "", None
    sql.execute(
        "UPDATE admissions SET model = ?, priority = coalesce(?, priority), flagged = ?"
        " WHERE number = ?",
        [model, priority, bool(case.flags()), case.number],
    )


def save_tally(sql: Connection, case: Case, before: Counter[tuple[str, str]]) -> None:
    """Moves the batch's counts from the case's earlier outcomes to its present ones."""
    moves = Counter(case.outcomes())
    moves.subtract(before)
    sql.executemany(
        "INSERT INTO tally VALUES (?, ?, ?, ?)"
        " ON CONFLICT (batch, code, outcome) DO UPDATE SET count = count + excluded.count",
        [(case.batch, *outcome, move) for outcome, move in moves.items() if move],
    )


def digest(note: StoredNote) -> bytes:
    """Ignores spacing and apostrophes, which saving as a table can change."""
    bare = "".join(note["text"].split()).replace("'", "")
    return hashlib.blake2b(bare.encode(), digest_size=16).digest()
