"""Finished admissions as JSON Lines, CSV or Excel, each in a shape that training reads."""

import codecs
import csv
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import orjson
from xlsxwriter import Workbook

from icdcode.codes.label import ICD_SYSTEMS, Label
from icdcode.reports.cells import safe_cell
from icdcode.review.case import Case, label_of
from icdcode.review.finished import training_notes
from icdcode.storage.errors import InputError
from icdcode.storage.scratch import scratch_folder

Describe = Callable[[Label], str]

EXCEL_CELL = 32_000  # In UTF-16 units; Excel cuts a cell at 32,767.
_DECISIONS = ["admission", "code", "system", "description", "verdict", "position", "suggested"]
_DECISIONS += ["evidence", "coder", "decided", "model"]
_WIDTHS = {"text": 60, "description": 50, "evidence": 50, "finished": 26, "decided": 26}


def write_json_lines(
    cases: Iterable[Case], systems: list[str], describe: Describe, file: IO[bytes]
) -> None:
    for case in cases:
        review = {
            "principal": _principal(case),
            "rejected": [label_of(key)._asdict() for key in case.with_verdict("rejected")],
            "coder": case.coder,
            "finished": case.changed,
            "decisions": list(_decisions(case, describe)),
        }
        file.writelines(orjson.dumps(note | review) + b"\n" for note in training_notes(case))


def write_csv(
    cases: Iterable[Case], systems: list[str], describe: Describe, file: IO[bytes]
) -> None:
    # Without the byte order mark, Excel reads UTF-8 as the local code page.
    table = csv.writer(codecs.getwriter("utf-8-sig")(file))
    table.writerow(_headings(systems))
    for case in cases:
        table.writerows(map(safe_cell, row) for row in _note_rows(case, systems, lambda t: [t]))


def write_excel(
    cases: Iterable[Case], systems: list[str], describe: Describe, file: IO[bytes]
) -> None:
    """Every cell is text, so that 038.9 keeps its zero and no note is taken for a formula."""
    with scratch_folder() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True})
        add_note, add_decision = (
            _sheet(book, "Notes", _headings(systems)),
            _sheet(book, "Decisions", _DECISIONS),
        )
        for case in cases:
            for row in _note_rows(case, systems, _cell_sized):
                add_note(row)
            for decision in _decisions(case, describe):
                quotes = " | ".join(words["text"] for words in decision["evidence"])
                cells = decision | {"admission": case.id, "evidence": quotes}
                add_decision(
                    ["" if cells[name] is None else str(cells[name]) for name in _DECISIONS]
                )
        book.close()


WRITERS = {"jsonl": write_json_lines, "csv": write_csv, "xlsx": write_excel}


def _decisions(case: Case, describe: Describe) -> Iterator[dict[str, Any]]:
    """The accepted codes in order, and then the rejected ones."""
    texts = {note["id"]: note["text"] for note in case.notes}
    for position, key in enumerate([*case.review["order"], *case.with_verdict("rejected")], 1):
        label, stamp = label_of(key), case.review["stamps"][key]
        yield {
            "code": label.code,
            "system": label.system,
            "description": describe(label),
            "verdict": case.verdict(key),
            "position": position if case.verdict(key) == "accepted" else None,
            "suggested": stamp["suggested"],
            "evidence": [
                {**words, "text": texts[words["note"]][words["start"] : words["end"]]}
                for words in case.review["codes"][key]["evidence"]
            ],
            "coder": stamp["coder"],
            "decided": stamp["time"],
            "model": stamp["model"],
        }


def _headings(systems: list[str]) -> list[str]:
    """A heading such as `icd9_procedure_codes` tells the reader which system its codes are in."""
    codes = dict.fromkeys(map(_column, systems)) or ["codes"]
    notes = ["admission", "note_id", "part", "patient", "time", "text"]
    return [*notes, *codes, "principal", "rejected", "evidence", "coder", "finished"]


def _column(system: str) -> str:
    return f"{system}_codes" if system in ICD_SYSTEMS else "codes"


def _note_rows(
    case: Case, systems: list[str], parts: Callable[[str], list[str]]
) -> Iterator[list[str]]:
    columns: dict[str, list[str]] = {}
    for label in map(label_of, case.review["order"]):
        columns.setdefault(_column(label.system), []).append(label.code)
    cells = {name: "; ".join(codes) for name, codes in columns.items()}
    headings = _headings(systems)
    if not cells:  # An empty cell would mean that the admission was never coded.
        cells = {name: "[]" for name in headings if name.endswith("codes")}
    cells |= {
        "admission": case.id,
        "patient": case.patient or "",
        "principal": _principal(case) or "",
        "rejected": "; ".join(label_of(key).code for key in case.with_verdict("rejected")),
        "coder": case.coder or "",
        "finished": case.changed or "",
    }
    for note in training_notes(case):
        start = 0
        for count, text in enumerate(parts(note["text"]), 1):
            evidence = [
                f"{span['code']}: {note['text'][span['start'] : span['end']]}"
                for span in note["evidence"]
                if start <= span["start"] < start + len(text)
            ]
            cells |= {"note_id": note["id"], "part": str(count)}
            cells |= {"time": note["time"] or "", "text": text, "evidence": " | ".join(evidence)}
            yield [cells.get(name, "") for name in headings]
            start += len(text)


def _cell_sized(text: str) -> list[str]:
    """A note that Excel would cut short goes in numbered parts, which the reader joins again."""
    parts = []
    while len(units := text.encode("utf-16-le")) > 2 * EXCEL_CELL:
        fits = units[: 2 * EXCEL_CELL].decode("utf-16-le", "ignore")
        late = len(fits) // 2
        end = fits.rfind("\n", late) + 1 or fits.rfind(" ", late) + 1 or len(fits)
        parts.append(text[:end])
        text = text[end:]
    return [*parts, text]


def _principal(case: Case) -> str | None:
    return next((label_of(key).code for key in case.review["order"]), None)


def _sheet(book: Workbook, title: str, headings: list[str]) -> Callable[[list[str]], None]:
    """Adds a sheet, and returns the function that adds a row to it."""
    sheet, text = book.add_worksheet(title), book.add_format({"num_format": "@"})
    for column, name in enumerate(headings):
        sheet.set_column(column, column, _WIDTHS.get(name, max(14, len(name) + 2)))
    sheet.write_row(0, 0, headings, book.add_format({"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    count = 0

    def add(row: list[str]) -> None:
        nonlocal count
        count += 1
        for column, cell in enumerate(row):
            # Excel shows a long cell as ### if it is formatted as text.
            if sheet.write_string(count, column, cell, text if len(cell) < 256 else None) == -1:
                raise InputError("Excel cannot hold this many rows. Export one batch at a time.")

    return add
