"""A hospital's own export: JSON Lines, tables or text files, and perhaps a table of codes."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from icdcode.codes.resolve import Written
from icdcode.corpus.code_cells import codes_in, row_hints
from icdcode.corpus.columns import Columns, find_columns, listing, plain, recognised
from icdcode.corpus.files import name_of, open_text
from icdcode.corpus.grouping import Group, Grouping
from icdcode.corpus.json_lines import read_json_lines
from icdcode.corpus.layout import JSON_SUFFIXES, TABLE_SUFFIXES, Layout, suffix
from icdcode.corpus.record import Record, cell, identifier, split_named, split_of
from icdcode.corpus.source import Source
from icdcode.corpus.table import Table, delimited, read_table, text_lines
from icdcode.errors import InputError
from icdcode.notes import MAX_CHARACTERS

UNMATCHED = "rows of codes that match no note"


def read_export(
    layout: Layout, source: Source, kinds: tuple[str, ...], labelled: bool
) -> Iterator[Record]:
    separate = bool(source.codes or source.codes_sheet)

    def score(header: list[str]) -> int:
        roles = recognised(header, source)
        return len(roles) if "text" in roles else 0

    for path in layout.files or (layout.root,):
        records: Iterator[Record]
        if suffix(path) in TABLE_SUFFIXES:
            table = read_table(path, score, source.codec, source.sheet, "--sheet")
            records = _table_notes(table, source, kinds, labelled and not separate)
        elif layout.root.is_dir() and suffix(path) == ".txt":
            with open_text(path, source.codec) as stream:
                records = iter([_text_note(path, layout.root, stream.read(MAX_CHARACTERS + 1))])
        else:
            text = text_lines(path, source.codec)
            head = list(itertools.islice(text, 30))
            text, name = itertools.chain(head, text), name_of(path)
            if suffix(path) in JSON_SUFFIXES or re.match(r'\s*\{\s*"', "".join(head)):
                records = _of_kinds(read_json_lines(text, path), kinds)
            elif suffix(path) not in ("", ".txt", ".text", ".md", ".dat") and path.is_file():
                raise InputError(
                    f"{path}: unknown format. Give --notes JSON Lines (.jsonl), a table (.csv, "
                    ".tsv, .xlsx, .parquet), a .txt file or a folder of them."
                )
            elif len(delimited(iter(head), name, lambda row: score(row) // 2).header) > 1:
                table = delimited(text, name, score)
                records = _table_notes(table, source, kinds, labelled and not separate)
            else:
                records = iter([_text_note(path, path.parent, _joined(text))] if head else [])
        for record in records:
            if separate:
                record.codes = None
            yield record


def join_code_table(grouping: Grouping, source: Source, kinds: tuple[str, ...]) -> None:
    """Gives each admission its codes from `--codes`, matching admission ids or else note ids."""

    def score(header: list[str]) -> int:
        roles = recognised(header, source)
        return len(roles) if "codes" in roles and "text" not in roles or len(roles) > 2 else 0

    path = Path(source.codes or source.notes).expanduser()
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, but the notes are not MIMIC's. Give --codes a table."
        )
    table = read_table(path, score, source.codec, source.codes_sheet, "--codes_sheet")
    columns = find_columns(table.header, source, table.name, notes=False)
    role = "admission" if "admission" in columns.single else "id"
    if not columns.codes or role not in columns.single:
        raise InputError(
            f"{table.name} needs a header with a column of ids, such as admission or id, and one "
            "of codes. Name others with --admission_column or --id_column, and --code_columns."
        )
    by_note: dict[str, list[Group]] = defaultdict(list)
    for group in grouping.groups.values():
        for note in group.notes:
            by_note[note.id].append(group)

    def find(role: str, key: str) -> list[Group]:
        key = key.removesuffix(".txt") if key not in by_note else key
        whole = [grouping.groups[key]] if key in grouping.groups else []
        if role == "admission":
            return whole
        exact = plain(table.header[columns.single["id"]]) != "id"
        return by_note.get(key) or whole if exact else whole or by_note.get(key, [])

    alone = all(group.alone for group in grouping.groups.values())
    if alone and "id" in columns.single and plain(table.header[columns.single["id"]]) != "rowid":
        role = "id"
    matched = 0
    for number, cells in table.rows:
        place = f"{table.name}, row {number}"
        groups = find(role, identifier(columns.get(role, cells), place))
        if len(groups) > 1:
            raise InputError(
                f"{place}: several admissions have a note of this id. List admissions."
            )
        matched += len(groups)
        grouping.left_out[UNMATCHED] += not groups
        if groups and (codes := _row_codes(cells, columns, kinds)) is not None:
            grouping.add_codes(groups[0], codes, place)
    if not matched:
        raise InputError(
            f"No id in {table.name} belongs to a note in {source.notes}. Check that both use the "
            "same ids, leading zeros included, or name the columns with --admission_column."
        )


def _row_codes(cells: list[str], columns: Columns, kinds: tuple[str, ...]) -> list[Written] | None:
    """The row's codes of the wanted kinds, or None if it has no code of any kind."""
    row_kind, revision = row_hints(columns.get("kind", cells), columns.get("revision", cells))
    only_kind = len({column.kind for column in columns.codes}) == 1 and not row_kind
    found = None
    for position, kind in columns.codes:
        kind = row_kind or kind
        codes = codes_in(cells[position], kind, revision)
        if codes is not None:
            found = (found or []) + (codes if kind in ("", *kinds) or only_kind else [])
    return found


def _table_notes(
    table: Table, source: Source, kinds: tuple[str, ...], need_codes: bool
) -> Iterator[Record]:
    if not table.header:
        if next(table.rows, None) is None:
            return
        raise InputError(
            f"{table.name} has no column headed {' or '.join(source.text_column) or 'text or note'}"
            ". Name the column of note text with --text_column, or add a header row."
        )
    columns = find_columns(table.header, source, table.name, notes=True)
    if need_codes and not columns.codes:
        raise InputError(
            f"{table.name} has no column of codes among {listing(table.header)}. Name them with "
            "--code_columns, or give --codes a separate table."
        )
    nameless = not {"id", "admission"} & set(columns.single)
    first_row: dict[tuple[str, int], str] = {}
    for count, (number, cells) in enumerate(table.rows, 1):
        place = f"{table.name}, row {number}"
        text = "\n\n".join(cells[position] for position in columns.text)
        record = Record(
            place,
            text if len(text) > 8 or cell(text) else "",
            id=identifier(columns.get("id", cells), place),
            admission=identifier(columns.get("admission", cells), place),
            patient=identifier(columns.get("patient", cells), place),
            codes=_row_codes(cells, columns, kinds),
            time=cell(columns.get("time", cells)),
            split=split_of(columns.get("split", cells), place),
        )
        if nameless and record.codes and len(record.codes) == 1:
            # One code to a row: only the repeated text says that the rows belong together.
            record.id = first_row.setdefault((record.patient, hash(text)), str(count))
        yield record


def _of_kinds(records: Iterator[Record], kinds: tuple[str, ...]) -> Iterator[Record]:
    for record in records:
        if record.codes:
            record.codes = [code for code in record.codes if code.kind in ("", *kinds)]
        yield record


def _text_note(path: Path, root: Path, text: str) -> Record:
    """A file's name is its id. In a subfolder, the folder is its split or else its admission."""
    folders = path.relative_to(root).parts[:-1]
    split = split_named(folders[0]) if folders else None
    name = Path(path.name.removesuffix(".gz")).stem if str(path) != "-" else "1"
    admission = "/".join(folders[1:] if split else folders)
    return Record(name_of(path), text, id=name, admission=admission, split=split)


def _joined(text: Iterator[str]) -> str:
    """The lines as one note, stopping just past the limit."""
    parts, size = [], 0
    for line in text:
        parts.append(line)
        if (size := size + len(line)) > MAX_CHARACTERS:
            break
    return "".join(parts)
