"""Notes as JSON objects, one to a line."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import orjson

from icdcode.codes.label import ICD_SYSTEMS, kind_of, revision_of
from icdcode.codes.resolve import Written
from icdcode.corpus.code_cells import codes_in
from icdcode.corpus.files import name_of
from icdcode.corpus.record import Mention, Record, split_of
from icdcode.errors import InputError


def read_json_lines(text: Iterator[str], path: Path) -> Iterator[Record]:
    name = name_of(path)
    for number, line in enumerate(text, 1):
        if line.isspace():
            continue
        place = f"{name}, line {number}"
        try:
            note = orjson.loads(line.lstrip("\ufeff"))
        except orjson.JSONDecodeError as error:
            raise InputError(
                f"{place}: not valid JSON at column {error.colno}. Write one object to a line, "
                'as in {"id": "a1", "text": "..."}.'
            ) from None
        yield record_of(note, place)


def record_of(note: Any, place: str) -> Record:
    if not isinstance(note, Mapping):
        raise InputError(f'{place}: not a JSON object. Write one note to a line, with its "text".')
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
        codes=_codes(note.get("codes"), place),
        time=_field(note, "time", place),
        split=split_of(_field(note, "split", place), place),
        mentions=_mentions(note.get("evidence") or [], len(text), place),
    )


def _field(note: Mapping[str, Any], key: str, place: str) -> str:
    value = note.get(key)
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise InputError(f'{place}: "{key}" must be a string or a number.')
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _codes(value: Any, place: str) -> list[Written] | None:
    if value is None:
        return None
    if isinstance(value, str):
        return codes_in(value)
    items = value if isinstance(value, list | tuple) else [value]
    return [code for item in items if item is not None and (code := _code(item, place)).text]


def _code(item: Any, place: str) -> Written:
    system = None
    if isinstance(item, Mapping):
        item, system = item.get("code"), item.get("system")
    if isinstance(item, bool) or not isinstance(item, str | int | float):
        raise InputError(f'{place}: a code must be a string, as in "codes": ["427.31"].')
    kind, revision = (kind_of(system), revision_of(system)) if system in ICD_SYSTEMS else ("", "")
    return Written(str(item).strip(), kind, revision, not isinstance(item, str))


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
