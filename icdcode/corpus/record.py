"""What every reader yields: one note, with its codes as the file has them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from icdcode.codes.written import Written
from icdcode.storage.errors import InputError

SPLITS = ("train", "dev", "test")
_SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validate", "validation"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
# How databases, R, pandas and spreadsheets write "no value".
_MISSING = {"", "null", "na", "n/a", "#n/a", "nan", "nat", "none", "<na>", "\\n", "-"}
DITTO = {'"', "''", "〃", "ditto"}
# What is typed where an id is not known. Zeros are not here, since a row's index starts with one.
_NO_ID = re.compile(
    r"unk(nown)?|missing|pending|tbd|not (available|known|recorded)|redacted|x{3,}|[-?.*]+"
    r"|-(1|9+)(\.0+)?|\(blank\)|#ref!|#value!",
    re.I,
)
_FILLER = re.compile(r"0[-0. ]*|9{7,}")
_WHOLE_NUMBER = re.compile(r"([0-9]+)\.0+")
_ROUNDED_NUMBER = re.compile(r"[0-9]([.,][0-9]+)?[Ee]\+[0-9]+")


class Mention(NamedTuple):
    """Words behind a code, in one or several parts."""

    code: Written
    parts: tuple[tuple[int, int], ...]


@dataclass(slots=True)
class Record:
    place: str  # The file and row, for messages.
    text: str
    id: str = ""
    admission: str = ""
    patient: str = ""
    codes: Sequence[Written] | None = None  # None: never coded.
    time: str = ""
    rank: tuple[int, ...] = ()  # Orders notes of the same time.
    split: str = ""  # As written.
    mentions: tuple[Mention, ...] = ()
    known_by_text: bool = False  # The rows of one note have no id, and share only their text.
    code_rank: int | None = None  # Where the source numbers the codes: the principal one is lowest.
    more_rows: list["Record"] = field(default_factory=list)  # Rows that add codes to this note.
    line: int | None = None  # Which part of a note this is, where rows are numbered.
    extracted: bool = False  # See `Note`.
    from_fhir: bool = False
    closes_day: bool = False  # If dated without a time, it follows that day's other notes.


def cell(value: str) -> str:
    """A cell without surrounding space, and empty if it stands for no value."""
    value = value.strip()
    return "" if value.lower() in _MISSING else value


def is_real(id: str) -> bool:
    """Whether an admission's or a patient's id is one, and no placeholder such as 000 or -1."""
    return bool(cell(id)) and not (_NO_ID.fullmatch(id) or _FILLER.fullmatch(id))


def identifier(value: str, place: str) -> str:
    """An id from a table, or "" for a word such as "unknown"."""
    return "" if _NO_ID.fullmatch(value.strip()) else id_or_placeholder(value, place)


def id_or_placeholder(value: str, place: str) -> str:
    """A cell under a heading of ids, where 123 may have been saved as 123.0."""
    value = cell(value)
    if value.lower() in DITTO:
        return ""
    if value.isalnum():
        return value
    if _ROUNDED_NUMBER.fullmatch(value):
        raise InputError(
            f"{place}: a spreadsheet has rounded an id to scientific notation, so different ids "
            "may look alike. Export the table again with its ids formatted as text."
        )
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(value)) else value


def number_in(value: str) -> int | None:
    """The whole number that a cell holds, if it does."""
    try:
        number = float(value.replace(",", "."))
    except ValueError:
        return None
    return int(number) if number.is_integer() and number >= 0 else None


def split_named(name: str) -> str:
    """The split that a word stands for, or ""."""
    return _SPLIT_NAMES.get(unicodedata.normalize("NFKC", name).lower().rstrip("."), "")


def split_of(value: str, place: str) -> str:
    value = cell(value)
    if value and not split_named(value):
        raise InputError(f"{place}: the split must be train, dev or test, or left empty.")
    return split_named(value)
