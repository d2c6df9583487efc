"""MIMIC-III and MIMIC-IV, as PhysioNet publishes them."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from icdcode.codes.label import CM
from icdcode.codes.written import Written
from icdcode.corpus.columns import plain
from icdcode.corpus.grouping import Grouping
from icdcode.corpus.layout import MIMIC_CODES, Layout, stem
from icdcode.corpus.record import Record, identifier, number_in
from icdcode.corpus.source import Source
from icdcode.corpus.table import read_table
from icdcode.storage.errors import InputError

OTHER_CATEGORY = "notes of other categories"
MARKED_WRONG = "notes marked as errors"
NO_ADMISSION = "notes without an admission"
NO_NOTE = "coded admissions without a note"

_FILE_CATEGORIES = {"discharge": "Discharge summary", "radiology": "Radiology"}


def read_mimic(
    layout: Layout, source: Source, left_out: Counter[str], need_codes: bool
) -> Iterator[Record]:
    if need_codes:
        _code_tables(layout, source.kinds)  # Say what is missing before reading gigabytes.
    wanted = {plain(name) for name in source.note_categories}
    seen: dict[str, bool] = {}

    def is_wanted(category: str) -> bool:
        if category not in seen:
            seen[category] = bool({plain(category), "all"} & wanted)
        return seen[category]

    for path in layout.files:
        whole = _FILE_CATEGORIES.get(stem(path))
        if whole and not is_wanted(whole) and path != layout.root:
            continue
        for place, row in _rows(path, source.codec, "text"):
            admission = identifier(row["hadmid"], place)
            if not whole and not is_wanted(row.get("category", "").strip()):
                left_out[OTHER_CATEGORY] += 1
            elif identifier(row.get("iserror", ""), place) not in ("", "0"):
                left_out[MARKED_WRONG] += 1
            elif not admission:
                left_out[NO_ADMISSION] += 1
            else:
                yield _note(place, row, admission, whole or row.get("category", ""))
    unknown = wanted - {"all", *map(plain, seen)}
    if unknown and seen and source.note_categories != Source().note_categories:
        raise InputError(
            f"{layout.root} has no notes of some of --note_categories. It has: {', '.join(seen)}."
        )


def join_mimic_codes(grouping: Grouping, layout: Layout, source: Source) -> None:
    """An admission with codes of either kind was coded, even if it has none of the wanted kind."""
    without_note = set()
    for kind, path in _code_tables(layout, source.kinds if grouping.labelled else ()).items():
        for place, row in _rows(path, source.codec, "icd9code", "icdcode"):
            admission = identifier(row["hadmid"], place)
            code = row.get("icd9code", row.get("icdcode", "")).strip()
            group = grouping.groups.get(admission)
            if group is None:
                without_note.add(admission)
            elif code:
                revision = identifier(row.get("icdversion", "9"), place)
                codes = [Written(code, kind, revision, kind, CM)] if kind in source.kinds else []
                grouping.add_codes(group, codes, place, number_in(row.get("seqnum", "")))
                group.revision = revision
    grouping.left_out[NO_NOTE] = len(without_note)


def _code_tables(layout: Layout, kinds: tuple[str, ...]) -> dict[str, Path]:
    paths = {stem(path): path for path in layout.mimic_codes}
    for kind in kinds:
        if MIMIC_CODES[kind] not in paths:
            raise InputError(
                f"No {MIMIC_CODES[kind]}.csv.gz was found for {layout.root}. Give --codes the "
                "folder that holds it, which in MIMIC-IV is hosp/."
            )
    return {kind: paths[name] for kind, name in MIMIC_CODES.items() if name in paths}


def _rows(path: Path, codec: str, *either: str) -> Iterator[tuple[str, dict[str, str]]]:
    def score(header: list[str]) -> int:
        names = set(map(plain, header))
        return "hadmid" in names and bool(names & set(either))

    table = read_table(path, score, codec)
    if not table.header:
        raise InputError(f"{path} lacks MIMIC's header row. Download it again.")
    names = [plain(name) for name in table.header]
    for place, cells in table.placed_rows():
        yield place, dict(zip(names, cells, strict=False))


def _note(place: str, row: dict[str, str], admission: str, category: str) -> Record:
    addendum = row.get("description", "").strip() == "Addendum" or row.get("notetype") == "AD"
    return Record(
        place,
        row["text"],  # As published: the token rules pass over de-identification placeholders.
        id=identifier(row.get("noteid") or row.get("rowid", ""), place),
        admission=admission,
        patient=identifier(row.get("subjectid", ""), place),
        time=row.get("charttime") or row.get("chartdate", ""),
        rank=(addendum, number_in(row.get("noteseq") or row.get("rowid", "")) or 0),
        closes_day=category.strip() == _FILE_CATEGORIES["discharge"],
    )
