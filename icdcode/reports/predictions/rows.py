"""Predictions as a flat table, one row for each code."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from icdcode.inference.results import Prediction, Span
from icdcode.reports.predictions.answered import Answer, Results
from icdcode.reports.predictions.audit import REASONS, Finding

Cell = str | int | float | bool | None


class Row(NamedTuple):
    code: str
    system: str
    description: str
    evidence: list[Span]
    probability: float | None = None  # None for a recorded code that the prediction does not list.
    assigned: bool = False
    billable: bool | None = None
    withheld: str | None = None
    added: str | None = None
    check: str | None = None
    principal: bool = False
    audit: str = ""
    audit_reason: str | None = None
    broken_rules: str = ""
    queries: str = ""

    @property
    def minor(self) -> bool:
        """Whether it is listed only for being among the likeliest."""
        return not (self.assigned or self.withheld or self.audit)

    @property
    def remarks(self) -> list[str]:
        """All that the checks and the audit have to say, as sentences."""
        explained = self.audit_reason and not self.withheld
        sentences = [
            self.withheld and f"Withheld: {self.withheld}",
            self.added and f"Added: {self.added}",
            explained and f"Recorded, but {REASONS[self.audit_reason or '']}.",
            self.broken_rules and f"As recorded: {self.broken_rules}",
            self.queries and f"Query: {self.queries}",
        ]
        return [sentence for sentence in sentences if isinstance(sentence, str) and sentence]


def code_rows(prediction: Prediction, audit: list[Finding] | None = None) -> list[Row]:
    """The listed codes with their audit, then the recorded codes that are not listed."""
    rows = {
        (code["system"], code["code"]): Row(
            **code, principal=code["assigned"] and code["code"] == prediction["principal"]
        )
        for code in prediction["codes"]
    }
    for finding in audit or []:
        key = finding["system"], finding["code"]
        row = rows.get(key) or Row(finding["code"], finding["system"], finding["description"], [])
        rows[key] = row._replace(
            evidence=finding["evidence"] if finding["reason"] else row.evidence,
            audit=finding["status"] + " (not in model)" * (finding["reason"] == "not_in_model"),
            audit_reason=finding["reason"],
            broken_rules=" ".join(finding["broken_rules"]),
            queries=" ".join(finding["queries"]),
        )
    return list(rows.values())


def in_reading_order(rows: list[Row]) -> list[Row]:
    """The principal code, the other assigned ones, those with a remark, and then the rest."""
    return sorted(rows, key=lambda row: (not row.principal, not row.assigned, row.minor))


def columns(results: Results) -> list[str]:
    return [
        "id",
        *(["after", "time"] if results.stay else []),
        *["code", "system", "description", "probability", "assigned"],
        *(["audit"] if results.audited else []),
        *["evidence", "note", "start", "end", "status", "section"],
        *["principal", "billable", "withheld", "added"],
        *(["audit_reason", "broken_rules", "queries"] if results.audited else []),
        "code_set",
    ]


def table_rows(answer: Answer, names: list[str]) -> Iterator[list[Cell]]:
    """Cells under `columns`. An admission without any code keeps one row, with its id alone."""
    for step in answer.predictions:
        rows = code_rows(step, answer.audit if step is answer.prediction else None)
        for own in [_cells(row) for row in rows] or [{"principal": None, "code_set": None}]:
            cells = {**step, **own}
            yield [cells.get(name) for name in names]


def _cells(row: Row) -> dict[str, Any]:
    """The words of every span, and the place, status and section of the best."""
    words = dict.fromkeys(" ".join(span["text"].split()) for span in row.evidence)
    best: Mapping[str, Any] = row.evidence[0] if row.evidence else {}
    return {**best, **row._asdict(), "evidence": " | ".join(words)}
