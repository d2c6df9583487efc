"""Gathers notes into admissions. Texts go to a spool, and only what describes them is held."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from icdcode.codes.resolve import Written
from icdcode.corpus.files import too_long
from icdcode.corpus.record import Mention, Record
from icdcode.corpus.spool import Spool
from icdcode.corpus.times import date_orders, in_time_order
from icdcode.errors import InputError
from icdcode.notes import MAX_CHARACTERS, Admission, Note

REPEATED = "rows that repeat a note (its text counts once)"


class Stored(NamedTuple):
    """A note whose text is in the spool. `digest` is 0 for a blank text."""

    id: str
    time: str | None
    rank: tuple[int, ...]
    place: str
    start: int
    size: int
    digest: int
    mentions: tuple[Mention, ...]


@dataclass(slots=True)
class Group:
    """An admission, or a note that stands alone, as read so far."""

    id: str
    alone: bool
    patient: str = ""
    split: str | None = None
    characters: int = 0
    revision: str = ""  # Of its codes of any kind, where the source says.
    codes: list[Written] | None = None
    notes: list[Stored] = field(default_factory=list)


class Grouping:
    def __init__(self, spool: Spool) -> None:
        self.spool = spool
        self.groups: dict[str, Group] = {}
        self.left_out: Counter[str] = Counter()
        self.first_place: dict[Written, str] = {}
        self._shared: dict[Written, Written] = {}
        self._rows = 0

    def add(self, record: Record) -> None:
        self._rows += 1
        key = record.admission or record.id or str(self._rows)
        group = self.groups.get(key)
        if group is None:
            group = self.groups[key] = Group(key, alone=not record.admission)
        elif group.alone != (not record.admission) or not (record.admission or record.id):
            raise InputError(
                f"{record.place} and {group.notes[0].place} would share an id, though they name "
                "no common admission. Give every note its own id, or every note an admission."
            )
        for name in ("patient", "split"):
            known, given = getattr(group, name), getattr(record, name)
            if known and given and known != given:
                raise InputError(
                    f"{record.place}: the {name} differs from that of {group.notes[0].place}, "
                    "which has the same admission or id. Correct one of them."
                )
            setattr(group, name, known or given)
        if record.codes is not None:
            self.add_codes(group, record.codes, record.place)
        self._add_note(group, record)

    def add_codes(self, group: Group, codes: list[Written], place: str) -> None:
        if group.codes is None:
            group.codes = []
        for code in codes:
            shared = self._shared.get(code)
            if shared is None:  # One object for each spelling, however many rows have it.
                shared = self._shared[code] = code
                self.first_place[code] = place
            group.codes.append(shared)

    def order(self, date_order: str) -> None:
        """Sorts each admission's notes by time, and names those that have no id."""
        times = (note.time for group in self.groups.values() for note in group.notes if note.time)
        orders = date_orders(times, date_order)
        for group in self.groups.values():
            notes = group.notes
            if len(notes) == 1 and notes[0].id and not notes[0].time:
                continue
            names = [group.id, *(f"{group.id}#{n}" for n in range(2, len(notes) + 1))]
            timed = in_time_order([(n.time or "", n.rank, n.place) for n in notes], orders)
            group.notes = [
                notes[i]._replace(id=notes[i].id or names[i], time=time) for i, time in timed
            ]

    def _add_note(self, group: Group, record: Record) -> None:
        text = record.text.strip()
        digest = hash(text) if text else 0
        for index, note in enumerate(group.notes):
            same_id = bool(record.id) and note.id == record.id
            if note.digest == digest or (same_id and not text):
                if same_id or not record.id:
                    mentions = tuple(dict.fromkeys(note.mentions + record.mentions))
                    group.notes[index] = note._replace(mentions=mentions)
                self.left_out[REPEATED] += 1
                return
            if same_id and note.digest:
                raise InputError(
                    f"{record.place}: the id is that of {note.place}, but the text differs. Give "
                    "each note its own id, and notes that belong together the same admission "
                    "(in a table, name that column with --admission_column)."
                )
        group.characters += len(record.text)
        if group.characters > MAX_CHARACTERS:
            raise too_long(record.place)
        if group.notes and not text:  # A row that only adds a code.
            return
        if group.notes and not group.notes[0].digest:
            group.notes.clear()
        start, size = self.spool.append(record.text)
        time, rank, place = record.time or None, record.rank, record.place
        group.notes.append(
            Stored(record.id, time, rank, place, start, size, digest, record.mentions)
        )


def admission_of(id: str, notes: list[Stored], spool: Spool) -> Admission:
    return Admission(id, tuple(Note(n.id, spool.read(n.start, n.size), n.time) for n in notes))
