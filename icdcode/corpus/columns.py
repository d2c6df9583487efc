"""Recognises what each column of a table holds from its heading."""

import fnmatch
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from icdcode.codes.label import CM, OTHER
from icdcode.codes.written import NUMBERS, Written
from icdcode.corpus.code_cells import codes_in, is_single, row_hints
from icdcode.corpus.files import MissingColumn
from icdcode.corpus.record import number_in
from icdcode.corpus.source import Source
from icdcode.corpus.workbook import Number
from icdcode.storage.errors import InputError

_NO_COLUMN = "none"  # As in --admission_column=none, where a heading misleads.
_NUMBER = "(id|no|num|nbr|number|key)"
_NOTE = "(note|document|doc|report|record|file|case)"
_STAY = "(admission|hadm|enc(ounter|ntr)?|visit|stay|episode|spell|account|acct|hospitali[sz]ation)"
_WHEN = "(datetime|timestamp|time|date|dttm|dt)"
_DX = "(dx|diag|diagnosis)"
_FIRST = "(principal|primary|main)"
# Headings in lower case, without spaces or punctuation. An earlier pattern wins over a later one.
_HEADINGS = {
    "text": (
        f"({_NOTE}|clinical|clinicalnote|full|free|discharge|summary|dischargesummary)?(text|txt)",
        f"(clinical|discharge|progress)(notes?|summary|letter)|({_NOTE}|blob)(body|contents?)",
        "notes?|report|narrative|document|summary|body|content|letter|abstract|texto",
        f"({_NOTE})?(text|txt)(part)?0?1|(note|rpt)(text|txt|html|rtf)|(plain|rich|line)text",
    ),
    "id": (f"{_NOTE}{_NUMBER}", "id", "file(name)?|orderprocid", "rowid"),
    "admission": (f"(hospital|hsp)?{_STAY}{_NUMBER}", f"{_STAY}|(patenc)?csn(id)?"),
    "patient": (
        f"(patient|subject|person|pat|pt|member){_NUMBER}",
        "(pat|patient)?mrn(id)?|medicalrecord(no|number)|nhs(no|number)",
        "patient|subject|pid",
    ),
    "time": (
        f"({_NOTE}|chart|created|creation|authored|written|entry)?{_WHEN}",
        f"(created|authored|written)(at|on)?|(service|discharge){_WHEN}|dateofservice",
    ),
    "line": (
        f"(note|text|notetext|report|rpt)?(line|segment|chunk|part|page)({_NUMBER}|index|idx|seq)?",
        f"((note)?text|blob)(seq|sequence|order){_NUMBER}?",
    ),
    "split": ("(data)?split|partition|subset|set",),
    "revision": ("(icd|code)(version|revision|ver)",),
    "kind": ("(code|icd)?kind|(code|icd)type|(code|coding)?system",),
    "rank": (f"({_DX}|code|icd)?(seq|sequence|rank|priority|position|order){_NUMBER}?",),
    "principal": (f"(is)?{_FIRST}{_DX}?(yn|flag|ind|indicator)|is{_FIRST}|{_FIRST}|{_DX}type",),
}
# Too common as words to show that a row is the header.
_MINOR = {"line", "rank", "principal"}
_IS_FIRST = re.compile(rf"y|yes|true|1|1\.0|x|p|pdx|{_FIRST}\b.*", re.I)
_CODES = re.compile(
    "(?P<rank>principal|primary|secondary|main|other|additional)?"
    "(final|discharge|all|assigned|current|billed|billing|refbill)?"
    "(icd(?P<revision>9|10)?((?P<cm>cm)|(?P<pcs>pcs))?)?"
    "((?P<diagnosis>dx|dgns|diag|diagnos[ie]s)|(?P<procedure>pr|px|proc|prcdr|procedures?))?"
    "(?P<early>[0-9]{1,3}(?=[a-z]))?(icd(?P<later>9|10)?(cm|pcs)?)?"
    "(?P<code>codes?|cd|labels?|targets?)?(list)?(?P<number>[0-9]{1,3})?"
)


class CodeColumn(NamedTuple):
    position: int
    kind: str = ""  # This and the next two are "" if the heading does not say.
    revision: str = ""
    edition: str = ""
    rank: int | None = None  # 0 for the principal code, or the heading's number.


@dataclass(frozen=True)
class Columns:
    """Positions in a row. `single` maps each of id, admission, patient, time... that is there."""

    text: list[int]
    codes: list[CodeColumn]
    single: dict[str, int]
    overflow: list[int]  # Where a long text goes on.
    repeats_ids: bool = False  # Whether ids are written again on each row that they belong to.
    unread: list[int] = field(default_factory=list)  # Other columns that seem to hold codes.
    prose: list[int] = field(default_factory=list)  # Other columns that seem to hold notes.
    # Other columns, such as a patient's name, that may be all that tells one note from the next.
    details: list[int] = field(default_factory=list)

    def get(self, role: str, cells: list[str]) -> str:
        return cells[self.single[role]] if role in self.single else ""

    def codes_of(self, cells: list[str], source: Source) -> list[Written] | None:
        """The row's codes, or None if it has none."""
        row_kind, row_revision = row_hints(self.get("kind", cells), self.get("revision", cells))
        opaque = source.code_system == OTHER
        found: list[Written] | None = None
        for position, kind, revision, edition, _ in self.codes:
            if value := cells[position]:
                column = NUMBERS if isinstance(value, Number) else str(position)
                about = Written("", kind or row_kind, row_revision or revision, column, edition)
                if (codes := codes_in(value, about, opaque)) is not None:
                    found = [*(found or ()), *codes]
        return found

    def rank_of(self, cells: list[str], codes: Sequence[Written] | None) -> int | None:
        """Where the row's first code stands among its admission's, if the table says."""
        if not codes:
            return None
        if is_single(codes):
            if _IS_FIRST.fullmatch(self.get("principal", cells).strip()):
                return 0
            if (number := number_in(self.get("rank", cells))) is not None:
                return number + 1
        return next((column.rank for column in self.codes if cells[column.position]), None)


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold().replace("#", "no"))


def recognised(header: list[str], source: Source) -> set[str]:
    """The roles that some cell of this row names, if it is the header."""
    return {role for cell in header if len(cell) < 80 for role in _roles(cell, source)}


def header_score(source: Source, *either: str) -> Callable[[list[str]], int]:
    """Counts the roles that a row names, provided that one of them is in `either`."""

    def score(header: list[str]) -> int:
        roles = recognised(header, source)
        return len(roles) if roles.intersection(either) else 0

    return score


@lru_cache(maxsize=1 << 12)
def _roles(heading: str, source: Source) -> list[str]:
    names = [plain(heading)]
    roles = [role for role in _HEADINGS if role not in _MINOR and matches(role, names, source)]
    return roles + ["codes"] * bool(code_columns([heading], source.code_columns))


def find_columns(header: list[str], source: Source, name: str, *, notes: bool) -> Columns:
    """The columns of a table of notes, or else of a separate table of codes."""
    names = [plain(cell) for cell in header]
    found = {}
    for role in _HEADINGS if notes else _HEADINGS.keys() - {"text", "time"}:
        found[role] = at = matches(role, names, source)
        named = [name for name in flagged(role, source) if name != _NO_COLUMN]
        # The table of codes may hold the patient and the split in the notes' place.
        elsewhere = role != "text" and bool(source.codes or source.codes_sheet)
        if notes and len(at) < len(named) and not elsewhere:
            raise MissingColumn(
                f"{name} has no column {', '.join(named)} for --{role}_column."
                + (f" Its columns are {listing(header)}." if header else "")
            )
        if len(at) > max(1, len(named)) and role in ("text", "admission", "patient"):
            raise InputError(
                f"{name}: the {role} could be in any of {listing([header[i] for i in at])}. "
                f"Name the column with --{role}_column."
            )
    if not notes and not found["kind"] and "type" in names:
        found["kind"] = [names.index("type")]
    if not notes:  # Epic numbers an account's diagnoses under LINE.
        found["rank"] += found.pop("line")
        found["principal"] = found["principal"] or found["kind"]
    text = found.pop("text", [])
    single = {role: at[0] for role, at in found.items() if at}
    claimed = single.get("id", -1) in (single.get("admission"), single.get("patient"))
    if claimed and not source.id_column:
        del single["id"]
    taken = {*text, *single.values()}
    codes = [c for c in code_columns(header, source.code_columns) if c.position not in taken]
    base = re.escape(re.sub("(part)?0?1$", "", names[text[0]])) if len(text) == 1 else "(?!)"
    goes_on = re.compile(f"{base}((part)?[0-9]+|cont|contd|continued)")
    overflow = [i for i, name in enumerate(names) if goes_on.fullmatch(name) and i not in text]
    return Columns(text, by_rank(codes), single, [] if source.text_column else overflow)


def by_rank(columns: list[CodeColumn]) -> list[CodeColumn]:
    """The principal code first, and dx2 before dx10. In "dx, dx2" the first needs no number."""
    return sorted(columns, key=lambda column: 1 if column.rank is None else column.rank)


def listing(header: Sequence[str]) -> str:
    """The headings, but for any so long that it may be a note in a row taken for the header."""
    return ", ".join(cell.strip() for cell in header if 0 < len(cell.strip()) <= 40)


def flagged(role: str, source: Source) -> tuple[str, ...]:
    value = getattr(source, f"{role}_column", "")
    return value if isinstance(value, tuple) else (value,) if value else ()


def matches(role: str, names: list[str], source: Source) -> list[int]:
    if named := flagged(role, source):
        return [names.index(plain(name)) for name in named if plain(name) in names]
    for pattern in _HEADINGS[role]:
        if found := [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return found
    return []


def code_columns(header: list[str], patterns: Sequence[str]) -> list[CodeColumn]:
    """The columns that match a pattern; without patterns, those that are named for codes."""
    globs = ["*".join(map(plain, pattern.split("*"))) for pattern in patterns]
    names = [plain(cell) if len(cell) < 80 else "" for cell in header]
    counting = "icd8" in names  # Then icd9 and icd10 are the ninth and tenth codes.
    sure, worded, named = [], [], set()
    for position, name in enumerate(names):
        match = _CODES.fullmatch(name)
        said = match.groupdict("") if match else dict.fromkeys(_CODES.groupindex, "")
        kind = "procedure" if said["procedure"] or said["pcs"] else ""
        kind = "diagnosis" if said["diagnosis"] else kind
        revision = "" if counting else said["revision"] or said["later"]
        slot = said["rank"], said["early"] or said["number"]
        rank = 0 if re.fullmatch(_FIRST, slot[0]) else number_in(slot[1])
        if counting and said["revision"]:
            rank = int(said["revision"])
        column = CodeColumn(position, kind, revision, CM if said["cm"] else "", rank)
        if globs:
            sure += [column] * any(name and fnmatch.fnmatchcase(name, glob) for glob in globs)
        elif said["code"] or (match and "icd" in name) or said["diagnosis"] == "dx":
            sure.append(column)
            named.add((slot, kind))
        elif kind and name != "pr":  # Alone, that is a pulse rate.
            worded.append((slot, column))
    # "Diagnosis 2" holds words if "Diagnosis code 2" or "ICD 2" stands beside it, and else codes.
    sure += [c for slot, c in worded if not named & {(slot, ""), (slot, c.kind)}]
    return sorted(sure, key=lambda column: column.position)
