"""Rows of text from CSV, TSV, a workbook, Parquet or Feather. No cell is ever given a type."""

import csv
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from icdcode.corpus.files import lines, name_of, open_text, too_long
from icdcode.corpus.layout import FRAME_SUFFIXES, WORKBOOK_SUFFIXES, suffix
from icdcode.errors import InputError
from icdcode.notes import MAX_CHARACTERS

_DELIMITERS = ",\t;|"
_TITLE_ROWS = 30  # How far down the header may be.

Row = tuple[int, list[str]]
# How much a row looks like the header that the caller wants; 0 for not at all.
HeaderScore = Callable[[list[str]], int]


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
        return _below_header(str(path), _frame_rows(path), score)
    return delimited(text_lines(path, codec), name_of(path), score)


def text_lines(path: Path, codec: str) -> Iterator[str]:
    with open_text(path, codec) as stream:
        yield from lines(stream, name_of(path))


def delimited(text: Iterator[str], name: str, score: HeaderScore) -> Table:
    """The delimiter is the one under which some early line reads best as the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS + 1))
    head = list(itertools.islice(text, _TITLE_ROWS))
    if head and "\0" in head[0]:
        raise InputError(f"{name} is not plain text. If it is UTF-16, pass --encoding=utf-16.")
    best, start, delimiter = (0, 0), 0, max(_DELIMITERS, key="".join(head[:1]).count)
    for index, line in enumerate(head):
        for candidate in _DELIMITERS if len(line) < 100_000 else "":
            cells = next(
                csv.reader([line.rstrip("\r\n")], delimiter=candidate, skipinitialspace=True)
            )
            if (fit := (score(cells), 0)) > best:
                best, start, delimiter = fit, index, candidate
    rows = _csv_rows(itertools.chain(head[start:], text), name, delimiter, start)
    if not best[0]:
        return Table(name, [], (row for row in rows if any(map(str.strip, row[1]))))
    return _with_header(name, next(rows)[1], rows)


def _csv_rows(text: Iterator[str], name: str, delimiter: str, skipped: int) -> Iterator[Row]:
    ended = False

    def watched() -> Iterator[str]:
        nonlocal ended
        yield from text
        ended = True

    number = skipped
    try:
        for cells in csv.reader(watched(), delimiter=delimiter, skipinitialspace=False):
            number += 1
            if ended:  # The reader asked for more only because a quotation mark was open.
                raise InputError(
                    f"{name}, row {number}: a quotation mark is never closed, so the file is cut "
                    "short or its text is not quoted properly. Export it again as CSV."
                )
            yield number, cells
    except csv.Error:
        raise too_long(f"{name}, row {number + 1}") from None


def _below_header(name: str, rows: Iterator[Row], score: HeaderScore) -> Table:
    head = list(itertools.islice(rows, _TITLE_ROWS))
    scores = [score(cells) for _, cells in head]
    if not any(scores):
        rest = itertools.chain(head, rows)
        return Table(name, [], (row for row in rest if any(map(str.strip, row[1]))))
    start = scores.index(max(scores))
    return _with_header(name, head[start][1], itertools.chain(head[start + 1 :], rows))


def _with_header(name: str, header: list[str], rows: Iterator[Row]) -> Table:
    width = len(header)

    def body() -> Iterator[Row]:
        for number, cells in rows:
            if len(cells) > width and any(map(str.strip, cells[width:])):
                raise InputError(
                    f"{name}, row {number}: {len(cells)} cells under {width} headings. Put "
                    "quotation marks around cells that hold the separator, or export it again."
                )
            if any(map(str.strip, cells)) and cells != header:
                yield number, cells + [""] * (width - len(cells)) if len(cells) < width else cells

    return Table(name, header, body())


def _workbook(path: Path, score: HeaderScore, sheet: str, flag: str) -> Table:
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        names = [name for name in book.sheet_names if sheet.lower() in ("", name.lower())]
        if not names:
            raise InputError(
                f"{path} has no sheet {sheet!r}. It has {', '.join(book.sheet_names)}."
            )
        sheets = [book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string") for n in names]
        sheets = [s for s in sheets if sheet or s.visible == "visible"]
        frames = {s.name: s.to_polars() for s in sheets if s.height}
    except fastexcel.FastExcelError:
        raise InputError(
            f"{path} is not a readable workbook. If it is damaged or has a password, save it again."
        ) from None
    tables = {
        name: _below_header(f"{path}, sheet {name}", _sheet_rows(frame), score)
        for name, frame in frames.items()
    }
    likely = [name for name, table in tables.items() if table.header] or list(tables)
    if len(likely) > 1:
        remedy = f"Choose one with {flag}." if flag else "Keep only one in the workbook."
        raise InputError(f"{path}: any of the sheets {', '.join(likely)} could be meant. {remedy}")
    return tables[likely[0]] if likely else Table(str(path), [], iter(()))


def _sheet_rows(frame: Any) -> Iterator[Row]:
    for number, cells in enumerate(frame.fill_null("").iter_rows(), 1):
        yield number, [re.sub("_x000D_", "\r", cell) for cell in cells]


def _frame_rows(path: Path) -> Iterator[Row]:
    import polars as pl

    def as_text(name: str, kind: pl.DataType) -> pl.Expr:
        column = pl.nth(list(schema).index(name))
        if isinstance(kind, pl.List):
            if kind.inner.is_nested():
                return pl.lit("").alias(name)
            return ("[" + column.cast(pl.List(pl.String)).list.join(";") + "]").alias(name)
        plain = not kind.is_nested() and not isinstance(kind, pl.Binary | pl.Duration)
        return column.cast(pl.String) if plain else pl.lit("").alias(name)

    try:
        scan = pl.scan_parquet if suffix(path) in (".parquet", ".pq") else pl.scan_ipc
        frame = scan(path, glob=False)
        schema = frame.collect_schema()
        yield 0, schema.names()
        frame = frame.select(as_text(name, kind).fill_null("") for name, kind in schema.items())
        batches = frame.collect_batches(chunk_size=1024)
        yield from enumerate((list(row) for batch in batches for row in batch.iter_rows()), 1)
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(
            f"{path} is damaged, or not a {suffix(path)} file. Export it again."
        ) from None
