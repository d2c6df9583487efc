"""The history code that an ICD-10-CM condition earns when it is past, or a relative's."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from icdcode.codes.tabular import installed

PASSING = "-"  # A past episode gets no code.


class History(NamedTuple):
    personal: str = ""  # Empty for a chronic condition, which "history of" leaves current.
    family: str = ""


def history(code: str) -> History:
    """By the longest prefix of the code that `history.tsv` lists."""
    table = history_table()
    for size in range(len(code), 2, -1):
        if found := table.get(code[:size]):
            return found
    return History()


@cache
def history_table() -> dict[str, History]:
    categories = [code for code in installed().entries if len(code) == 3]
    ranges: dict[str, History] = {}
    prefixes = {}
    for line in Path(__file__).with_name("history.tsv").read_text(encoding="utf-8").splitlines():
        if line and not line.startswith("#"):
            listed, *codes = line.split("\t")
            for item in listed.split():
                first, _, last = item.partition("-")
                if last:
                    ranges |= {x: History(*codes) for x in categories if first <= x <= last}
                else:
                    prefixes[first] = History(*codes)
    return ranges | prefixes
