"""CSV cells that a spreadsheet shows as text and never runs."""

import re
from typing import TypeVar

Cell = TypeVar("Cell")

# Where the list separator is a semicolon or a tab, a spreadsheet starts new cells inside ours.
_FORMULA_START = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@＝＋－＠])|^(?=[\t\r\n])""")


def safe_cell(value: Cell) -> Cell | str:
    """Puts an apostrophe before text that could be read as a formula. Numbers pass unchanged."""
    return _FORMULA_START.sub("'", value) if isinstance(value, str) else value
