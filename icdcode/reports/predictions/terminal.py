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
from icdcode.reports.predictions.answered import Coded, Results
from icdcode.reports.predictions.rows import Row, code_rows
from icdcode.text.notes import Admission

CONTEXT = 28  # Characters on each side of the evidence.
# Control characters can drive a terminal, and the bidirectional ones can reorder a line.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_AUDIT_STYLES = {"agreed": "green", "suggested": "cyan", "unsupported": "red"}


def write(results: Results, file: BinaryIO) -> None:
    # Standard output knows the terminal's encoding, and how to write to a Windows console.
    text = sys.stdout if file.isatty() else cast(IO[str], codecs.getwriter("utf-8")(file))
    console = Console(file=text)
    for coded in results.coded:
        if coded.steps is None:
            _print_codes(
                console, coded, coded.admission.id, code_rows(coded.prediction, coded.audit)
            )
        for step in coded.steps or []:
            title = f"{step['id']}, after {step['after']}  {step['time'] or ''}"
            audit = coded.audit if step is coded.prediction else None
            _print_codes(console, coded, title, code_rows(step, audit))


def _print_codes(console: Console, coded: Coded, title: str, rows: list[Row]) -> None:
    assigned = sum(row.assigned for row in rows)
    console.print(Text.assemble((_harmless(title), "bold"), (f"  {assigned} assigned", "dim")))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, expand=True)
    table.add_column("", width=1)
    table.add_column("Code", overflow="fold", max_width=24)
    table.add_column("Prob.", justify="right", no_wrap=True)
    table.add_column("Description", ratio=2, overflow="fold")
    table.add_column("Evidence", ratio=3, overflow="fold")
    if coded.audit is not None:
        table.add_column("Audit", width=11)
    for row in rows:
        shown = row.assigned and row.evidence
        minor = not (row.assigned or row.audit)
        description = Text(_harmless(row.description), no_wrap=minor, overflow="ellipsis")
        cells = [
            Text("*" * row.assigned),
            Text(_harmless(row.code), "bold" if row.assigned else ""),
            Text("" if row.probability is None else f"{row.probability:.2f}"),
            description,
            _in_context(row.evidence[0], coded.admission, console) if shown else Text(),
        ]
        if coded.audit is not None:
            cells.append(Text(row.audit, _AUDIT_STYLES.get(row.audit, "")))
        table.add_row(*cells, style="dim" if minor else "")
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
    return Text.assemble(_harmless(before), (_harmless(words), "bold yellow"), _harmless(after))


def _harmless(text: str) -> str:
    return _UNSAFE.sub("\ufffd", re.sub(r"\s+", " ", text))
