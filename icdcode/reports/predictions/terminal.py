"""A table for reading on a terminal, with each code's best evidence shown in its context."""

import codecs
import re
import sys
from typing import IO, BinaryIO, cast

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from icdcode.inference.results import Span
from icdcode.reports.predictions.answered import Answer, Results
from icdcode.reports.predictions.rows import Row, code_rows, in_reading_order
from icdcode.text.notes import Admission

CONTEXT = 28  # Characters on each side of the evidence.
# Control characters can drive a terminal, and the bidirectional ones can reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_AUDIT_STYLES = {"agreed": "green", "suggested": "cyan", "unsupported": "red"}


def write(results: Results, file: BinaryIO) -> None:
    # Standard output knows the terminal's encoding, and how to write to a Windows console.
    text = sys.stdout if file.isatty() else cast(IO[str], codecs.getwriter("utf-8")(file))
    console = Console(file=text)
    for answer in results.answers:
        for step in answer.predictions:
            title = answer.admission.id
            if answer.steps:
                title += f", after {step.get('after')}  {step.get('time') or ''}"
            rows = code_rows(step, answer.audit if step is answer.prediction else None)
            _print_codes(console, answer, title, in_reading_order(rows))


def _print_codes(console: Console, answer: Answer, title: str, rows: list[Row]) -> None:
    facts = [f"{sum(row.assigned for row in rows)} assigned"]
    facts += [f"principal {row.code}" for row in rows if row.principal]
    facts += [f"codes of {date}" for date in [answer.prediction["code_set"]] if date]
    console.print(Text.assemble((_harmless(title), "bold"), ("  " + ", ".join(facts), "dim")))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=True)
    table.add_column("", width=1)
    table.add_column("Code", overflow="fold", max_width=24)
    table.add_column("Prob.", justify="right", no_wrap=True)
    table.add_column("Description", ratio=2, overflow="fold")
    table.add_column("Evidence", ratio=3, overflow="fold")
    if answer.audit is not None:
        table.add_column("Audit", width=11)
    for row in rows:
        description = Text(_harmless(row.description), no_wrap=row.minor, overflow="ellipsis")
        evidence = [Text(_harmless(remark), "italic") for remark in row.remarks]
        if row.evidence and not row.minor:
            evidence.insert(0, _in_context(row.evidence[0], answer.admission, console))
        cells = [
            Text("*" if row.assigned else "x" if row.withheld else ""),
            Text(_harmless(row.code), "bold" if row.assigned else ""),
            Text("" if row.probability is None else f"{row.probability:.2f}"),
            description,
            Text("\n").join(evidence),
        ]
        if answer.audit is not None:
            cells.append(Text(row.audit, _AUDIT_STYLES.get(row.audit, "")))
        table.add_row(*cells, style="dim" if row.minor else "")
    console.print(table, "")


def _in_context(span: Span, admission: Admission, console: Console) -> Text:
    text = next(note.text for note in admission.notes if note.id == span["note"])
    start, end = span["start"], span["end"]
    before, after = text[max(0, start - CONTEXT) : start], text[end : end + CONTEXT]
    if start > CONTEXT:
        before = "…" + re.sub(r"^\S*\s+", "", before)
    if end + CONTEXT < len(text):
        after = re.sub(r"\s+\S*$", "", after) + "…"
    words = span["text"] if console.color_system else f"[{span['text']}]"
    status = "" if span["status"] == "present" else f" ({span['status']})"
    marked = (_harmless(words), "bold yellow")
    return Text.assemble(_harmless(before), marked, _harmless(after), (status, "dim"))


def _harmless(text: str) -> str:
    return _UNSAFE.sub("\ufffd", re.sub(r"\s+", " ", text))
