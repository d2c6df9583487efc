"""The notes in a table's rows."""

import logging
from collections import Counter
from collections.abc import Iterator

from icdcode.corpus.code_cells import is_single
from icdcode.corpus.column_values import columns_of
from icdcode.corpus.columns import Columns, listing, plain
from icdcode.corpus.files import MissingColumn, NoNotes
from icdcode.corpus.note_parts import joined, runs_on
from icdcode.corpus.note_text import readable
from icdcode.corpus.record import (
    DITTO,
    Record,
    cell,
    id_or_placeholder,
    identifier,
    is_real,
    number_in,
)
from icdcode.corpus.source import Source
from icdcode.corpus.table import OTHER_SHEETS, Table
from icdcode.corpus.workbook import EXCEL_CELL, Merged
from icdcode.storage.errors import InputError

UNREAD_COLUMNS = "cells that look like codes, in columns that are not read as codes"
UNREAD_PROSE = "cells that look like notes, in columns that are not read as text"
_IDENTITY = ("id", "admission", "patient", "time")
_LONGEST_REMARK = 200  # A longer cell is taken for a note.

_log = logging.getLogger(__name__)


def table_notes(
    table: Table, source: Source, left_out: Counter[str], need_codes: bool
) -> Iterator[Record]:
    table, columns = columns_of(table, source, notes=True)
    if not columns.text:
        longest = max((len(value) for _, cells in table.rows for value in cells), default=0)
        if longest or table.header:
            raise (NoNotes if longest <= _LONGEST_REMARK else MissingColumn)(
                f"{table.name} has no column headed text, note or the like. Name the column of "
                "note text with --text_column, or add a header row."
            )
        return
    if need_codes and not columns.codes:
        raise MissingColumn(
            f"{table.name} has no column of codes among {listing(table.header)}. Name them with "
            "--code_columns, or give --codes a separate table."
        )
    _report(table, columns, source)
    # A row_id differs between the rows of one note.
    named = "id" in columns.single and plain(table.header[columns.single["id"]]) != "rowid"
    identity = _IDENTITY if named else _IDENTITY[1:]
    above, above_cells = None, table.header
    for place, cells in table.placed_rows():
        row = _record(place, cells, columns, source, named, left_out)
        if columns.unread:
            left_out[UNREAD_COLUMNS] += sum(bool(cell(cells[i])) for i in columns.unread)
        if columns.prose and not source.text_column:
            left_out[UNREAD_PROSE] += sum(bool(cell(cells[i])) for i in columns.prose)
        if above:
            text = _first_text(cells, columns)
            tied = _is_named(above) or is_real(above.patient) or isinstance(text, Merged)
            # Without ids, any other column may show that a row is about someone else.
            apart = not tied and any(
                _own(cells[i]) not in ("", above_cells[i].strip()) for i in columns.details
            )
            if not apart and _continues(above, row, text, identity):
                continue
            yield above
        above, above_cells = row, cells
    if above:
        yield above
    table.left_out[OTHER_SHEETS] -= bool(source.codes_sheet)
    left_out.update(+table.left_out)


def _record(
    place: str,
    cells: list[str],
    columns: Columns,
    source: Source,
    named: bool,
    left_out: Counter[str],
) -> Record:
    text, several = _first_text(cells, columns), len(columns.text) > 1
    if several:
        text = "\n\n".join(readable(cells[position], place, left_out) for position in columns.text)
    elif more := [cells[i] for i in columns.overflow if cell(cells[i])]:
        text, several = readable(joined([text, *more]), place, left_out), True
    line = None
    if "line" in columns.single:
        line = number_in(cell(columns.get("line", cells)) or "1")
        if line is None:
            raise InputError(
                f"{place}: the line number is not a whole number. Correct it, or name the right "
                "column with --line_column ('none' for no column)."
            )
    codes = columns.codes_of(cells, source)
    return Record(
        place,
        text if len(text) > 8 or line is not None or cell(text) else "",
        id=identifier(columns.get("id", cells), place) if named or line is None else "",
        admission=id_or_placeholder(columns.get("admission", cells), place),
        patient=id_or_placeholder(columns.get("patient", cells), place),
        codes=codes,
        time=cell(columns.get("time", cells)),
        split=cell(columns.get("split", cells)),
        known_by_text=not named and codes is not None and (not codes or is_single(codes)),
        code_rank=columns.rank_of(cells, codes),
        line=line,
        extracted=several,
    )


def _first_text(cells: list[str], columns: Columns) -> str:
    text = cells[columns.text[0]]
    return "" if len(text) < 6 and text.strip().lower() in DITTO else text


def _own(value: str) -> str:
    return "" if value.strip().lower() in DITTO else cell(value)


def _continues(above: Record, row: Record, text: str, identity: tuple[str, ...]) -> bool:
    """Adds a row to the note above, if it names no other and brings only codes or a sentence's end.

    `text` is the row's cell. Where no id tells rows apart, NULL there is a missing note.
    """
    blank = not (cell(text) if _is_named(above) else text.strip())
    blank = blank and not row.text.strip()
    if not (blank or isinstance(text, Merged) or row.codes is None or row.line is not None):
        return False
    if any(getattr(row, key) not in ("", getattr(above, key)) for key in identity):
        return False
    if row.line is not None and not blank:
        if row.line == (above.line or 0) + 1:  # Only a note's first line may have its ids.
            for key in identity:
                setattr(row, key, getattr(above, key))
        return False
    if blank or isinstance(text, Merged):
        if row.codes is None:
            return False
    elif any(getattr(row, key) for key in identity) or not _is_cut(above, row):
        return False
    else:
        above.text, above.extracted = joined([above.text, row.text]), True
    row.text = ""
    above.more_rows.append(row)
    return True


def _is_cut(above: Record, row: Record) -> bool:
    cut = runs_on(above.text, row.text) or len(above.text) == EXCEL_CELL
    return _is_named(above) and cut


def _is_named(note: Record) -> bool:
    return bool(note.id) or is_real(note.admission)


def _report(table: Table, columns: Columns, source: Source) -> None:
    def named(positions: list[int]) -> str:
        blank = sum(not table.header[i] for i in positions)
        more = f" and {blank} without a heading" if blank else ""
        return listing([table.header[i] for i in positions]) + more

    used = {"text": columns.text + columns.overflow, "codes": [c.position for c in columns.codes]}
    used |= {role: [position] for role, position in columns.single.items()}
    found = (f"{role}: {named(at)}" for role, at in used.items() if at)
    _log.info(f"Columns of {table.name}: {'; '.join(found)}")
    if columns.unread:
        _log.warning(
            f"{table.name}: not read as codes: {named(columns.unread)}. To read them, name every "
            "column of codes with --code_columns."
        )
    if columns.prose and not source.text_column:
        _log.warning(
            f"{table.name}: not read as text: {named(columns.prose)}. To read them, name every "
            "column of text with --text_column."
        )
