"""Adds a batch of admissions to the store, and deletes one for good."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from sqlite3 import Connection

from icdcode.review import rows
from icdcode.review.case import Case, Decision, Review, StoredNote, Words, now
from icdcode.review.changes import check_notes
from icdcode.review.database import Database

_AT_ONCE = 50  # Admissions written in one transaction, during which coders wait.


@dataclass(frozen=True)
class Arrival:
    id: str
    notes: list[StoredNote]
    patient: str | None = None
    recorded: dict[str, list[Words]] = field(default_factory=dict)  # With their evidence.
    numbered: bool = False  # The id was made up, as from its row, and so identifies nothing.


@dataclass
class Added:
    """How many admissions were `new`, were `known` already, or were `extended` by what was new."""

    counts: Counter[str] = field(default_factory=Counter)
    first: int | None = None  # The number of the first of them in the store.


def add(database: Database, name: str, arrivals: Iterable[Arrival]) -> Added:
    """Adds only what no batch holds yet, so an interrupted batch can simply be added again."""
    added, waiting, met = Added(), iter(arrivals), set[int]()
    while some := list(itertools.islice(waiting, _AT_ONCE)):
        with database.writing() as sql:
            for arrival in some:
                check_notes(arrival.notes)
                if number := _stored_as(sql, arrival, met):
                    added.counts["extended" if _extend(sql, number, arrival) else "known"] += 1
                else:
                    number = _insert(sql, _batch(sql, name), arrival)
                    added.counts["new"] += 1
                met.add(number)
                added.first = added.first or number
    return added


def delete(database: Database, batch: int, pause: Callable[[], None] = lambda: None) -> None:
    """Overwrites the batch's notes, decisions and history in the file."""
    while True:
        pause()
        with database.writing() as sql:
            some = sql.execute(
                "DELETE FROM admissions WHERE number IN"
                " (SELECT number FROM admissions WHERE batch = ? LIMIT ?)",
                [batch, _AT_ONCE],
            )
            if not some.rowcount:
                sql.execute("DELETE FROM batches WHERE number = ?", [batch])
                break
    database.forget_deleted()


def _stored_as(sql: Connection, arrival: Arrival, met: set[int]) -> int | None:
    """The stored admission that this one repeats or continues.

    An id alone does not settle it, since next month's file may use "note1" again. The two must
    also share a note or a patient, or the id must be an admission's rather than a note's.
    """
    digests = [rows.digest(note) for note in arrival.notes]
    if arrival.numbered:
        found = sql.execute(
            "SELECT number, patient FROM digests JOIN admissions ON number = admission"
            " WHERE digest = ? AND (numbered OR id = ?) ORDER BY number",
            [digests[0], arrival.id],
        )
        same = (n for n, patient in found if n not in met and patient == arrival.patient)
        return next(same, None)
    found = sql.execute(
        "SELECT number, patient, numbered FROM admissions WHERE given_id = ?1 OR id = ?1",
        [arrival.id],
    )
    of_an_admission = all(note["id"] != arrival.id for note in arrival.notes)
    likely = None
    for number, patient, numbered in found.fetchall():
        if patient and arrival.patient and patient != arrival.patient:
            continue
        if not _digests(sql, number).isdisjoint(digests):
            return int(number)
        if not numbered and (of_an_admission or (patient and arrival.patient)):
            likely = number
    return likely


def _extend(sql: Connection, number: int, arrival: Arrival) -> bool:
    """Adds new notes, which reopen a finished admission, and new codes to an unfinished one."""
    case, known = rows.load(sql, number), _digests(sql, number)
    notes = [note for note in arrival.notes if rows.digest(note) not in known]
    codes = [key for key in arrival.recorded if key not in case.recorded]
    if not notes and (case.review["done"] or not codes):
        return False
    for note in notes:
        taken = {stored["id"] for stored in case.notes}
        free = next(id for id in _spellings(note["id"]) if id not in taken)
        case.notes.append({**note, "id": free})
    check_notes(case.notes)
    if all(note["time"] for note in case.notes):
        case.notes.sort(key=lambda note: note["time"] or "")
    case.recorded += codes
    case.advice, case.review["done"] = None, False
    rows.save_contents(sql, case)
    rows.save_advice(sql, case)
    rows.save_review(sql, case)
    return True


def _insert(sql: Connection, batch: int, arrival: Arrival) -> int:
    (namesakes,) = sql.execute(
        "SELECT count(*) FROM admissions WHERE given_id = ?", [arrival.id]
    ).fetchone()
    id = next(
        id
        for id in itertools.islice(_spellings(arrival.id), namesakes, None)
        if not sql.execute("SELECT 1 FROM admissions WHERE id = ?", [id]).fetchone()
    )
    searched = f"{id}\n{arrival.patient or ''}".casefold()
    number = sql.execute(
        "INSERT INTO admissions (batch, id, given_id, numbered, patient, searched)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [batch, id, arrival.id, arrival.numbered, arrival.patient, searched],
    ).lastrowid
    assert number
    marked = {
        key: Decision(verdict="undecided", evidence=evidence, lost=False)
        for key, evidence in arrival.recorded.items()
        if evidence
    }
    review = Review(codes=marked, stamps={}, order=[], done=False)
    case = Case(number, batch, id, arrival.patient, arrival.notes, list(arrival.recorded), review)
    rows.save_contents(sql, case)
    rows.save_review(sql, case)
    return number


def _batch(sql: Connection, name: str) -> int:
    if found := sql.execute("SELECT number FROM batches WHERE name = ?", [name]).fetchone():
        return int(found[0])
    sql.execute("INSERT INTO batches (name, added) VALUES (?, ?)", [name, now()])
    return _batch(sql, name)


def _digests(sql: Connection, number: int) -> set[bytes]:
    return {row[0] for row in sql.execute("SELECT digest FROM digests WHERE admission=?", [number])}


def _spellings(id: str) -> Iterable[str]:
    return itertools.chain([id], (f"{id} ({count})" for count in itertools.count(2)))
