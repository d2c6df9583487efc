"""Splits a cell into the codes that it lists."""

import re
from functools import lru_cache

from icdcode.codes.label import ICD_SYSTEMS, parse
from icdcode.codes.resolve import Written
from icdcode.corpus.record import cell

_SEPARATORS = re.compile(r"[;,|\n\r\t]")
_DECIMAL_COMMA = re.compile(r"[0-9]{1,3},[0-9]{1,2}")
_AS_FORMULA = re.compile(r'="(.*)"')
_KINDS = {
    "procedure": re.compile(r"(icd[\W\d]*)?(proc|procedures?|pcs|px|pr)|icd\d+_procedure"),
    "diagnosis": re.compile(r"(icd[\W\d]*)?(diag|diagnos[ie]s|dx)|icd\d+_diagnosis|icd\W*10\W*cm"),
}


@lru_cache(maxsize=1 << 14)
def codes_in(
    value: str, kind: str = "", revision: str = "", column: str = "", opaque: bool = False
) -> tuple[Written, ...] | None:
    """None for an empty cell. A cell of `[]` was coded, with nothing to assign."""
    if not (value := cell(value)):
        return None
    # ="0389" and '0389 are how people keep a spreadsheet from reading a number.
    listed = _AS_FORMULA.sub(r"\1", value)
    if listed[:1] + listed[-1:] in ("[]", "{}"):
        listed = listed[1:-1]
    if _DECIMAL_COMMA.fullmatch(listed) and not opaque:  # One damaged code, not two.
        return (Written(listed, kind, revision, column),)
    parts: list[str] = []
    for part in _SEPARATORS.split(listed):
        # Spaces and slashes part ICD codes, but may belong to any other label.
        words = [word.strip("'\"") for word in re.findall(r"[^\s/]+", part)]
        icd = len(words) > 1 and not opaque and all(map(_is_icd, words))
        parts += words if icd else [part.strip().strip("'\"")]
    return tuple(
        Written(part, kind, revision, column if part == value else "")
        for part in parts
        if cell(part)
    )


@lru_cache(maxsize=256)
def row_hints(kind: str, version: str) -> tuple[str, str]:
    """The kind and revision that a row's cells such as "PX", "ICD-10-PCS" or "9" give its code."""
    said = kind.strip().lower()
    revision = re.search(r"10|9", version or (said if "icd" in said else ""))
    found = next((name for name, pattern in _KINDS.items() if pattern.fullmatch(said)), "")
    return found, revision[0] if revision else ""


def _is_icd(word: str) -> bool:
    return not word.isalpha() and any(parse(word, system) for system in ICD_SYSTEMS)
