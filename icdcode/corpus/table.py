"""Rows of text from CSV, TSV, a workbook, Parquet or Feather. No cell is ever given a type."""

import csv
import itertools
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from icdcode.corpus.files import name_of, text_lines, too_long
from icdcode.corpus.layout import FRAME_SUFFIXES, WORKBOOK_SUFFIXES, suffix
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS

HEAD_ROWS = 30  # How far down the header may be.
_DELIMITERS = ",\t;|"
_ID_LIKE = re.compile(r"\s*\w([\w.-]*\w)?\s*")

Row = tuple[int, list[str]]
# How many of the wanted headings a row has.
HeaderScore = Callable[[list[str]], int]


class Number(str):
    """A workbook's cell that held a number, and so has kept no leading or trailing zero."""


class Table(NamedTuple):
    """`header` is empty if no row looked like one. Rows come with their number in the file."""

    name: str
    header: list[str]
    rows: Iterator[Row]


def read_table(
    path: Path, score: HeaderScore, codec: str, sheet: str = "", sheet_flag: str = ""
) -> Table:
    if suffix(path) in WORKBOOK_SUFFIXES:
        return _workbook(path, score, sheet, sheet_flag)
    if suffix(path) in FRAME_SUFFIXES:
        rows = _frame_rows(path)
        return Table(str(path), next(rows)[1], _filled(rows))
    return delimited(text_lines(path, codec), name_of(path), score)


def delimited(text: Iterator[str], name: str, score: HeaderScore) -> Table:
    """The delimiter is the one under which some early line reads best as the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS + 1))
    head = list(itertools.islice(text, HEAD_ROWS))
    # A line inside a quoted note is no header.
    inside = itertools.accumulate((line.count('"') % 2 for line in head), initial=0)
    outside = [line[:100_000].rstrip() * (1 - n % 2) for line, n in zip(head, inside, strict=False)]
    fits = {
        delimiter: _header_row(
            [
                next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                for line in outside
            ],
            score,
        )
        for delimiter in _DELIMITERS
    }
    delimiter = max(fits, key=lambda d: (fits[d][0], "".join(head[fits[d][1] :][:1]).count(d)))
    found, start = fits[delimiter]
    padded = bool(head) and f"{delimiter} " in head[start]
    lines = itertools.chain(head[start:], text)
    rows = _filled(_csv_rows(lines, name, start, delimiter=delimiter, skipinitialspace=padded))
    if not found:
        return Table(name, [], rows)
    header = next(rows)[1]
    return Table(name, header, _aligned(name, header, rows))


def _header_row(rows: Sequence[list[str]], score: HeaderScore) -> tuple[int, int]:
    """The best score and its row. One familiar word makes a header only below narrower titles."""
    best, widest = (0, 0), 0
    for index, cells in enumerate(rows):
        width = sum(bool(cell.strip()) for cell in cells)
        found = score(cells) if width else 0
        wider = width > widest and found == best[0] == 1 and widest == 1
        if wider or (found > best[0] and (found > 1 or width > widest)):
            best = found, index
        widest = max(widest, width)
    return best


def _filled(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def _csv_rows(lines: Iterator[str], name: str, number: int, **dialect: Any) -> Iterator[Row]:
    try:
        for cells in csv.reader(lines, strict=True, **dialect):
            number += 1
            yield number, cells
    except csv.Error as error:
        if "field limit" in str(error):
            raise too_long(f"{name}, row {number + 1}") from None
        raise InputError(
            f"{name}, row {number + 1}: a quotation mark is not closed where its cell ends, so "
            "the file is cut short or its text is not quoted properly. Export it again as CSV."
        ) from None


def _aligned(name: str, header: list[str], rows: Iterator[Row]) -> Iterator[Row]:
    """Rows as wide as the header. Empty cells may be missing at the end, but none may shift."""
    width, footer, previous = len(header), 0, header
    for number, cells in rows:
        if cells == header:
            continue
        if len(cells) == 1 < width and not _ID_LIKE.fullmatch(cells[0]):
            footer = footer or number * (not cells[0].startswith("#"))
            continue
        continued = len(previous) + len(cells) == width + 1 and " " in cells[0].strip()
        if footer or (continued and len(previous) < width and " " not in previous[0].strip()):
            raise InputError(
                f"{name}, row {footer or number}: part of a row stands on a line of its own. Put "
                "quotation marks around cells that hold line breaks, or export the table again."
            )
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise InputError(
                f"{name}, row {number}: {len(cells)} cells under {width} headings. Put quotation "
                "marks around cells that hold the separator, or export the table again."
            )
        previous = cells
        yield number, cells + [""] * (width - len(cells)) if len(cells) < width else cells
    if footer:
        logging.getLogger(__name__).warning(f"{name}: a footer from row {footer} on is not read.")


def _workbook(path: Path, score: HeaderScore, sheet: str, flag: str) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        names = [name for name in book.sheet_names if sheet.lower() in ("", name.lower())]
        if not names:
            raise InputError(
                f"{path} has no sheet {sheet!r}. It has {', '.join(book.sheet_names)}."
            )
        fits, frames = {}, {}
        for name in names:
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if loaded.height and (sheet or loaded.visible == "visible"):
                frames[name] = loaded.to_polars().fill_null("")
                fits[name] = _header_row(
                    list(map(list, frames[name].head(HEAD_ROWS).rows())), score
                )
        likely = [name for name in fits if fits[name][0]] or list(fits)
        likely = [name for name in likely if fits[name][0] > 1] or likely
        if len(likely) > 1:
            remedy = f"Choose one with {flag}." if flag else "Keep only one in the workbook."
            raise InputError(
                f"{path}: any of the sheets {', '.join(likely)} could be meant. {remedy}"
            )
        if not likely:
            return Table(str(path), [], iter(()))
        # Read as booleans, numbers are true or false and text is null.
        numbers = book.load_sheet(likely[0], header_row=None, skip_rows=0, dtypes="boolean")
        rows = _sheet_rows(frames[likely[0]], numbers.to_polars())
    except fastexcel.FastExcelError:
        raise InputError(
            f"{path} is not a readable workbook. If it is damaged or has a password, save it again."
        ) from None
    name, (found, start) = f"{path}, sheet {likely[0]}", fits[likely[0]]
    header = next(itertools.islice(rows, start, None))[1] if found else []
    return Table(name, header, (row for row in _filled(rows) if row[1] != header))


def _sheet_rows(texts: Any, numbers: Any) -> Iterator[Row]:
    for index, row in enumerate(zip(texts.iter_rows(), numbers.iter_rows(), strict=True), 1):
        cells = zip(*row, strict=True)
        yield index, [t.replace("_x000D_", "\r") if n is None else Number(t) for t, n in cells]


def _frame_rows(path: Path) -> Iterator[Row]:
    """The names of the columns, then the rows. A list becomes `[a;b]`."""
    import polars as pl

    def as_text(position: int, kind: pl.DataType) -> pl.Expr:
        column = pl.nth(position)
        if isinstance(kind, pl.List) and not kind.inner.is_nested():
            return "[" + column.cast(pl.List(pl.String)).list.join(";") + "]"
        unusable = kind.is_nested() or isinstance(kind, pl.Binary | pl.Duration)
        return pl.lit("") if unusable else column.cast(pl.String)

    try:
        scan = pl.scan_parquet if suffix(path) in (".parquet", ".pq") else pl.scan_ipc
        frame = scan(path.absolute(), glob=False)
        schema = frame.collect_schema()
        yield 0, schema.names()
        columns = (
            as_text(i, kind).fill_null("").alias(str(i)) for i, kind in enumerate(schema.dtypes())
        )
        batches = frame.select(columns).collect_batches(chunk_size=1024)
        yield from enumerate((list(row) for batch in batches for row in batch.iter_rows()), 1)
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(
            f"{path} is damaged, or not a {suffix(path)} file. Export it again."
        ) from None
