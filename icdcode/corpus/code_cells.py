"""Splits a cell into the codes that it lists."""

import re
from functools import lru_cache

from icdcode.codes.label import ICD_SYSTEMS, parse
from icdcode.codes.resolve import Written
from icdcode.corpus.record import cell

_SEPARATORS = re.compile(r"[;,|\n\r\t]")
_EMPTY_LISTS = ("[]", "{}")
_AS_FORMULA = re.compile(r'="(.*)"')


def codes_in(value: str, kind: str = "", revision: str = "") -> list[Written] | None:
    """None for an empty cell; `[]` stands for coded, with nothing to assign."""
    value = cell(value)
    return list(_split(value, kind, revision)) if value else None


@lru_cache(maxsize=1 << 16)
def _split(value: str, kind: str, revision: str) -> tuple[Written, ...]:
    # ="0389" and '0389 are how people keep a spreadsheet from reading a number.
    listed = _AS_FORMULA.sub(r"\1", value)
    if listed[:1] + listed[-1:] in _EMPTY_LISTS:
        listed = listed[1:-1]
    if re.fullmatch(r"[0-9]{1,3},[0-9]{1,2}", listed):
        return (Written(listed, kind, revision, True),)  # A decimal comma: one damaged code.
    parts: list[str] = []
    for part in _SEPARATORS.split(listed):
        # Spaces and slashes part ICD codes, but may belong to an opaque label.
        words = [word.strip("'\"") for word in re.findall(r"[^\s/]+", part)]
        icd = all(any(parse(word, system) for system in ICD_SYSTEMS) for word in words)
        parts += words if icd and not "".join(words).isalpha() else [part.strip().strip("'\"")]
    return tuple(Written(part, kind, revision, part == value) for part in parts if cell(part))


@lru_cache(maxsize=256)
def row_hints(kind: str, version: str) -> tuple[str, str]:
    """The kind and revision that a row's cells such as "PX", "ICD-10-PCS" or "9" give its code."""
    said = kind.strip().lower()
    revision = re.search(r"10|9", version or (said if "icd" in said else ""))
    patterns = {"procedure": r"proc|pcs|^p[rx]?$", "diagnosis": r"diag|^dx?$"}
    found = next((name for name, pattern in patterns.items() if re.search(pattern, said)), "")
    return found, revision[0] if revision else ""
