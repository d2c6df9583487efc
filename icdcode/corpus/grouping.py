"""Gathers notes into admissions. Texts go to a spool, and only what describes them is held."""

import itertools
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from icdcode.codes.written import Written
from icdcode.corpus.files import too_long
from icdcode.corpus.record import Mention, Record, is_real, split_of
from icdcode.corpus.spool import Spool
from icdcode.corpus.times import date_orders, in_time_order
from icdcode.corpus.workbook import EXCEL_CELL
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS, Note

REPEATED = "rows that repeat a note (its text counts once)"
EMPTY = "empty notes in admissions that have others"
NO_PATIENT = "patient ids that are placeholders, such as 000 or -1"
_UNRANKED = 255


class Stored(NamedTuple):
    """A note whose text is in the spool."""

    id: str
    time: str | None
    rank: tuple[int, ...]
    place: str
    start: int
    size: int
    text_key: int
    mentions: tuple[Mention, ...]
    extracted: bool = False
    closes_day: bool = False


@dataclass(slots=True)
class Group:
    """An admission, or a note that stands alone, as read so far."""

    id: str
    alone: bool
    made_up_id: bool = False
    from_fhir: bool = False
    patient: str = ""
    split: str = ""
    characters: int = 0
    revision: str = ""  # Of its codes of any kind, where the source says.
    codes: list[Written] | None = None
    ranks: bytearray = field(default_factory=bytearray)  # Of `codes`, if any has one.
    notes: list[Stored] = field(default_factory=list)
    positions: dict[str | int, int] | None = None  # By id and by text, once there are several.


class Grouping:
    """Splits matter only if `labelled`. A note with no id has a number for its key, so that no
    real id, which is a string, can be taken for it.
    """

    def __init__(self, spool: Spool, *, labelled: bool) -> None:
        self.spool, self.labelled = spool, labelled
        self.groups: dict[str | int, Group] = {}
        self.left_out: Counter[str] = Counter()
        self.cut_by_excel = 0
        self.ranked = False  # Whether the source numbers its codes, or names the principal one.
        self.first_place: dict[Written, str] = {}
        self._shared: dict[Written, Written] = {}
        self._by_text: dict[tuple[str, int], str | int] = {}
        self._rows = 0

    def add(self, record: Record) -> None:
        self._rows += 1
        content = text_key(record.text)
        key = record.admission or record.id or self._rows
        if record.known_by_text and content and not record.admission:
            key = self._by_text.setdefault((record.patient, content), key)
            record.id = key if isinstance(key, str) else ""
        group = self.groups.get(key)
        if group is None:
            group = Group(str(key), not record.admission, isinstance(key, int), record.from_fhir)
            self.groups[key] = group
        elif group.alone != (not record.admission):
            raise InputError(
                f"{record.place} and {group.notes[0].place} would share an id, though they name "
                "no common admission. Give every note its own id, or every note an admission."
            )
        self.identify(group, record.patient, record.split, record.place)
        if not self._repeats(group, record, content):
            self._store(group, record, content)
        for row in record.more_rows:
            self.identify(group, row.patient, row.split, row.place)
        for row in (record, *record.more_rows):
            if row.codes is not None:
                self.add_codes(group, row.codes, row.place, row.code_rank)

    def identify(self, group: Group, patient: str, split: str, place: str) -> None:
        split = split_of(split, place) if split and self.labelled else ""
        if patient not in ("", "0") and not is_real(patient):  # `finish` settles a plain 0.
            patient = ""
            self.left_out[NO_PATIENT] += 1
        for name, given in (("patient", patient), ("split", split)):
            known = getattr(group, name)
            if known and given and known != given:
                raise InputError(
                    f"{place}: the {name} differs from that of {group.notes[0].place}, which has "
                    "the same admission or id. Correct one of them, or name the right column with "
                    "--admission_column ('none' for no column)."
                )
            setattr(group, name, known or given)

    def add_codes(
        self, group: Group, codes: Sequence[Written], place: str, rank: int | None
    ) -> None:
        if group.codes is None:
            group.codes = []
        if rank is not None:
            self.ranked = True
            group.ranks += bytes([_UNRANKED]) * (len(group.codes) - len(group.ranks))
            group.ranks += bytes([min(max(rank, 0), _UNRANKED)]) * len(codes)
        for code in codes:
            shared = self._shared.get(code)
            if shared is None:  # One object for each spelling, however many rows have it.
                shared = self._shared[code] = code
                self.first_place[code] = place
            group.codes.append(shared)

    def order(self, date_order: str) -> None:
        """Sorts each admission's notes by time."""
        times = (note.time for group in self.groups.values() for note in group.notes if note.time)
        orders = date_orders(times, date_order)
        for group in self.groups.values():
            notes, group.positions = group.notes, None
            if len(notes) > 1 or notes[0].time:
                given = [(n.time or "", n.closes_day, n.rank, n.place) for n in notes]
                group.notes = [notes[i]._replace(time=t) for i, t in in_time_order(given, orders)]

    def finish(self) -> list[Group]:
        """Puts codes in their order, and names what has no id with one that nothing else has."""
        groups = list(self.groups.values())
        taken = {note.id for group in groups for note in group.notes}
        taken |= {group.id for group in groups if not group.made_up_id}
        counts_from_zero = any(group.patient == "1" for group in groups)
        for group in groups:
            if group.patient == "0" and not counts_from_zero:
                group.patient = ""
                self.left_out[NO_PATIENT] += 1
            if group.made_up_id:
                group.id = _unused(group.id, taken)
                taken.add(group.id)
            own = {note.id for note in group.notes}
            for position, note in enumerate(group.notes):
                if not note.id:
                    name = _unused(f"{group.id}#{position + 1}" if position else group.id, own)
                    group.notes[position] = note._replace(id=name)
            if group.ranks and group.codes:
                codes, ranks = group.codes, group.ranks.ljust(len(group.codes), bytes([_UNRANKED]))
                group.codes = [codes[i] for i in sorted(range(len(codes)), key=ranks.__getitem__)]
        return groups

    def _repeats(self, group: Group, record: Record, content: int) -> bool:
        """Whether the admission has all that this row's text would add."""
        if not group.notes:
            return False
        if not group.notes[0].text_key:  # Only empty notes so far.
            group.notes.clear()
            self.left_out[EMPTY] += 1
            return False
        if not content:
            self.left_out[EMPTY] += 1
            return True
        if group.positions is None:
            group.positions = {group.notes[0].id: 0, group.notes[0].text_key: 0}
        same_text = group.positions.get(content)
        same_id = group.positions.get(record.id) if record.id else None
        if same_id not in (None, same_text):
            raise InputError(
                f"{record.place}: the id is that of {group.notes[same_id or 0].place}, but the "
                "text differs. Give each note its own id, and notes that belong together the "
                "same admission (in a table, name that column with --admission_column)."
            )
        if same_text is None:
            group.positions |= {record.id: len(group.notes), content: len(group.notes)}
            return False
        note = group.notes[same_text]
        if record.mentions and record.text == self.spool.read(note.start, note.size):
            mentions = tuple(dict.fromkeys(note.mentions + record.mentions))
            group.notes[same_text] = note._replace(mentions=mentions)
        self.left_out[REPEATED] += 1
        return True

    def _store(self, group: Group, record: Record, content: int) -> None:
        group.characters += len(record.text)
        if group.characters > MAX_CHARACTERS:
            raise too_long(record.place)
        self.cut_by_excel += len(record.text) == EXCEL_CELL
        start, size = self.spool.append(record.text)
        time, rank, place = record.time or None, record.rank, record.place
        group.notes.append(
            Stored(
                record.id,
                time,
                rank,
                place,
                start,
                size,
                content,
                record.mentions,
                record.extracted,
                record.closes_day,
            )
        )


def text_key(text: str) -> int:
    """Equal for identical texts within one process, and 0 for a blank one."""
    return hash(text.strip())


def notes_of(stored: Sequence[Stored], spool: Spool) -> tuple[Note, ...]:
    return tuple(Note(n.id, spool.read(n.start, n.size), n.time, n.extracted) for n in stored)


def _unused(name: str, taken: Container[str]) -> str:
    others = (f"{name}~{number}" for number in itertools.count(2))
    return next(own for own in itertools.chain([name], others) if own not in taken)
