"""Rows of text from CSV, TSV, a workbook, Parquet or Feather. No cell is ever given a type."""

import csv
import itertools
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from icdcode.corpus.files import name_of, text_lines, too_long
from icdcode.corpus.layout import FRAME_SUFFIXES, WORKBOOK_SUFFIXES, suffix
from icdcode.corpus.workbook import sheet_rows, sheets_of
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS

FOOTER = "lines of comment, totals or footer in tables"
OTHER_SHEETS = "sheets without notes"
HEAD_ROWS = 30  # How far down the header may be.
DELIMITERS = ",\t;|"
_ID_LIKE = re.compile(r"\s*\w([\w.-]*\w)?\s*")
_OPENS_WITH_ID = re.compile(r"[A-Za-z_-]*[0-9][\w-]*[\t|]")

Row = tuple[int, list[str]]
# How many of the wanted headings a row has.
HeaderScore = Callable[[list[str]], int]


class Table(NamedTuple):
    """`header` is empty if no row looked like one. Rows come with their number in the file."""

    name: str
    header: list[str]
    rows: Iterator[Row]
    left_out: Counter[str]  # Complete once the rows have been read.

    def placed_rows(self) -> Iterator[tuple[str, list[str]]]:
        """The rows, each with its file and number as a message names them."""
        return ((f"{self.name}, row {number}", cells) for number, cells in self.rows)


def read_table(
    path: Path, score: HeaderScore, codec: str | None = None, sheet: str = "", sheet_flag: str = ""
) -> Table:
    if suffix(path) in WORKBOOK_SUFFIXES:
        return _workbook(path, score, sheet, sheet_flag)
    if suffix(path) in FRAME_SUFFIXES:
        rows = _frame_rows(path)
        return Table(str(path), next(rows)[1], _filled(rows), Counter())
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
        for delimiter in DELIMITERS
    }
    delimiter = max(fits, key=lambda d: (fits[d][0], "".join(head[fits[d][1] :][:1]).count(d)))
    found, start = fits[delimiter]
    padded = bool(head) and f"{delimiter} " in head[start]
    lines = itertools.chain(head[start:], text)
    may_be_unquoted = delimiter in "\t|" and not "".join(head[start:][:1]).startswith('"')
    parse = _loosely_quoted_rows if may_be_unquoted else _csv_rows
    rows = _filled(parse(lines, name, start, delimiter=delimiter, skipinitialspace=padded))
    left_out: Counter[str] = Counter()
    if not found:
        return Table(name, [], rows, left_out)
    header = next(rows)[1]
    return Table(name, header, _aligned(name, header, rows, left_out), left_out)


def _header_row(rows: Sequence[list[str]], score: HeaderScore) -> tuple[int, int]:
    """The best score and its row. A row with one known heading must be wider than all above."""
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
        raise _refusal(error, f"{name}, row {number + 1}") from None


def _loosely_quoted_rows(
    lines: Iterator[str], name: str, number: int, **dialect: Any
) -> Iterator[Row]:
    """Tabs and bars need no quoting, so a quotation mark that opens a cell may be the note's own.

    It is, if the row cannot be read as quoted and each of its lines is a whole row.
    """
    lines, behind = itertools.tee(lines)
    reader, delimiter = csv.reader(lines, strict=True, **dialect), dialect["delimiter"]
    done = width = 0
    while True:
        cells, fault = None, None
        try:
            cells = next(reader, None)
        except csv.Error as error:
            fault = error
        own = [*itertools.islice(behind, reader.line_num - done)]
        if not own:
            return
        done, width = reader.line_num, width or own[0].count(delimiter) + 1
        are_rows = all(line.count(delimiter) + 1 == width for line in own if line.strip())
        if fault:
            cut_short = "end of data" in str(fault) and len(own) == 1 and own[0][-1] not in "\r\n"
            if cut_short or not are_rows:
                raise _refusal(fault, f"{name}, row {number + 1}")
            rest = itertools.chain(own, behind)
            del lines, reader  # Otherwise every further line would be kept for them.
            yield from _csv_rows(rest, name, number, quoting=csv.QUOTE_NONE, **dialect)
            return
        number += 1
        if len(own) > 1 and are_rows and all(map(_OPENS_WITH_ID.match, own)):
            raise InputError(
                f"{name}, row {number}: quotation marks enclose what may be several rows or one "
                "note. Export the table as CSV."
            )
        yield number, cells or []


def _refusal(error: csv.Error, place: str) -> InputError:
    if "field limit" in str(error):
        return too_long(place)
    return InputError(
        f"{place}: a quotation mark is not closed where its cell ends, so the file is cut short "
        "or its text is not quoted properly. Export it again as CSV."
    )


def _aligned(
    name: str, header: list[str], rows: Iterator[Row], left_out: Counter[str]
) -> Iterator[Row]:
    """Rows as wide as the header. Empty cells may be missing at the end, but none may shift."""
    width, footer, previous = len(header), 0, header
    for number, cells in rows:
        if cells == header:
            continue
        if len(cells) == 1 < width and not _ID_LIKE.fullmatch(cells[0]):
            footer = footer or number * (not cells[0].startswith("#"))
            left_out[FOOTER] += 1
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
    rows, fits = {}, {}
    for name, loaded in sheets_of(path, sheet).items():
        every = sheet_rows(loaded)
        head = list(itertools.islice(every, HEAD_ROWS))
        rows[name] = itertools.chain(head, every)
        fits[name] = _header_row([cells for _, cells in head], score)
    likely = [name for name in fits if fits[name][0]] or list(fits)
    likely = [name for name in likely if fits[name][0] > 1] or likely
    if len(likely) > 1:
        remedy = f"Choose one with {flag}." if flag else "Keep only one in the workbook."
        raise InputError(f"{path}: any of the sheets {', '.join(likely)} could be meant. {remedy}")
    if not likely:
        return Table(str(path), [], iter(()), Counter())
    chosen, (found, start) = rows[likely[0]], fits[likely[0]]
    header = next(itertools.islice(chosen, start, None))[1] if found else []
    name = f"{path}, sheet {likely[0]}"
    body = (row for row in _filled(chosen) if row[1] != header)
    return Table(name, header, body, Counter({OTHER_SHEETS: len(fits) - 1}))


def _frame_rows(path: Path) -> Iterator[Row]:
    """The names of the columns, then the rows. A list becomes `[a;b]`, a struct its code."""
    import polars as pl

    def as_text(column: pl.Expr, kind: Any) -> pl.Expr | None:
        if isinstance(kind, pl.List | pl.Array):
            item = as_text(pl.element(), kind.inner)
            if item is None:
                return None
            return "[" + column.cast(pl.List(kind.inner)).list.eval(item).list.join(";") + "]"
        if isinstance(kind, pl.Struct):
            fields = [field for field in kind.fields if field.name.lower().endswith("code")]
            return as_text(column.struct.field(fields[0].name), fields[0].dtype) if fields else None
        return None if isinstance(kind, pl.Binary | pl.Duration) else column.cast(pl.String)

    try:
        scan = pl.scan_parquet if suffix(path) in (".parquet", ".pq") else pl.scan_ipc
        frame = scan(path.absolute(), glob=False)
        schema = frame.collect_schema()
        texts = {name: as_text(pl.nth(i), kind) for i, (name, kind) in enumerate(schema.items())}
        # An unreadable column is renamed, so that it is not taken for empty notes or codes.
        yield 0, [name + " (not text)" * (text is None) for name, text in texts.items()]
        columns = (
            (pl.lit("") if text is None else text).fill_null("").alias(str(i))
            for i, text in enumerate(texts.values())
        )
        batches = frame.select(columns).collect_batches(chunk_size=1024)
        yield from enumerate((list(row) for batch in batches for row in batch.iter_rows()), 1)
    except (pl.exceptions.PolarsError, OSError):
        raise InputError(
            f"{path} is damaged, or not a {suffix(path)} file. Export it again."
        ) from None
