"""Joins the parts of notes that an export has cut up."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM
from icdcode.corpus.files import count_and_warn, too_long
from icdcode.corpus.note_text import without_markup
from icdcode.corpus.record import Record
from icdcode.corpus.spool import Spool
from icdcode.storage.errors import InputError
from icdcode.text.markup import is_rtf
from icdcode.text.notes import MAX_CHARACTERS

MISSING_LINES = "numbered lines that their notes lack"
_CHUNK = 250  # A part this long was cut by a column's size, and is no line of the note.
_LETTERS = re.compile(r"[^\W\d_]*")


@dataclass
class _Parts:
    first: Record
    stored: dict[int, tuple[int, int]] = field(default_factory=dict)  # Spool places by line.
    lengths: dict[int, int] = field(default_factory=dict)

    @property
    def file(self) -> str:
        return self.first.place.rpartition(",")[0]


def whole_notes(records: Iterable[Record], left_out: Counter[str]) -> Iterator[Record]:
    """Numbered rows may stand in any order, so their notes come once all are read."""
    spool = Spool()
    notes: list[_Parts] = []
    latest: dict[tuple[str, ...], _Parts] = {}
    for record in records:
        if record.line is None:
            yield record if record.extracted else without_markup(record, left_out)
            continue
        line, text, record.text = record.line, record.text.rstrip("\0"), ""
        key = (record.id, record.admission, record.patient, "" if record.id else record.time)
        note = latest.get(key)
        if note and line in note.stored and spool.read(*note.stored[line]) != text:
            if record.id or line > min(1, *note.stored):
                raise InputError(
                    f"{record.place}: line {line} of the note at {note.first.place} comes again "
                    "with other text. Export one version of each note with its id, or name the "
                    "right column with --id_column or --line_column ('none' for no column)."
                )
            note = None  # The count starts again with the next note.
        if note is None:
            notes.append(note := _Parts(record))
            latest[key] = note
        elif record.codes is not None or record.more_rows:
            note.first.more_rows += [record, *record.more_rows]
        if line not in note.stored:
            note.stored[line], note.lengths[line] = spool.append(text), len(text)

    cuts: dict[str, Counter[int]] = defaultdict(Counter)
    for note in notes:
        cuts[note.file].update(note.lengths[line] for line in sorted(note.lengths)[:-1])
    widths = {file: _width(lengths) for file, lengths in cuts.items()}
    for note in notes:
        yield _assembled(note, spool, widths[note.file], left_out)


def runs_on(text: str, following: str) -> bool:
    """Whether `text` breaks off in a sentence and `following` goes on in lower case."""
    unfinished = not text.islower() and text.rstrip()[-1:] not in ".!?"
    return unfinished and following.lstrip()[:1].islower()


def joined(parts: Sequence[str], width: int = 0) -> str:
    """One text, from parts that were cut at a word's end, a line's end or `width` characters."""
    if is_rtf(parts[0]):
        return "".join(parts)
    width = width or _width(Counter(map(len, parts[:-1])))
    pairs = zip(parts, parts[1:], strict=False)
    return parts[0] + "".join(
        _seam(left, right, len(left) == width) + right for left, right in pairs
    )


def _assembled(note: _Parts, spool: Spool, width: int, left_out: Counter[str]) -> Record:
    record, lines = replace(note.first), sorted(note.stored)
    parts = [spool.read(*note.stored[line]) for line in lines]
    if len(set(parts)) == 1 < len(parts):  # The lines number the codes, and the note is repeated.
        parts = parts[:1]
        for row in (record, *record.more_rows):
            row.code_rank = row.line if row.code_rank is None else row.code_rank
    elif missing := lines[-1] - min(lines[0], 1) + 1 - len(lines):
        warning = f"{record.place}: this note lacks some lines."
        count_and_warn(left_out, MISSING_LINES, warning, missing)
    if sum(map(len, parts)) > 2 * MAX_CHARACTERS:  # Markup may take up half.
        raise too_long(record.place)
    record.text, record.extracted = joined(parts, width), record.extracted or len(parts) > 1
    return without_markup(record, left_out)


def _width(lengths: Counter[int]) -> int:
    """The fixed size at which the export cuts text, or -1. `lengths` omits last parts."""
    width = max(lengths, default=0)
    usual = lengths[width] * 2 > lengths.total()
    return width if usual and (lengths[width] > 1 or width >= _CHUNK) else -1


def _seam(left: str, right: str, full: bool) -> str:
    """What stood between two parts. Exports keep the space at a cut, or trim it."""
    if not left or not right:
        return "\n"
    if left[-1].isspace() or right[0].isspace():
        is_line = not full and len(left) < _CHUNK and "\n" not in left + right[0]
        return "\n" if is_line and not right.lstrip()[:1].islower() else ""
    end, start = _letters(left[:-40:-1])[::-1], _letters(right)
    if end and start:
        if (end + start).lower() in _words() and (start.islower() or (end + start).isupper()):
            return ""
        full = full and not (end.lower() in _words() and start.lower() in _words())
    if full:
        return ""
    return " " if len(left) >= _CHUNK or right[0].islower() else "\n"


def _letters(text: str) -> str:
    match = _LETTERS.match(text)
    return match[0] if match else ""


@cache
def _words() -> frozenset[str]:
    """The words of code titles, which are those that must not be broken or run together."""
    titles = [*catalogue("icd9_diagnosis").values(), *catalogue(CM).values()]
    words = re.findall("[a-z]{2,}", " ".join({*" ".join(titles).lower().split()}))
    return frozenset([*words, "denies", "denied", "patient", "has", "had", "was"])
