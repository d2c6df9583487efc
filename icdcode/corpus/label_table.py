"""A table that says something of each label: a list of labels, descriptions or weights."""

import logging
from collections.abc import Sequence
from pathlib import Path

from icdcode.codes.label import KINDS, OTHER, Label, kind_of, parse
from icdcode.codes.resolve import Seen, resolve
from icdcode.codes.written import Written
from icdcode.corpus.code_cells import row_hints
from icdcode.corpus.columns import CodeColumn, find_columns, plain, recognised
from icdcode.corpus.source import Source
from icdcode.corpus.table import read_table
from icdcode.storage.errors import InputError


def read_label_table(
    path: Path,
    systems: Sequence[str],
    value_columns: Sequence[str] = (),
    *,
    source: Source | None = None,
    only_codes: bool = True,
) -> dict[Label, str]:
    """Each listed label of `systems`, with its cell in the first of `value_columns` that exists.

    Without a header, codes are the first column and values the second. With no `value_columns`
    every value is "". `source` gives the encoding and `--trust_codes`. Unless `only_codes`, rows
    that name no code, such as a code book's chapter headings, are passed over.
    """
    usual, wanted = Source(), [plain(name) for name in value_columns]
    codec = source.codec if source else None
    source = source or Source(trust_codes=True)

    def score(header: list[str]) -> int:
        return ("codes" in recognised(header, usual)) + bool(set(map(plain, header)) & {*wanted})

    table = read_table(path, score, codec)
    columns = find_columns(table.header, usual, table.name, notes=False)
    column = columns.codes[0] if columns.codes else CodeColumn(0)
    names = [plain(name) for name in table.header]
    unnamed = [1 - column.position] if len(names) in (0, 2) else []
    value_at = [names.index(name) for name in wanted if name in names] or unnamed
    kinds = tuple(map(kind_of, systems))
    # MIMIC's dictionaries say only in their names whether 4019 is a diagnosis or a procedure.
    named = [kind for kind in KINDS if not only_codes and kind[:7] in path.name.lower()]
    usual_kind = column.kind or (named[0] if len(named) == 1 else "")
    seen: dict[Written, Seen] = {}
    values, passed = {}, 0
    for place, cells in table.placed_rows():
        text = cells[column.position].strip()
        if wanted and (not value_at or value_at[0] >= len(cells)):
            raise InputError(
                f"{place} has no {value_columns[0]}. Head the columns code and {value_columns[0]}."
            )
        kind, revision = row_hints(columns.get("kind", cells), columns.get("revision", cells))
        code = Written(text, kind or usual_kind, column.revision or revision, "code")
        if not only_codes and not any(parse(text, system) for system in systems):
            passed += 1
        elif text and (code.kind in ("", *kinds) or OTHER in systems):
            seen.setdefault(code, Seen(place))
            values[code] = cells[value_at[0]].strip() if wanted else ""
    labels = resolve(seen, systems, kinds, trusted=source.trust_codes or not only_codes)
    found = {label: values[code] for code, label in labels.items() if label}
    if not found:
        raise InputError(f"{path} lists no {' or '.join(systems)} code. Check the file.")
    if passed:
        logging.getLogger(__name__).info(f"{path}: {passed:,} rows name no code of this system.")
    return found
