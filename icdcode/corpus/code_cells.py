"""Finds the codes in a cell, among the titles, flags and marks that people type beside them."""

import re
from collections.abc import Sequence
from functools import lru_cache

from icdcode.codes.label import CM, ICD_SYSTEMS, WHO, parse
from icdcode.codes.written import Written
from icdcode.corpus.record import cell

NOT_ICD = "other"  # The kind of a code that its source says is CPT, SNOMED or the like.
REMARK = "remark"  # The kind of a code that is only mentioned, as in "E11.9 (was E10.9)".

_BARE_CODE = r"[A-Z]?[0-9][0-9A-Z]++(?:\.[0-9A-Z]++)?"
_BARE_CODES = re.compile(f"{_BARE_CODE}(?:;{_BARE_CODE})*+")
_ITEMS = re.compile(r"[;|\n\r\t]|(?<=['\"])\s+(?=['\"])")
_COMMA = re.compile(r",(?![0-9]{3}(?:-[0-9],|\s+grams))", re.I)  # But not in "2,500 grams".
_DECIMAL_COMMA = re.compile(r"[0-9]{1,3},[0-9]{1,2}")
# ="0389" keeps a spreadsheet from reading a number. The others are lists in JSON, SQL and R.
_WRAPPED = re.compile(r'="(.*)"|\[([^][]*|[\'"{].*)\]|\{(.*)\}|c?\(([\'"].*)\)', re.S)
_CODE_KEY = re.compile(r"""code["']\s*:\s*["']([^"']+)""", re.I)
_KINDS = {
    "procedure": re.compile(r"(icd[\W\d]*)?(proc|procedures?|pcs|px|pr)|icd\d+_procedure"),
    "diagnosis": re.compile(r"(icd[\W\d]*)?(diag|diagnos[ie]s|dx)|icd\d+_diagnosis|icd\W*10\W*cm"),
    NOT_ICD: re.compile(r".*\b(cpt4?|hcpcs|snomed(ct)?|sct|drg|loinc|opcs4?|ndc|rxnorm)\b.*"),
}

# A tumour's morphology in ICD-O, which is not osteoporosis, M80.00.
_MORPHOLOGY = re.compile(r"\bM-?[89][0-9]{3}/[0-9]\b")
_BRACKETS = re.compile(r"\([^()]*\)|\[[^][]*\]")
_WORD = re.compile(r"\w+(?:\.\w+)*")
# A list's number, the system's name, and the rest of an HL7 field such as M10.9^Gout^I10.
_ASIDE = re.compile(
    r"^\(?[0-9]{1,2}[.)]\s+(?=\w)|\bICD[ -]?(?:9|10)(?:[ -]?(?:CM|PCS))?\b[:\s]*|\^.*", re.I
)
# Present on admission, severity, and the letters that stand for a dagger and an asterisk.
_FLAG = re.compile(r"poa|[ynuw1]|yes|no|exempt", re.I)
_MARK = re.compile(rf"{_FLAG.pattern}|[eadps]|[mh]?cc|and", re.I)
_LETTERED = re.compile(r"[A-Z][0-9]([0-9]|[A-Z]\.)")
# Words of titles that have the shape of a code: vitamins, viruses, vertebrae and bacteria.
_LOOKALIKE = re.compile(r"B12|B19|B27|Q10|T1[0-2]|O157", re.I)
_MISTYPED = re.compile(r"(?!T1[0-2]|B12)\w?\w?[0-9][\w.]+( - | [A-Z][a-z])")  # As in "1I0 - Gout".
_QUANTITY = re.compile(r"\s*(%|-[0-9]|(grams?|weeks?|days?|hours?|percent|mg|or|to)\b)", re.I)
_BEFORE_TITLE = re.compile(r"[†+*!]?\s*[-–—:=(\[]")
_AFTER_TITLE = re.compile(r"([(\[]|\s[-–—=]\s|:\s)\s*$")
_LONGEST_TITLE = 300


@lru_cache(maxsize=1 << 14)
def codes_in(value: str, about: Written, opaque: bool = False) -> tuple[Written, ...] | None:
    """None for an empty cell. A cell of `[]` was coded, with nothing to assign.

    `about` has what the column says of its codes. Whatever is neither a code nor its title comes
    back as typed, for `resolve` to refuse or to keep as a label.
    """
    if not (value := cell(value)):
        return None
    if _BARE_CODES.fullmatch(value):  # Most cells, and the rest of this would find the same.
        return tuple([_written(code, code, about, code == value) for code in value.split(";")])
    listed = value
    while (wrapped := _WRAPPED.fullmatch(listed)) and not _CODE_KEY.search(listed):
        listed = wrapped[wrapped.lastindex or 0]
    listed = ";".join(_CODE_KEY.findall(listed)) or listed
    if _DECIMAL_COMMA.fullmatch(listed) and not opaque:  # One damaged code, not two.
        return (about._replace(text=listed),)
    tumours = [] if opaque else _MORPHOLOGY.findall(listed)
    if tumours:
        listed = re.sub(f"{_MORPHOLOGY.pattern}( [A-Z]?[a-z ]+)?", ";", listed)
    listed, mentioned = (listed, []) if opaque else _without_remarks(listed)
    found: list[tuple[str, str]] = []
    in_title = False
    for item in _ITEMS.split(listed):
        in_title = in_title and item.lstrip()[:1].islower()
        unplaced: list[tuple[str, str]] = []
        for piece in item.split(",") if opaque else _COMMA.split(item):
            piece = cell(piece.strip().strip("'\""))
            codes, title = ((), "") if opaque else _read_piece(piece, in_title)
            if codes:
                found += [*(unplaced if title != "before" else ()), *codes]
                unplaced, in_title = [], title == "after"
            elif in_title and not _MISTYPED.match(piece):
                continue
            elif piece and (opaque or not found or not _FLAG.fullmatch(piece)):
                unplaced.append((piece, piece))
        found += unplaced
    written = (_written(text, typed, about, text == value) for text, typed in found)
    return (*written, *(Written(text, NOT_ICD) for text in tumours), *mentioned)


def is_single(codes: Sequence[Written]) -> bool:
    return sum(code.kind != REMARK for code in codes) == 1


def _without_remarks(listed: str) -> tuple[str, list[Written]]:
    """Takes out the brackets that comment on an earlier code, and gives the codes in them."""
    mentioned: list[Written] = []

    def kept(brackets: re.Match[str]) -> str:
        inner = _ASIDE.sub("", brackets[0])
        codes = _plain_codes(inner)
        if not codes or re.search(r"\w[†*]", inner):  # The other half of a pair is recorded.
            return brackets[0]
        before = listed[max(0, brackets.start() - _LONGEST_TITLE) : brackets.start()]
        # Brackets that open with a code may be an entry, as in "Gout (M10.9), Asthma (J45)".
        is_worded = _WORD.findall(inner)[0] != codes[0]
        before = before.rstrip(";| \t\r\n") if is_worded else _BRACKETS.sub(" ", before)
        if not _plain_codes(_ITEMS.split(before)[-1]):
            return brackets[0]
        mentioned.extend(Written(code, REMARK) for code in codes)
        return " "

    return _BRACKETS.sub(kept, listed), mentioned


def _plain_codes(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if _is_plain_code(word) and _is_icd(word)]


@lru_cache(maxsize=256)
def row_hints(kind: str, version: str) -> tuple[str, str]:
    """The kind and revision that a row's cells such as "PX", "ICD-10-PCS" or "9" give its code."""
    said = kind.strip().lower()
    revision = re.search(r"10|9", version or (said if "icd" in said else ""))
    found = next((name for name, pattern in _KINDS.items() if pattern.fullmatch(said)), "")
    return found, revision[0] if revision else ""


def has_icd_codes(value: str) -> bool:
    return any(_is_icd(code.text) for code in codes_in(value, Written("")) or ())


@lru_cache(maxsize=1 << 16)
def _written(text: str, typed: str, about: Written, alone: bool) -> Written:
    daggered = about.edition != CM and ("†" in typed or f"{text}+" in typed)
    return about._replace(
        text=text,
        column=about.column if alone else "",
        edition=WHO if daggered else about.edition,
        typed="" if typed == text else typed,
    )


@lru_cache(maxsize=1 << 16)
def _read_piece(typed: str, in_title: bool) -> tuple[tuple[tuple[str, str], ...], str]:
    """The codes between two commas, each with how it was typed, and where their title stands."""
    piece = _ASIDE.sub("", typed).strip()
    words = [*_WORD.finditer(piece)]
    codes = [word for word in words if _is_icd(word[0])]
    if any(
        piece[a.end() : b.start()] in ("-", "–") for a, b in zip(codes, codes[1:], strict=False)
    ):
        if all(word in codes for word in words):  # A range of codes, or a date.
            return (), ""
        codes = [word for word in codes if "-" not in piece[word.start() - 1 : word.end() + 1]]
    title = ""
    if in_title:
        codes = [word for word in codes if not _LOOKALIKE.fullmatch(word[0])]
    if codes and not all(word in codes or _MARK.fullmatch(word[0]) for word in words):
        codes, title = _beside_title(piece, words, codes, in_title)
    if len(codes) == 1:
        return ((codes[0][0], typed),), title
    marked = ((word[0], piece[word.start() : word.end() + 1]) for word in codes)
    return tuple((code, text if text[-1] in "†+" else code) for code, text in marked), title


def _beside_title(
    piece: str, words: list[re.Match[str]], shaped: list[re.Match[str]], in_title: bool
) -> tuple[list[re.Match[str]], str]:
    """Of the words that have a code's shape, those that are codes, as "38" in a title is not."""
    first, last = shaped[0], shaped[-1]
    rest = piece[first.end() :]
    closes = last is words[-1] and _AFTER_TITLE.search(piece[: last.start()])
    doubtful = _LOOKALIKE.fullmatch(first[0]) or _QUANTITY.match(rest) or closes
    opens = first is words[0] and (
        _is_plain_code(first[0])
        or (_BEFORE_TITLE.match(rest) and not _QUANTITY.match(rest))
        or not (doubtful or (in_title and rest.lstrip()[:1].islower()))
    )
    codes = [
        word
        for word in shaped
        if (opens and word is first)
        or (closes and not opens and word is last)
        or (_is_plain_code(word[0]) and (opens or "." in word[0]))
        or (opens and piece[word.end() :].startswith(" - ") and not _LOOKALIKE.fullmatch(word[0]))
    ]
    return codes, "after" if opens else "before"


def _is_plain_code(word: str) -> bool:
    """Whether a word of a code's shape could hardly be anything else."""
    return bool(_LETTERED.match(word) and not _LOOKALIKE.fullmatch(word)) or word.find(".") >= 3


def _is_icd(word: str) -> bool:
    # A flag or a filler may end it, as in 4019Y.
    spellings = (word, word.rstrip("XYNUWxynuw").removesuffix("."))
    return not word.isalpha() and any(parse(s, system) for s in spellings for system in ICD_SYSTEMS)
