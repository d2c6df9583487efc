"""One HTML file, with no script and nothing from outside: each note with its evidence marked."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import jinja2

from icdcode.reports.predictions.answered import SYNTHETIC, Coded, Results
from icdcode.reports.predictions.rows import Row, code_rows
from icdcode.text.notes import Note


class Piece(NamedTuple):
    """A stretch of a note over which the same codes hold."""

    start: int
    text: str
    codes: list[str]
    ending: list[str]  # The codes whose evidence ends here.


def write(results: Results, file: BinaryIO) -> None:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("icdcode.reports.predictions", "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("report.html").stream(
        results=results, sections=map(_section, results.coded), synthetic=SYNTHETIC
    )
    page.enable_buffering(500)
    page.dump(file, encoding="utf-8")


def _section(coded: Coded) -> dict[str, Any]:
    rows = code_rows(coded.prediction, coded.audit)
    course = [{(c["system"], c["code"]): c for c in step["codes"]} for step in coded.steps or []]
    return {
        "id": coded.admission.id,
        "rows": [row for row in rows if row.assigned or row.audit],
        "others": [row for row in rows if not (row.assigned or row.audit)],
        "notes": [(note, list(_pieces(note, rows))) for note in coded.admission.notes],
        "places": {note.id: place for place, note in enumerate(coded.admission.notes)},
        "steps": list(zip(coded.steps or [], course, strict=True)),
        "ever_assigned": {key: c for step in course for key, c in step.items() if c["assigned"]},
    }


def _pieces(note: Note, rows: list[Row]) -> Iterator[Piece]:
    """Cuts a note wherever the evidence of an assigned code starts or ends."""
    starting, ending = defaultdict(list), defaultdict(list)
    for row in rows:
        for span in row.evidence:
            if row.assigned and span["note"] == note.id:
                starting[span["start"]].append(row.code)
                ending[span["end"]].append(row.code)
    codes: list[str] = []
    for start, end in itertools.pairwise(sorted({0, len(note.text), *starting, *ending})):
        codes += starting[start]
        for code in ending[start]:
            codes.remove(code)
        yield Piece(start, note.text[start:end], list(codes), ending[end])
