"""A table that says something of each label: a list of labels, descriptions or weights."""

from collections.abc import Sequence
from pathlib import Path

from icdcode.codes.label import Label
from icdcode.codes.resolve import Seen, Written, resolve
from icdcode.corpus.code_cells import row_hints
from icdcode.corpus.columns import find_columns, plain, recognised
from icdcode.corpus.source import Source
from icdcode.corpus.table import read_table
from icdcode.errors import InputError


def read_label_table(
    path: Path,
    systems: Sequence[str],
    value_columns: Sequence[str] = (),
    *,
    codec: str = "utf-8-sig",
) -> dict[Label, str]:
    """Each listed label of `systems`, with its cell in the first of `value_columns` that exists.

    Without a header, codes are the first column and values the second. With no `value_columns`
    every value is "".
    """
    source = Source()

    def score(header: list[str]) -> int:
        named = set(map(plain, header)) & set(map(plain, value_columns))
        return 1 + len(named) if "codes" in recognised(header, source) else 0

    table = read_table(path, score, codec)
    columns = find_columns(table.header, source, table.name, notes=False)
    code_at, kind = columns.codes[0] if columns.codes else (0, "")
    names = [plain(name) for name in table.header]
    named = [names.index(plain(name)) for name in value_columns if plain(name) in names]
    value_at = named[0] if named else 1 - code_at if len(names) in (0, 2) else None
    values, seen = {}, {}
    for number, cells in table.rows:
        place = f"{table.name}, row {number}"
        if value_columns and (value_at is None or value_at >= len(cells)):
            raise InputError(
                f"{place}: no {value_columns[0]}. Head the columns code and {value_columns[0]}."
            )
        if text := cells[code_at].strip():
            row_kind, revision = row_hints(
                columns.get("kind", cells), columns.get("revision", cells)
            )
            code = Written(text, row_kind or kind, revision, True)
            seen.setdefault(code, Seen(place))
            values[code] = cells[value_at].strip() if value_columns and value_at is not None else ""
    labels = resolve(seen, systems, both_kinds=len(systems) > 1, trusted=True)
    found = {
        label: values[code] for code, label in labels.items() if label and label.system in systems
    }
    if not found:
        raise InputError(f"{path} lists no {' or '.join(systems)} code. Check the file.")
    return found
