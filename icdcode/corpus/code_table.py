"""A separate table of codes, joined to the notes by admission id or by note id."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from icdcode.corpus.column_values import columns_of
from icdcode.corpus.columns import Columns, header_score, plain
from icdcode.corpus.grouping import Group, Grouping
from icdcode.corpus.layout import DOCUMENT_FORMS, TEXT_SUFFIXES
from icdcode.corpus.record import Record, cell, id_or_placeholder, identifier, is_real
from icdcode.corpus.source import Source
from icdcode.corpus.table import FOOTER, Table, read_table
from icdcode.corpus.table_notes import UNREAD_COLUMNS
from icdcode.storage.errors import InputError

UNMATCHED = "rows of codes that match no note"


def with_admissions(records: Iterator[Record], source: Source) -> Iterator[Record]:
    """Gives notes their admissions, where only the table of codes names them."""
    table, columns = _open(source)
    admissions: dict[str, str] = {}
    if "admission" in columns.single and _names_notes(table, columns, source):
        for place, cells in table.placed_rows():
            admission = id_or_placeholder(columns.get("admission", cells), place)
            for name in _spellings(columns.get("id", cells), place) if is_real(admission) else ():
                admissions.setdefault(name, admission)
    for record in records:
        record.admission = record.admission or admissions.get(record.id, "")
        yield record


def join_code_table(grouping: Grouping, source: Source) -> None:
    """Gives each admission its codes, and its patient and split if the table has them."""
    table, columns = _open(source)
    by_note: dict[str, list[Group]] = defaultdict(list)
    for group in grouping.groups.values():
        for note in filter(lambda note: note.id, group.notes):
            by_note[note.id].append(group)
    names_notes, matched = _names_notes(table, columns, source), False
    groups: list[Group] = []
    for place, cells in table.placed_rows():
        admission = id_or_placeholder(columns.get("admission", cells), place)
        ids = (columns.get(role, cells).strip() for role in ("id", "admission", "patient"))
        if not columns.repeats_ids and not any(ids):
            pass  # The row goes on with the codes of the one above.
        elif is_real(admission):
            groups = [grouping.groups[admission]] if admission in grouping.groups else []
        elif "admission" in columns.single and not names_notes:
            groups = []
        else:
            names = _spellings(columns.get("id", cells), place)
            key = next((name for name in names if name in by_note), names[0])
            groups = by_note.get(key, [])
            whole = None if names_notes else grouping.groups.get(key)
            if whole and not any(group is whole for group in groups):
                groups = [*groups, whole]
        if len(groups) > 1:
            raise InputError(
                f"{place}: the id fits more than one admission. Head the column admission_id or "
                "note_id to say which it holds, and give every note its own id."
            )
        grouping.left_out[UNMATCHED] += not groups
        grouping.left_out[UNREAD_COLUMNS] += sum(bool(cell(cells[i])) for i in columns.unread)
        for group in groups:
            matched = True
            patient = id_or_placeholder(columns.get("patient", cells), place)
            grouping.identify(group, patient, cell(columns.get("split", cells)), place)
            if (codes := columns.codes_of(cells, source)) is not None:
                grouping.add_codes(group, codes, place, columns.rank_of(cells, codes))
    grouping.left_out[FOOTER] += table.left_out[FOOTER]
    if not matched:
        raise InputError(
            f"No id in {table.name} belongs to a note in {source.notes}. Check that both have ids "
            "and use the same ones, leading zeros included, or name the columns with "
            "--admission_column."
        )


def _open(source: Source) -> tuple[Table, Columns]:
    score = header_score(source, "codes")
    path = Path(source.codes or source.notes).expanduser()
    table = read_table(path, score, source.codec, source.codes_sheet, "--codes_sheet")
    table, columns = columns_of(table, source, notes=False)
    if not columns.codes or not {"id", "admission"} & set(columns.single):
        raise InputError(
            f"{table.name} needs a header with a column of ids, such as admission or id, and one "
            "of codes. Name others with --admission_column or --id_column, and --code_columns."
        )
    return table, columns


def _names_notes(table: Table, columns: Columns, source: Source) -> bool:
    """A bare "id" may as well number the table's own rows, or name admissions."""
    heading = plain(table.header[columns.single["id"]]) if "id" in columns.single else ""
    return bool(heading) and (heading not in ("id", "rowid") or bool(source.id_column))


def _spellings(value: str, place: str) -> list[str]:
    """The ids that a cell may mean: a file's name may come with its ending and its folders."""
    name = identifier(value, place)
    if not name[1:].lower().endswith((*TEXT_SUFFIXES, *DOCUMENT_FORMS)):
        return [name]
    path = PureWindowsPath(name)
    return [name, path.as_posix(), path.with_suffix("").as_posix(), path.stem]
