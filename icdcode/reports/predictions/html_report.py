"""One HTML file, with no script and nothing from outside: each note with its evidence marked."""

import itertools
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import jinja2

from icdcode.reports.predictions.answered import SYNTHETIC, Answer, Results
from icdcode.reports.predictions.rows import Row, code_rows, in_reading_order
from icdcode.text.notes import Note

_COMMONEST = 20  # Codes in the table of totals.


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
    index, codes = [], Counter[tuple[str, str]]()
    # The index comes first but is known last, so the examples wait in a file that has no name.
    with tempfile.TemporaryFile() as sections:
        for number, answer in enumerate(results.answers, 1):
            section = _section(answer)
            page = templates.get_template("example.html")
            sections.write(page.render(section, number=number, results=results).encode())
            index.append(_entry(answer, section["rows"]))
            codes.update((row.code, row.description) for row in section["rows"] if row.assigned)
        front = templates.get_template("report.html").render(
            results=results,
            synthetic=SYNTHETIC,
            index=index,
            totals=sum((entry["counts"] for entry in index), Counter()),
            commonest=codes.most_common(_COMMONEST),
        )
        file.write(front.encode())
        sections.seek(0)
        shutil.copyfileobj(sections, file)
    file.write(b'<p class="muted">End of report.</p>\n</body>\n</html>\n')


def _entry(answer: Answer, rows: list[Row]) -> dict[str, Any]:
    """An example's line in the index."""
    counts = Counter(row.audit.split()[0] for row in rows if row.audit)
    counts["assigned"] = sum(row.assigned for row in rows)
    counts["withheld"] = sum(bool(row.withheld) for row in rows)
    principal = next((f"{row.code} {row.description}" for row in rows if row.principal), "")
    return {"id": answer.admission.id, "principal": principal, "counts": counts}


def _section(answer: Answer) -> dict[str, Any]:
    rows = in_reading_order(code_rows(answer.prediction, answer.audit))
    course = [{(c["system"], c["code"]): c for c in step["codes"]} for step in answer.steps or []]
    return {
        "id": answer.admission.id,
        "rows": [row for row in rows if not row.minor],
        "others": [row for row in rows if row.minor],
        "notes": [(note, list(_pieces(note, rows))) for note in answer.admission.notes],
        "places": {note.id: place for place, note in enumerate(answer.admission.notes)},
        "steps": list(zip(answer.steps or [], course, strict=True)),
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
