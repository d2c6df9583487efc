"""An Excel workbook in which codes and ids are text, so 038.9 and 93.90 keep their zeros."""

import io
import traceback
from typing import BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from icdcode.reports.predictions.answered import SYNTHETIC, Results
from icdcode.reports.predictions.rows import Cell, columns, table_rows
from icdcode.storage.scratch import scratch_folder

SHEET_ROWS = 1_048_575  # Excel's limit, less the header.
CELL_CHARACTERS = 16_000  # Excel's limit is 32,767 units of UTF-16, and a character may take two.
_WIDTHS = {"system": 16, "audit": 24, "time": 20, "text": 120, "checks": 56} | dict.fromkeys(
    ["description", "evidence", "withheld", "added", "broken_rules", "queries"], 56
)


def write(results: Results, file: BinaryIO) -> None:
    with scratch_folder() as scratch:
        # A zip file that could not be finished tries again when it is collected, and prints a
        # traceback. Compressed, the workbook is small enough to be finished in memory first.
        packed = io.BytesIO()
        book = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        try:
            _fill(book, results)
            book.close()
        except FileCreateError as error:
            (cause,) = error.args
            traceback.clear_frames(cause.__traceback__)  # Collects the zip file now.
            raise OSError(cause.errno, cause.strerror, scratch.parent) from None
        except OSError as error:
            error.filename = error.filename or scratch.parent
            raise
    file.write(packed.getbuffer())


def _fill(book: Workbook, results: Results) -> None:
    codes = _Sheets(book, "Codes", columns(results))
    codes.open()
    texts = _Sheets(book, "Notes", ["id", "note", "start", "text"])
    for answer in results.answers:
        for row in table_rows(answer, codes.names):
            codes.add(row)
        for note in (note for note in answer.admission.notes if note.extracted):
            for start in range(0, len(note.text), CELL_CHARACTERS):
                part = note.text[start : start + CELL_CHARACTERS]
                texts.add([answer.admission.id, note.id, start, part])
    about = _Sheets(book, "Model", ["model", "threshold", "remark", "code_set", "checks"])
    remark, checks = SYNTHETIC * results.synthetic, ", ".join(results.checks)
    about.add([results.model, results.threshold, remark, results.code_set, checks])


class _Sheets:
    """One table, which continues on further sheets past Excel's limit."""

    _sheet: Worksheet

    def __init__(self, book: Workbook, title: str, names: list[str]) -> None:
        self.names, self._book, self._title = names, book, title
        self._text = book.add_format({"num_format": "@"})
        self._share = book.add_format({"num_format": "0.000"})
        self._sheets, self._rows = 0, SHEET_ROWS

    def open(self) -> None:
        self._sheets, self._rows = self._sheets + 1, 0
        title = self._title if self._sheets == 1 else f"{self._title} {self._sheets}"
        self._sheet = sheet = self._book.add_worksheet(title)
        for column, name in enumerate(self.names):
            sheet.set_column(column, column, _WIDTHS.get(name, 13))
        sheet.write_row(0, 0, self.names, self._book.add_format({"bold": True, "bottom": 1}))
        sheet.freeze_panes(1, 0)

    def add(self, row: list[Cell]) -> None:
        if self._rows == SHEET_ROWS:
            self.open()
        self._rows += 1
        sheet, number = self._sheet, self._rows
        for column, cell in enumerate(row):
            if isinstance(cell, str):
                sheet.write_string(number, column, cell, self._text)  # `write` would make formulas.
            elif cell is not None:
                sheet.write(number, column, cell, self._share if isinstance(cell, float) else None)
        sheet.autofilter(0, 0, number, len(self.names) - 1)
