"""Recognises what each column of a table holds from its heading."""

import fnmatch
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from icdcode.corpus.source import Source
from icdcode.errors import InputError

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
    r"(?:principal|primary|secondary|main|other|additional|final|discharge|all|assigned)?"
    r"(?P<icd>icd(?P<revision>9|10)?(?:cm|(?P<pcs>pcs))?)?"
    r"(?:(?P<diagnosis>dx|dgns|diag|diagnosis|diagnoses)|(?P<procedure>pr|px|proc|prcdr|procedures?))?"
    r"(?:icd(?P<later>9|10)?(?:cm|pcs)?)?(?P<code>codes?|cd|labels?|targets?)?(?:list)?(?P<n>[0-9]{0,3})"
)


class CodeColumn(NamedTuple):
    position: int
    kind: str  # "" if the heading does not say.


@dataclass(frozen=True)
class Columns:
    """Positions in a row. `single` maps each of id, admission, patient, time... that is there."""

    text: list[int]
    codes: list[CodeColumn]
    single: dict[str, int]

    def get(self, role: str, cells: list[str]) -> str:
        return cells[self.single[role]] if role in self.single else ""


def plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold().replace("#", "no"))


def recognised(header: list[str], source: Source) -> set[str]:
    """The roles that some cell of this row names, if it is the header."""
    names = [plain(cell) if len(cell) < 80 else "" for cell in header]
    roles = {role for role in _HEADINGS if _matches(role, names, source)}
    return roles | {"codes"} if _code_columns(header, source.code_columns) else roles


def find_columns(header: list[str], source: Source, name: str, *, notes: bool) -> Columns:
    """The columns of a table of notes, or else of a separate table of codes."""
    names = [plain(cell) for cell in header]
    found = {}
    for role in _HEADINGS if notes else ("id", "admission", "revision", "kind"):
        found[role] = matches = _matches(role, names, source)
        flagged = _flagged(role, source)
        if notes and len(matches) < len(flagged):
            raise InputError(
                f"{name} has no column {', '.join(flagged)} for --{role}_column. "
                f"Its columns are {listing(header)}."
            )
        if len(matches) > max(1, len(flagged)) and role in ("text", "admission", "patient"):
            raise InputError(
                f"{name}: the {role} could be in any of {listing([header[i] for i in matches])}. "
                f"Name the column with --{role}_column."
            )
    text = found.pop("text", [])
    single = {role: matches[0] for role, matches in found.items() if matches}
    claimed = single.get("id", -1) in (single.get("admission"), single.get("patient"))
    if claimed and not source.id_column:
        del single["id"]
    taken = {*text, *single.values()}
    codes = [c for c in _code_columns(header, source.code_columns) if c.position not in taken]
    return Columns(text, codes, single)


def listing(header: Sequence[str]) -> str:
    return ", ".join(cell.strip() for cell in header if cell.strip())


def _flagged(role: str, source: Source) -> tuple[str, ...]:
    value = getattr(source, f"{role}_column", "")
    return value if isinstance(value, tuple) else (value,) if value else ()


def _matches(role: str, names: list[str], source: Source) -> list[int]:
    if flagged := _flagged(role, source):
        return [names.index(plain(name)) for name in flagged if plain(name) in names]
    for pattern in _HEADINGS[role]:
        if found := [i for i, name in enumerate(names) if re.fullmatch(pattern, name)]:
            return found
    return []


def _code_columns(header: list[str], patterns: Sequence[str]) -> list[CodeColumn]:
    globs = ["*".join(map(plain, pattern.split("*"))) for pattern in patterns]
    columns, worded = [], []
    for position, cell in enumerate(header):
        name = plain(cell) if len(cell) < 80 else ""
        match = _CODES.fullmatch(name)
        kind = ""
        if match and (match["diagnosis"] or match["procedure"] or match["pcs"]):
            kind = "diagnosis" if match["diagnosis"] else "procedure"
        if globs:
            if name and any(fnmatch.fnmatchcase(name, pattern) for pattern in globs):
                columns.append(CodeColumn(position, kind))
        elif match and (match["code"] or "icd" in name or (kind and match["n"])):
            columns.append(CodeColumn(position, kind))
        elif kind:
            worded.append((name, CodeColumn(position, kind)))
    # "Diagnosis" beside "Diagnosis code" or "ICD code" holds words, and alone it holds codes.
    named = {column.kind for column in columns if not header[column.position].strip()[-1].isdigit()}
    columns += [c for name, c in worded if name.endswith(("dx", "px")) or not named & {"", c.kind}]
    return sorted(columns)
