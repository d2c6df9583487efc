"""The rows of a workbook's sheet, with merged cells filled in."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from icdcode.corpus.files import MissingColumn, unpacked_size
from icdcode.storage.errors import InputError

# A workbook is read whole into memory. Real ones unpack to well under a hundred times their size.
MAX_EXPANSION = 200
_ALWAYS_ALLOWED = 50 << 20
EXCEL_CELL = 32_767  # The characters at which Excel cuts a cell.


class Number(str):
    """A cell that held a number, and so has kept no leading or trailing zero."""


class Merged(str):
    """A cell that is merged with the one above it, whose value it repeats."""


def sheets_of(path: Path, wanted: str) -> dict[str, Any]:
    """The sheet of this name, or else every visible one that is not empty."""
    import python_calamine as calamine

    if unpacked_size(path) > max(_ALWAYS_ALLOWED, MAX_EXPANSION * path.stat().st_size):
        raise InputError(
            f"{path} unpacks to over {MAX_EXPANSION} times its size, the limit for a workbook. "
            "Save the sheet as CSV."
        )
    try:
        with calamine.load_workbook(path) as book:
            shown = calamine.SheetVisibleEnum.Visible
            names = [
                sheet.name
                for sheet in book.sheets_metadata
                if (sheet.name.lower() == wanted.lower() if wanted else sheet.visible == shown)
            ]
            if wanted and not names:
                raise MissingColumn(
                    f"{path} has no sheet {wanted!r}. It has {', '.join(book.sheet_names)}."
                )
            merges = path.suffix.lower() != ".ods"  # There, merged cells read as continuation rows.
            sheets = {n: book.get_sheet_by_name(n, load_merged_cells=merges) for n in names}
    except calamine.CalamineError:
        raise InputError(
            f"{path} is not a readable workbook. If it is damaged or has a password, save it again."
        ) from None
    return {name: sheet for name, sheet in sheets.items() if sheet.height}


def sheet_rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    """A cell merged downwards fills its rows. One merged sideways stays in its first column."""
    from python_calamine import MergedCellsNotLoaded, MergedCellsNotSupported

    last_rows = {}
    with suppress(MergedCellsNotLoaded, MergedCellsNotSupported):
        last_rows = {first: last[0] for first, last in sheet.merged_cell_ranges}
    above: dict[int, tuple[int, Merged]] = {}
    for index, values in enumerate(sheet.to_python(skip_empty_area=False)):
        cells = list(map(_text, values))
        for column in range(len(cells)) if last_rows else ():
            if (index, column) in last_rows:
                above[column] = last_rows[index, column], Merged(cells[column])
            elif column in above and index <= above[column][0]:
                cells[column] = above[column][1]
        yield index + 1, cells


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return Number(f"{value:.15g}")  # Spreadsheets keep fifteen digits.
