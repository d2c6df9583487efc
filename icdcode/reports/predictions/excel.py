"""An Excel workbook in which codes and ids are text, so 038.9 and 93.90 keep their zeros."""

import itertools
import tempfile
from collections.abc import Iterable
from typing import BinaryIO

from xlsxwriter import Workbook

from icdcode.reports.predictions.answered import SYNTHETIC, Results
from icdcode.reports.predictions.rows import Cell, columns, table_rows

SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
_WIDTHS = {"description": 56, "evidence": 56, "system": 16, "audit": 24, "time": 20}


def write(results: Results, file: BinaryIO) -> None:
    rows = table_rows(results)
    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        _add_sheet(book, "Codes", columns(results), itertools.islice(rows, SHEET_ROWS))
        for number, first in enumerate(rows, 2):
            more = itertools.chain([first], itertools.islice(rows, SHEET_ROWS - 1))
            _add_sheet(book, f"Codes {number}", columns(results), more)
        about: list[Cell] = [results.model, results.threshold, SYNTHETIC * results.synthetic]
        _add_sheet(book, "Model", ["model", "threshold", "remark"], [about])
        book.close()


def _add_sheet(book: Workbook, title: str, names: list[str], rows: Iterable[list[Cell]]) -> None:
    sheet = book.add_worksheet(title)
    text = book.add_format({"num_format": "@"})
    share = book.add_format({"num_format": "0.000"})
    for column, name in enumerate(names):
        sheet.set_column(column, column, _WIDTHS.get(name, 13))
    sheet.write_row(0, 0, names, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    number = 0
    for number, row in enumerate(rows, 1):
        for column, cell in enumerate(row):
            if isinstance(cell, str):
                sheet.write_string(number, column, cell, text)  # `write` would make formulas.
            else:
                sheet.write(number, column, cell, share if isinstance(cell, float) else None)
    sheet.autofilter(0, 0, number, len(names) - 1)
