"""Corrects what a table's headings suggest by what its first rows hold."""

import itertools
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from icdcode.corpus.code_cells import has_icd_codes
from icdcode.corpus.columns import (
    Columns,
    by_rank,
    code_columns,
    find_columns,
    flagged,
    plain,
    recognised,
)
from icdcode.corpus.note_parts import runs_on
from icdcode.corpus.record import cell, number_in
from icdcode.corpus.source import Source
from icdcode.corpus.table import FOOTER, Row, Table
from icdcode.storage.errors import InputError

_SAMPLE = 200
# What pandas, polars, R and Excel call a column that has no heading.
_UNNAMED = re.compile(
    r"\s*|unnamed: \d+|_+(unnamed|duplicated)_+\d+|(\.\.\.|x\.?|column ?)\d+", re.I
)
_ABOUT_A_CODE = re.compile("desc|title|name|text|term|poa|present|date|type|flag|version")
_NEAR_CODES = re.compile("dx|diag|icd|proc|code|morbid|principal|primary|secondary")
_BESIDE_A_CODE = re.compile(f"{_NEAR_CODES.pattern}|desc|title|poa|present|^(name|term|text|type)$")
_ONLY_A_RANK = re.compile("(principal|primary|main|secondary|additional|other)[0-9]*")
_PROSE_WORDS = 8
# The first cell of a row that a report adds: a total, a page number or a ruled line.
_REPORT_LINE = re.compile(
    r"(grand |sub-?|\S{0,30}[0-9] )?totals?( (rows|records|count))?\W*([0-9][0-9,]*( \w+)?)?"
    r"|page [0-9]+ (of|/) [0-9]+|[-=]{2,}",
    re.I,
)
_FIGURE = re.compile(r"[-=0-9,. ]*")
_SAYS_ID = re.compile(r".*(id|no|num|nbr|number|key|csn|mrn)")
# A type of visit, a date or a length of stay.
_NO_ADMISSION = re.compile(
    r"(\d\d?\W+)?\D+[a-z]{2}\W*|a&e|ip|op|ed|er|dc|[yneiou]|\d+(\.\d*[1-9]\d*|\s*(d|days?|nights?))"
    r"|(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[a-z]{3,})[-/. ](\d\d|\d{4}))([ t].*)?",
    re.I,
)
_NO_PATIENT = re.compile(r"(in|out)[- ]?patient|ip|op|y(es)?|no?|true|false|new|established", re.I)
_SEQUENCE = re.compile("(note|text)?(seq|sequence|order|index|line)(id|no|num|nbr|number)?")

Rows = list[list[str]]


def columns_of(table: Table, source: Source, *, notes: bool) -> tuple[Table, Columns]:
    """The table with a header of one row, and the columns of its notes or else of its codes."""
    body = _without_report_lines(table)
    sample = list(itertools.islice(body, _SAMPLE))
    header = ["" if _UNNAMED.fullmatch(heading) else heading for heading in table.header]
    if sample and _is_second_header(header, sample[0][1], source):
        header = _one_header(header, sample.pop(0)[1], source)
    table = table._replace(header=header, rows=itertools.chain(sample, body))
    rows = [cells for _, cells in sample]
    columns = find_columns(header, source, table.name, notes=notes)
    if not source.code_columns:
        columns = _with_ranked(columns, header, rows)
    columns = _widened(columns, header, rows)
    if columns.text or "id" in columns.single:
        columns = replace(columns, single=_true_ids(table, columns, rows, source))
    columns = _with_others(columns, header, rows)
    ids = [(columns.get("id", cells), columns.get("admission", cells)) for cells in rows]
    named = [pair for pair in ids if any(map(cell, pair))]
    return table, replace(columns, repeats_ids=len(set(named)) < len(named))


def _without_report_lines(table: Table) -> Iterator[Row]:
    for row in table.rows:
        filled = filter(None, map(str.strip, row[1]))
        if _REPORT_LINE.fullmatch(next(filled, "")) and all(map(_FIGURE.fullmatch, filled)):
            table.left_out[FOOTER] += 1
        else:
            yield row


def _with_ranked(columns: Columns, header: list[str], rows: Rows) -> Columns:
    """Adds the columns of codes that are headed only "Principal" or "Secondary 2"."""
    headings = [
        f"{heading} code"
        if _ONLY_A_RANK.fullmatch(plain(heading)) and _hold_codes(rows, position)
        else ""
        for position, heading in enumerate(header)
    ]
    ranked = code_columns(headings, ())
    single = {role: at for role, at in columns.single.items() if not headings[at]}
    return replace(columns, codes=by_rank([*columns.codes, *ranked]), single=single)


def _with_others(columns: Columns, header: list[str], rows: Rows) -> Columns:
    """Sorts the columns that are not read by what they seem to hold."""
    taken = {*columns.text, *columns.overflow, *columns.single.values()}
    taken |= {column.position for column in columns.codes}
    unread, prose, details = [], [], []
    for position, name in enumerate(map(plain, header)):
        if position in taken:
            continue
        if (_NEAR_CODES.search(name) or name.isdigit()) and _hold_codes(rows, position):
            unread.append(position)
        elif name and not _BESIDE_A_CODE.search(name):
            details.append(position)
            values = _values(rows, position)
            if sum(value.count(" ") + 1 >= _PROSE_WORDS for value in values) * 2 > len(values):
                prose.append(position)
    return replace(columns, unread=unread, prose=prose, details=details)


def _hold_codes(rows: Rows, position: int) -> bool:
    values = _values(rows, position)
    return _are_codes(values) and not all(map(str.isdigit, values))


def _values(rows: Rows, position: int) -> list[str]:
    return [value for cells in rows if (value := cell(cells[position]))]


def _are_codes(values: list[str]) -> bool:
    return sum(has_icd_codes(value) for value in values if len(value) < 2000) * 2 > len(values)


def _is_second_header(header: list[str], cells: list[str], source: Source) -> bool:
    """Whether the first row goes on with the header, as "Principal, 2, 3" under "Diagnoses"."""
    if all(header) or any(
        len(value) > 40 or re.search(r"\d{3}|[A-Z]\d\d", value) for value in cells
    ):
        return False
    pairs = zip(header, cells, strict=False)
    tall = [heading for heading, below in pairs if below.strip() in ("", heading.strip())]
    needed = recognised(header, source) & {"text", "id", "admission"}
    return bool(needed) and needed <= recognised(tall, source)


def _one_header(header: list[str], second: list[str], source: Source) -> list[str]:
    joined = []
    above = ""
    for own, below in zip(header, second, strict=False):
        above = own or above
        both = f"{above} {below}".strip()
        if below.strip() in ("", own.strip()):
            joined.append(own)
        elif recognised([both], source) or _ABOUT_A_CODE.search(plain(below)):
            joined.append(both)
        else:
            joined.append(above if code_columns([above], source.code_columns) else below)
    return joined


def _widened(columns: Columns, header: list[str], rows: Rows) -> Columns:
    """Adds the columns without a heading that follow one of codes or of text."""

    def following(position: int) -> list[int]:
        return [*itertools.takewhile(lambda i: not header[i], range(position + 1, len(header)))]

    codes = []
    for column in columns.codes:
        codes.append(column)
        for position in following(column.position):
            values = _values(rows, position)
            # Words beside ICD codes are their titles, or remarks.
            words = values and not any(map(has_icd_codes, values))
            if not (words and _are_codes(_values(rows, column.position))):
                codes.append(column._replace(position=position))
    text = columns.text
    if len(text) == 1:
        more = [i for i in following(text[0]) if any(" " in v for v in _values(rows, i))]
        columns = replace(columns, overflow=[*columns.overflow, *more])
    return replace(columns, codes=codes)


def _true_ids(table: Table, columns: Columns, rows: Rows, source: Source) -> dict[str, int]:
    """`columns.single`, corrected where the values belie a heading of ids or line numbers."""
    single, names = dict(columns.single), [plain(heading) for heading in table.header]
    for role in ("admission", "patient", "line"):
        if role not in single or flagged(role, source):
            continue
        name, heading = names[single[role]], table.header[single[role]]
        values = _values(rows, single[role])
        if role == "line":
            misleading = not _numbers_lines(values, columns, rows)
        else:
            other = _NO_ADMISSION if role == "admission" or name == "subject" else _NO_PATIENT
            unlike = sum(bool(other.fullmatch(value)) for value in values)
            misleading = not _SAYS_ID.fullmatch(name) and unlike > 0.8 * len(values)
        if misleading:
            del single[role]
            logging.getLogger(__name__).info(
                f"{table.name}: by its values, {heading} is not the column of the {role}. If it "
                f"is, pass --{role}_column."
            )
        elif role == "admission" and "patient" not in single and _may_count(name, columns, rows):
            raise InputError(
                f"{table.name}: does {heading} identify an admission, or count visits or days? "
                f'Pass --admission_column="{heading}" to join its notes, or '
                "--admission_column=none to keep them apart."
            )
    sequences = [position for position, name in enumerate(names) if _SEQUENCE.fullmatch(name)]
    unsaid = "line" not in single and not flagged("line", source)
    if sequences and unsaid and columns.text and _has_split_notes(columns, rows):
        single["line"] = sequences[0]
    if "line" in single and single.get("rank") == single["line"]:
        del single["rank"]
    return single


def _has_split_notes(columns: Columns, rows: Rows) -> bool:
    """Whether a note's id has several texts, or else a sentence runs on into the next row."""
    role = "id" if "id" in columns.single else "admission"
    texts = dict.fromkeys((columns.get(role, cells), cells[columns.text[0]]) for cells in rows)
    ids = [id for id, text in texts if id and text]
    if role == "id":
        return len(ids) > len(set(ids))
    pairs = itertools.pairwise(texts)
    return any(
        id and id == next_id and runs_on(text, more) for (id, text), (next_id, more) in pairs
    )


def _numbers_lines(values: list[str], columns: Columns, rows: Rows) -> bool:
    """Whether the values number each note's lines, and not the rows of the whole table."""
    if not values or any(number_in(value) is None for value in values):
        return False
    notes = {(columns.get("id", cells), columns.get("admission", cells)) for cells in rows}
    return len(set(values)) < len(values) or len(notes - {("", "")}) == 1


def _may_count(name: str, columns: Columns, rows: Rows) -> bool:
    """Whether a small number ties together notes that need not belong together."""
    position = columns.single["admission"]
    if _SAYS_ID.fullmatch(name) or "line" in columns.single or not columns.text:
        return False
    if any(len(value) > 2 for value in _values(rows, position)):
        return False
    codes: dict[tuple[str, str], set[str]] = defaultdict(set)
    for cells in rows:
        if (value := cell(cells[position])) and (text := cell(cells[columns.text[0]])):
            own = (cell(cells[column.position]) for column in columns.codes)
            codes[value, text].update([text] if name == "stay" else filter(None, own))
    different = {(value, frozenset(own)) for (value, _), own in codes.items() if own}
    return len(different) > len({value for value, _ in different})
