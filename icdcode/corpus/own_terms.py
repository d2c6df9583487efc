"""A hospital's own abbreviations and phrases, as `--terms` names them."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from icdcode.codes.catalogue import standing
from icdcode.codes.label import OTHER, Label
from icdcode.codes.written import Written, read_code
from icdcode.corpus.code_cells import REMARK, codes_in
from icdcode.corpus.columns import code_columns, plain
from icdcode.corpus.record import DITTO, cell
from icdcode.corpus.table import read_table
from icdcode.storage.errors import InputError

MOST_ROWS = 200_000
# An earlier pattern wins over a later one.
_HEADINGS = {
    "term": ("(local|our)?(term|abbreviation|abbrev|abbr|acronym|phrase|shorthand)s?", "text"),
    "meaning": (
        "meanings?|standsfor|expansion|means|definition|(full|long)(form|name|term|text)",
        "description",
    ),
}
_REMEDY = "Head the columns term, and meaning or code."


class OwnTerms(NamedTuple):
    meanings: Sequence[tuple[str, str]] = ()  # A term, and the words that it stands for.
    codes: Sequence[tuple[str, Label]] = ()


def read_own_terms(path: str | None, systems: Sequence[str]) -> OwnTerms:
    """Without a header, the term is the first column, and the others its meaning or codes."""
    if not path:
        return OwnTerms()
    meanings, codes, bare = [], [], []
    for place, term, meaning, code_cells in _entries(Path(path).expanduser()):
        labels = [label for value in code_cells for label in _labels(value, systems, place)]
        if _is_code(meaning, systems):
            labels, meaning = labels + _labels(meaning, systems, place), ""
        codes += [(term, label) for label in dict.fromkeys(labels)]
        if meaning:
            meanings.append((term, meaning))
        elif not labels:
            bare.append(place)
    if not meanings and not codes:
        raise InputError(f"{path} gives no term a meaning or a code. {_REMEDY}")
    if bare:
        logging.getLogger(__name__).warning(
            f"Left out: {len(bare):,} terms with neither meaning nor code, first at {bare[0]}."
        )
    return OwnTerms(meanings, codes)


def _entries(path: Path) -> Iterator[tuple[str, str, str, list[str]]]:
    """Each row's place, term, meaning and cells of codes."""
    table = read_table(path, lambda row: len(_columns(row)))
    at = _columns(table.header)
    if at and ("term" not in at or len(at) < 2):
        raise InputError(f"{table.name} is not a table of terms. {_REMEDY}")
    above = ["", ""]
    for count, (place, cells) in enumerate(table.placed_rows()):
        if count == MOST_ROWS:
            raise InputError(f"{table.name} has over {MOST_ROWS:,} terms, which is the limit.")
        if at:
            meaning = cells[at["meaning"][0]] if "meaning" in at else ""
            cells = [cells[at["term"][0]], meaning, *(cells[i] for i in at.get("code", ()))]
        row = [value.strip() for value in [*cells, ""]]
        pairs = zip(row, above + row[len(above) :], strict=False)
        row = [earlier if own.lower() in DITTO else own for own, earlier in pairs]
        row[0] = row[0] or above[0]  # A further meaning or code of the term above.
        above = row
        if not row[0]:
            raise InputError(f"{place} lacks a term. {_REMEDY}")
        # As a term "NA" is sodium, and only elsewhere an empty cell.
        yield place, " ".join(row[0].split()), " ".join(cell(row[1]).split()), row[2:]


def _columns(header: list[str]) -> dict[str, list[int]]:
    found = {
        role: [
            position
            for pattern in patterns
            for position, heading in enumerate(header)
            if re.fullmatch(pattern, plain(heading))
        ]
        for role, patterns in _HEADINGS.items()
    }
    # A term's meaning may well be "diagnosis" or "procedure", so alone they make no header.
    found["code"] = [column.position for column in code_columns(header, ()) if found["term"]]
    return {role: positions for role, positions in found.items() if positions}


def _is_code(meaning: str, systems: Sequence[str]) -> bool:
    """Whether a meaning opens with a code, or a mistyped one. "B12 deficiency" does not."""
    first = re.split(r"[\s;,]", meaning)[0]
    # Nor do "250 mg" and "T12 fracture", whose first words are codes too.
    plainly = "." in first[3:] or not meaning[len(first) :].lstrip()[:1].isalpha()
    labels = (read_code(Written(first), system) for system in systems if system != OTHER)
    return any(
        label and plainly and ("." in first or standing(label) != "unknown") for label in labels
    )


def _labels(value: str, systems: Sequence[str], place: str) -> list[Label]:
    found = []
    for code in codes_in(value, Written(""), OTHER in systems) or ():
        if code.kind == REMARK:
            continue
        readings = filter(None, (read_code(code, system) for system in systems))
        known = [it for it in readings if it.system == OTHER or standing(it) != "unknown"]
        if not known:
            raise InputError(
                f"{place}: its code is not one of {' or '.join(systems)}. Correct it, or give a "
                "meaning in words."
            )
        found.append(known[0])
    return found
