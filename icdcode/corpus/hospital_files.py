"""A hospital's own export: JSON Lines, tables or text files."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from icdcode.corpus.columns import find_columns, listing, plain, recognised
from icdcode.corpus.files import STANDARD_INPUT, name_of, text_lines, too_long
from icdcode.corpus.json_lines import read_json
from icdcode.corpus.layout import JSON_SUFFIXES, TABLE_SUFFIXES, Layout, stem, suffix
from icdcode.corpus.record import Record, cell, identifier, split_named
from icdcode.corpus.source import Source
from icdcode.corpus.table import HEAD_ROWS, Table, delimited, read_table
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS

_TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".dat")


def read_export(layout: Layout, source: Source, need_codes: bool) -> Iterator[Record]:
    """In a folder, a file or first subfolder named train, dev or test gives the split."""
    if not layout.root.is_dir():
        yield from _file_notes(layout.root, source, need_codes)
        return
    names = Counter(map(_note_name, layout.files))
    for path in layout.files:
        inner = path.relative_to(layout.root)
        if suffix(path) == ".txt":
            name = _note_name(path)
            name = name if names[name] == 1 else inner.with_name(name).as_posix()
            records = iter([Record(str(path), _joined(text_lines(path, source.codec), path), name)])
        else:
            records = _file_notes(path, source, need_codes)
        split = split_named(inner.parts[0]) or split_named(stem(path))
        for record in records:
            record.split = record.split or split
            yield record


def _file_notes(path: Path, source: Source, need_codes: bool) -> Iterator[Record]:
    def score(header: list[str]) -> int:
        return len(recognised(header, source))

    def score_notes(header: list[str]) -> int:
        return score(header) if "text" in recognised(header, source) else 0

    if suffix(path) in TABLE_SUFFIXES:
        table = read_table(path, score_notes, source.codec, source.sheet, "--sheet")
        return _table_notes(table, source, need_codes)
    if suffix(path) not in JSON_SUFFIXES + _TEXT_SUFFIXES:
        raise InputError(
            f"{path}: unknown format. Give --notes JSON Lines (.jsonl), a table (.csv, .tsv, "
            ".xlsx, .parquet), a .txt file or a folder of them."
        )
    # Standard input and .txt files say nothing of their format, so their first lines must.
    text, name = text_lines(path, source.codec), name_of(path)
    head = list(itertools.islice(text, HEAD_ROWS))
    text = itertools.chain(head, text)
    if suffix(path) in JSON_SUFFIXES or re.match(r"\s*(\[\s*)?\{\s*[\"'}]", "".join(head)):
        return read_json(text, name, source)
    if score_notes(delimited(iter(head[:1]), name, score_notes).header) > 1:
        return _table_notes(delimited(text, name, score_notes), source, need_codes)
    note = Record(
        name, _joined(text, path), "" if str(path) == STANDARD_INPUT else _note_name(path)
    )
    return iter([note] if head else [])


def _table_notes(table: Table, source: Source, need_codes: bool) -> Iterator[Record]:
    if not table.header and next(table.rows, None) is None:
        return
    columns = find_columns(table.header, source, table.name, notes=True)
    if not columns.text:
        raise InputError(
            f"{table.name} has no column headed text, note or the like. Name the column of note "
            "text with --text_column, or add a header row."
        )
    if need_codes and not columns.codes:
        raise InputError(
            f"{table.name} has no column of codes among {listing(table.header)}. Name them with "
            "--code_columns, or give --codes a separate table."
        )
    used = {"text": columns.text, "codes": [column.position for column in columns.codes]}
    used |= {role: [position] for role, position in columns.single.items()}
    found = (f"{role}: {listing([table.header[i] for i in at])}" for role, at in used.items() if at)
    logging.getLogger(__name__).info(f"Columns of {table.name}: {'; '.join(found)}")
    named = "id" in columns.single and plain(table.header[columns.single["id"]]) != "rowid"
    for number, cells in table.rows:
        place = f"{table.name}, row {number}"
        text = "\n\n".join(cells[position] for position in columns.text)
        codes = columns.codes_of(cells, source)
        yield Record(
            place,
            text if len(text) > 8 or cell(text) else "",
            id=identifier(columns.get("id", cells), place),
            admission=identifier(columns.get("admission", cells), place),
            patient=identifier(columns.get("patient", cells), place),
            codes=codes,
            time=cell(columns.get("time", cells)),
            split=cell(columns.get("split", cells)),
            known_by_text=not named and codes is not None and len(codes) <= 1,
        )


def _note_name(path: Path) -> str:
    return path.name[: len(stem(path))]


def _joined(lines: Iterator[str], path: Path) -> str:
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line)) > MAX_CHARACTERS:
            raise too_long(name_of(path))
    return "".join(parts)
