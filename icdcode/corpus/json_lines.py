"""Notes as JSON objects, one to a line."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import orjson

from icdcode.codes.label import ICD_SYSTEMS, OTHER, kind_of, revision_of
from icdcode.codes.resolve import NUMBERS, Written
from icdcode.corpus.code_cells import codes_in
from icdcode.corpus.columns import code_columns, flagged, matches, plain
from icdcode.corpus.record import Mention, Record
from icdcode.corpus.source import Source
from icdcode.storage.errors import InputError

_KEYS = {"text", "id", "admission", "patient", "codes", "time", "split", "evidence"}
# Among a note's own extra keys these may mean anything, and must not regroup or resplit notes.
_VAGUE = re.compile("(sub)?set|partition|subject|visit|encounter|episode|account|stay|label|target")
_DEFAULTS = Source()


def read_json(lines: Iterator[str], name: str, source: Source) -> Iterator[Record]:
    """JSON Lines; or, read whole, one array of notes or one note spread over several lines."""
    opaque, first = source.code_system == OTHER, True
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        whole = first and (line.lstrip().startswith("[") or line.strip() == "{")
        first = False
        try:
            value = orjson.loads("".join([line, *lines]) if whole else line.lstrip("\ufeff"))
        except orjson.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {number + whole * (error.lineno - 1)}: not valid JSON at column "
                f'{error.colno}. Write one object to a line, as in {{"id": "a1", "text": "..."}}.'
            ) from None
        if whole and isinstance(value, list):
            notes = [(note, f"{name}, note {index}") for index, note in enumerate(value, 1)]
        else:
            notes = [(value, f"{name}, line {number}")]
        for note, place in notes:
            record = record_of(note, place, source)
            if record.codes and not opaque:
                record.codes = [code for code in record.codes if source.reads(code.kind)]
            yield record


def record_of(note: Any, place: str, source: Source = _DEFAULTS) -> Record:
    if not isinstance(note, Mapping):
        raise InputError(f'{place}: not a JSON object. Write one note to a line, with its "text".')
    if not note.keys() <= _KEYS:
        note = {**note, **{key: note[given] for key, given in _other_keys(tuple(note), source)}}
    text = note.get("text", False)
    if not isinstance(text, str | None):
        raise InputError(f'{place}: a note needs "text", as a string.')
    text = text or ""
    return Record(
        place,
        text,
        id=_field(note, "id", place),
        admission=_field(note, "admission", place),
        patient=_field(note, "patient", place),
        codes=_codes(note.get("codes"), place, source.code_system == OTHER),
        time=_field(note, "time", place),
        split=_field(note, "split", place),
        mentions=_mentions(note.get("evidence") or [], len(text), place),
    )


@lru_cache(maxsize=64)
def _other_keys(keys: tuple[str, ...], source: Source) -> list[tuple[str, str]]:
    """Keys such as `patient_id` that stand for a missing one, as they would in a table."""
    names = list(map(plain, keys))
    found = {role: matches(role, names, source) for role in _KEYS - {"codes", "evidence"}}
    found["codes"] = [column.position for column in code_columns(list(keys), source.code_columns)]
    return [
        (role, keys[at[0]])
        for role, at in found.items()
        if len(at) == 1
        and (flagged(role, source) or (role not in keys and not _VAGUE.fullmatch(names[at[0]])))
    ]


def _field(note: Mapping[str, Any], key: str, place: str) -> str:
    value = note.get(key)
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f'{place}: "{key}" must be a string or a number.')
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _codes(value: Any, place: str, opaque: bool) -> Sequence[Written] | None:
    if value is None:
        return None
    if isinstance(value, str):
        return codes_in(value, opaque=opaque)
    items = value if isinstance(value, list | tuple) else [value]
    return [code for item in items if item is not None and (code := _code(item, place)).text]


def _code(item: Any, place: str) -> Written:
    system = None
    if isinstance(item, Mapping):
        item, system = item.get("code"), item.get("system")
    if isinstance(item, bool) or not isinstance(item, str | int | float):
        raise InputError(f'{place}: a code must be a string, as in "codes": ["427.31"].')
    kind, revision = (kind_of(system), revision_of(system)) if system in ICD_SYSTEMS else ("", "")
    return Written(str(item).strip(), kind, revision, "" if isinstance(item, str) else NUMBERS)


def _mentions(items: Any, length: int, place: str) -> tuple[Mention, ...]:
    mentions = []
    for item in items if isinstance(items, list) else [items]:
        start, end = (item.get("start"), item.get("end")) if isinstance(item, dict) else (0, -1)
        if not (isinstance(start, int) and isinstance(end, int) and 0 <= start <= end <= length):
            raise InputError(
                f'{place}: each item of "evidence" needs a "code", and a "start" and an "end" '
                f"within the note's {length:,} characters."
            )
        if start < end:
            mentions.append(Mention(_code(item, place), ((start, end),)))
    return tuple(mentions)
