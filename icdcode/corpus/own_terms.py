"""A hospital's own abbreviations and phrases, as `--terms` names them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from icdcode.codes.catalogue import standing
from icdcode.codes.label import OTHER, Label, parse
from icdcode.corpus.columns import plain
from icdcode.corpus.source import Source
from icdcode.corpus.table import read_table
from icdcode.storage.errors import InputError

MOST_ROWS = 200_000
_HEADINGS = {
    "term": ("term", "terms", "abbreviation", "abbrev", "phrase", "shorthand", "text"),
    "meaning": ("meaning", "standsfor", "expansion", "means", "definition", "description"),
    "code": ("code", "icd", "icdcode", "icd10", "icd10code", "icd10cm", "icd9", "icd9code"),
}
_REMEDY = "Head the columns term, and meaning or code."


class OwnTerms(NamedTuple):
    meanings: Sequence[tuple[str, str]] = ()  # A term, and the words that it stands for.
    codes: Sequence[tuple[str, Label]] = ()


def read_own_terms(path: str | None, systems: Sequence[str]) -> OwnTerms:
    """Without a header, the term is the first column, and the second its meaning or code."""
    if not path:
        return OwnTerms()

    def columns(header: list[str]) -> dict[str, int]:
        named = [(plain(name), at) for at, name in enumerate(header)][::-1]
        return {role: at for role, names in _HEADINGS.items() for x, at in named if x in names}

    table = read_table(Path(path).expanduser(), lambda row: len(columns(row)), Source().codec)
    at = columns(table.header) or {"term": 0, "meaning": 1}
    if "term" not in at or len(at) < 2:
        raise InputError(f"{table.name} is not a table of terms. {_REMEDY}")
    meanings, codes = [], []
    for count, (number, cells) in enumerate(table.rows):
        if count == MOST_ROWS:
            raise InputError(f"{table.name} has over {MOST_ROWS:,} terms, which is the limit.")
        row = {role: cells[i].strip() for role, i in at.items() if i < len(cells)}
        term, meaning, code = (row.get(role, "") for role in _HEADINGS)
        if not term or not (meaning or code):
            raise InputError(f"{table.name}, row {number} lacks a term, or its meaning. {_REMEDY}")
        label = _label(code or meaning, [x for x in systems if code or x != OTHER])
        if label and (label.system == OTHER or standing(label) != "unknown"):
            codes.append((term, label))
        elif code or label:
            raise InputError(
                f"{table.name}, row {number}: its code is not one of {' or '.join(systems)}. "
                "Correct it, or give a meaning in words."
            )
        if meaning and not _label(meaning, [x for x in systems if x != OTHER]):
            meanings.append((term, meaning))
    return OwnTerms(meanings, codes)


def _label(text: str, systems: Sequence[str]) -> Label | None:
    return next(filter(None, (parse(text, system) for system in systems)), None)
