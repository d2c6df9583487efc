"""Predictions as a flat table, one row for each code."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from icdcode.inference.results import Prediction, Span
from icdcode.reports.predictions.answered import Results
from icdcode.reports.predictions.audit import Finding

Cell = str | int | float | bool | None


class Row(NamedTuple):
    code: str
    system: str
    description: str
    probability: float | None  # None for a recorded code that the prediction does not list.
    assigned: bool
    evidence: list[Span]
    audit: str


def code_rows(prediction: Prediction, audit: list[Finding] | None = None) -> list[Row]:
    """The listed codes with their audit, then the recorded codes that are not listed."""
    findings = {(finding["system"], finding["code"]): finding for finding in audit or []}
    rows = [
        Row(
            *(code[name] for name in Row._fields[:-1]),
            audit=_status(findings.pop((code["system"], code["code"]), None)),
        )
        for code in prediction["codes"]
    ]
    return rows + [
        Row(left["code"], left["system"], left["description"], None, False, [], _status(left))
        for left in findings.values()
    ]


def _status(finding: Finding | None) -> str:
    if finding is None:
        return ""
    return finding["status"] + ("" if finding["in_model"] else " (not in model)")


def columns(results: Results) -> list[str]:
    return [
        "id",
        *(["after", "time"] if results.stay else []),
        *["code", "system", "description", "probability", "assigned"],
        *(["audit"] if results.audited else []),
        *["evidence", "note", "start", "end"],
    ]


def table_rows(results: Results) -> Iterator[list[Cell]]:
    """Cells under `columns`. An admission without any code keeps one row, with its id alone."""
    names = columns(results)
    for coded in results.coded:
        for step in coded.predictions:
            rows = code_rows(step, coded.audit if step is coded.prediction else None)
            for cells in [_cells(row) for row in rows] or [{}]:
                cells = {**cells, **step}
                yield [cells.get(name) for name in names]


def _cells(row: Row) -> dict[str, Any]:
    """The words of every span, and the place of the best."""
    words = dict.fromkeys(" ".join(span["text"].split()) for span in row.evidence)
    best: Mapping[str, Any] = row.evidence[0] if row.evidence else {}
    return {**best, **row._asdict(), "evidence": " | ".join(words)}
