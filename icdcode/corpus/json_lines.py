"""Notes as JSON objects, one to a line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import orjson

from icdcode.codes.label import OTHER, SYSTEMS, kind_of, revision_of
from icdcode.codes.written import NUMBERS, Written
from icdcode.corpus.code_cells import codes_in, has_icd_codes, row_hints
from icdcode.corpus.columns import by_rank, code_columns, flagged, matches, plain
from icdcode.corpus.files import NoNotes
from icdcode.corpus.record import Mention, Record, number_in
from icdcode.corpus.source import Source
from icdcode.storage.errors import InputError

_KEYS = {"text", "id", "admission", "patient", "codes", "time", "split", "evidence", "line"}
# Among a note's own extra keys these may mean anything, and must not regroup or resplit notes.
_VAGUE = re.compile(
    "(sub)?set|partition|subject|visit|encounter|episode|account|stay|label|target|part|page"
)
_DEFAULTS = Source()
_UNSAID = Written("")


def json_values(lines: Iterator[str], name: str) -> Iterator[tuple[Any, str]]:
    """Each value with its place: JSON Lines or, read whole, an array or one indented object."""
    first = True
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        whole = first and (line.lstrip().startswith("[") or line.rstrip()[-1] in "{[,")
        first = False
        try:
            value = orjson.loads("".join([line, *lines]) if whole else line.lstrip("\ufeff"))
        except orjson.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {number + whole * (error.lineno - 1)}: not valid JSON at column "
                f'{error.colno}. Write one object to a line, as in {{"id": "a1", "text": "..."}}.'
            ) from None
        if whole and isinstance(value, list):
            yield from ((note, f"{name}, note {index}") for index, note in enumerate(value, 1))
        else:
            yield value, name if whole else f"{name}, line {number}"


def record_of(note: Any, place: str, source: Source = _DEFAULTS) -> Record:
    if not isinstance(note, Mapping):
        raise NoNotes(f'{place}: not a JSON object. Write one note to a line, with its "text".')
    opaque, keys = source.code_system == OTHER, [("codes", _UNSAID)]
    if not note.keys() <= _KEYS:
        keys = _code_keys(tuple(note), source)
        note = {**note, **{key: note[given] for key, given in _other_keys(tuple(note), source)}}
    lists = [_codes(note.get(key), about, place, opaque) for key, about in keys]
    coded = [codes for codes in lists if codes is not None]
    text = note.get("text", False)
    if not isinstance(text, str | None):
        raise (InputError if "text" in note else NoNotes)(
            f'{place}: a note needs "text", as a string.'
        )
    text = text or ""
    numbered = "line" in note and source.line_column != "none" and {"id", "admission"} & note.keys()
    return Record(
        place,
        text,
        id=_field(note, "id", place),
        admission=_field(note, "admission", place),
        patient=_field(note, "patient", place),
        codes=[code for codes in coded for code in codes] if coded else None,
        time=_field(note, "time", place),
        split=_field(note, "split", place),
        mentions=_mentions(note.get("evidence") or [], len(text), place),
        line=number_in(str(note["line"])) if numbered else None,
    )


@lru_cache(maxsize=64)
def _other_keys(keys: tuple[str, ...], source: Source) -> list[tuple[str, str]]:
    """Keys such as `patient_id` that stand for a missing one, as they would in a table."""
    names = list(map(plain, keys))
    found = {role: matches(role, names, source) for role in _KEYS - {"codes", "evidence"}}
    return [
        (role, keys[at[0]])
        for role, at in found.items()
        if len(at) == 1
        and (flagged(role, source) or (role not in keys and not _VAGUE.fullmatch(names[at[0]])))
    ]


@lru_cache(maxsize=64)
def _code_keys(keys: tuple[str, ...], source: Source) -> list[tuple[str, Written]]:
    """The keys that hold codes, the principal one first, each with what it says of them."""
    if "codes" in keys and not source.code_columns:
        return [("codes", _UNSAID)]
    return [
        (keys[position], Written("", kind, revision, edition=edition))
        for position, kind, revision, edition, _ in by_rank(
            code_columns(list(keys), source.code_columns)
        )
        if source.code_columns or not _VAGUE.fullmatch(plain(keys[position]))
    ]


def _field(note: Mapping[str, Any], key: str, place: str) -> str:
    value = note.get(key)
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f'{place}: "{key}" must be a string or a number.')
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _codes(value: Any, about: Written, place: str, opaque: bool) -> Sequence[Written] | None:
    if value is None:
        return None
    if isinstance(value, str):
        return codes_in(value, about, opaque)
    items = value if isinstance(value, list | tuple) else [value]
    return [
        code for item in items if item is not None for code in _item(item, about, place, opaque)
    ]


def _item(item: Any, about: Written, place: str, opaque: bool) -> Sequence[Written]:
    if isinstance(item, str):
        return _typed_item(item, about, opaque)
    if isinstance(item, Mapping):
        item, system = item.get("code"), "" if opaque else str(item.get("system") or "")
        if system in SYSTEMS and system != OTHER:
            about = Written("", kind_of(system), revision_of(system), edition=system)
        elif system:
            about = Written("", *row_hints(system, ""))
    if isinstance(item, bool) or not isinstance(item, str | int | float):
        raise InputError(f'{place}: a code must be a string, as in "codes": ["427.31"].')
    if not isinstance(item, str):
        return [about._replace(text=str(item), column=NUMBERS)]
    return _typed_item(item, about, opaque)


@lru_cache(maxsize=1 << 16)
def _typed_item(text: str, about: Written, opaque: bool) -> Sequence[Written]:
    """A list's item is one label, unless ICD codes stand in it beside a title or a mark."""
    text = text.strip()
    if opaque or not has_icd_codes(text):
        return [about._replace(text=text)] if text else []
    return [code._replace(typed=text * (text != code.text)) for code in codes_in(text, about) or ()]


def _mentions(items: Any, length: int, place: str) -> tuple[Mention, ...]:
    mentions: list[Mention] = []
    for item in items if isinstance(items, list) else [items]:
        start, end = (item.get("start"), item.get("end")) if isinstance(item, dict) else (0, -1)
        if not (isinstance(start, int) and isinstance(end, int) and 0 <= start <= end <= length):
            raise InputError(
                f'{place}: each item of "evidence" needs a "code", and a "start" and an "end" '
                f"within the note's {length:,} characters."
            )
        if start < end:
            mentions += [Mention(c, ((start, end),)) for c in _item(item, _UNSAID, place, False)]
    return tuple(mentions)
