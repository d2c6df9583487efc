"""Recognises what each column of a table holds from its heading."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from icdcode.codes.label import OTHER
from icdcode.codes.resolve import NUMBERS, Written
from icdcode.corpus.code_cells import codes_in, row_hints
from icdcode.corpus.source import Source
from icdcode.corpus.table import Number
from icdcode.storage.errors import InputError

_NO_COLUMN = "none"  # As in --admission_column=none, where a heading misleads.
_NUMBER = "(id|no|num|nbr|number|key)"
_NOTE = "(note|document|doc|report|record|file|case)"
_STAY = "(admission|hadm|encounter|enc|visit|stay|episode|spell|account|acct|hospitali[sz]ation)"
_WHEN = "(datetime|timestamp|time|date|dttm|dt)"
# Headings in lower case, without spaces or punctuation. An earlier pattern wins over a later one.
_HEADINGS = {
    "text": (
        f"({_NOTE}|clinical|clinicalnote|full|free|discharge|summary|dischargesummary)?(text|txt)",
        "(clinical|discharge|progress)(notes?|summary|letter)|note(body|content)",
        "notes?|report|narrative|document|summary|body|content|letter|abstract|texto",
    ),
    "id": (f"{_NOTE}{_NUMBER}", "id", "file(name)?", "rowid"),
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
    "split": ("(data)?split|partition|subset|set",),
    "revision": ("(icd|code)(version|revision|ver)",),
    "kind": ("(code|icd)?kind|(code|icd)type|(code|coding)?system",),
}
_CODES = re.compile(
    "(?P<rank>principal|primary|secondary|main|other|additional)?(final|discharge|all|assigned)?"
    "(icd(?P<revision>9|10)?(cm|(?P<pcs>pcs))?)?"
    "((?P<diagnosis>dx|dgns|diag|diagnos[ie]s)|(?P<procedure>pr|px|proc|prcdr|procedures?))?"
    "(?P<early>[0-9]{1,3}(?=[a-z]))?(icd(?P<later>9|10)?(cm|pcs)?)?"
    "(?P<code>codes?|cd|labels?|targets?)?(list)?(?P<number>[0-9]{1,3})?"
)


class CodeColumn(NamedTuple):
    position: int
    kind: str  # This and the next are "" if the heading does not say.
    revision: str


@dataclass(frozen=True)
class Columns:
    """Positions in a row. `single` maps each of id, admission, patient, time... that is there."""

    text: list[int]
    codes: list[CodeColumn]
    single: dict[str, int]
    one_kind: bool  # Procedures alone need no --kinds.

    def get(self, role: str, cells: list[str]) -> str:
        return cells[self.single[role]] if role in self.single else ""

    def codes_of(self, cells: list[str], source: Source) -> list[Written] | None:
        """The row's codes of the wanted kinds, or None if it has no code of any kind."""
        row_kind, row_revision = row_hints(self.get("kind", cells), self.get("revision", cells))
        opaque = source.code_system == OTHER
        found: list[Written] | None = None
        for position, kind, revision in self.codes:
            value, kind = cells[position], kind or row_kind
            column = NUMBERS if isinstance(value, Number) else str(position)
            codes = codes_in(value, kind, row_revision or revision, column, opaque)
            if codes is not None:
                found = found or []
                found += codes if self.one_kind or source.reads(kind) else ()
        return found


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold().replace("#", "no"))


def recognised(header: list[str], source: Source) -> set[str]:
    """The roles that some cell of this row names, if it is the header."""
    names = [plain(cell) if len(cell) < 80 else "" for cell in header]
    roles = {role for role in _HEADINGS if matches(role, names, source)}
    return roles | {"codes"} if code_columns(header, source.code_columns) else roles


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
            raise InputError(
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
    text = found.pop("text", [])
    single = {role: at[0] for role, at in found.items() if at}
    claimed = single.get("id", -1) in (single.get("admission"), single.get("patient"))
    if claimed and not source.id_column:
        del single["id"]
    taken = {*text, *single.values()}
    codes = [c for c in code_columns(header, source.code_columns) if c.position not in taken]
    unset = source.code_system == "auto" and source.kinds == Source().kinds
    return Columns(text, codes, single, unset and {c.kind for c in codes} == {"procedure"})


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
        column = CodeColumn(position, kind, revision)
        slot = said["rank"], said["early"] or said["number"]
        if globs:
            sure += [column] * any(name and fnmatch.fnmatchcase(name, glob) for glob in globs)
        elif said["code"] or (match and "icd" in name) or said["diagnosis"] == "dx":
            sure.append(column)
            named.add((slot, kind))
        elif kind and name != "pr":  # Alone, that is a pulse rate.
            worded.append((slot, column))
    # "Diagnosis 2" holds words if "Diagnosis code 2" or "ICD 2" stands beside it, and else codes.
    sure += [c for slot, c in worded if not named & {(slot, ""), (slot, c.kind)}]
    return sorted(sure)
