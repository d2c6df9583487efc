"""What every output is written from: admissions, each with the model's answer and its audit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from icdcode.inference.results import Prediction, StayStep
from icdcode.reports.predictions.audit import Finding
from icdcode.text.notes import Admission


@dataclass(frozen=True)
class Answer:
    admission: Admission
    prediction: Prediction
    steps: list[StayStep] | None = None  # Of a running stay; the last one is `prediction`.
    audit: list[Finding] | None = None  # None where the input has no codes.

    @property
    def predictions(self) -> Sequence[Prediction]:
        """Every step of a running stay, or else the one prediction."""
        return self.steps or [self.prediction]


@dataclass(frozen=True)
class Results:
    """A stream of answers, with what a heading must know before the first arrives."""

    answers: Iterable[Answer]
    model: str
    threshold: float
    synthetic: bool
    stay: bool = False
    audited: bool = False
    code_set: str | None = None
    checks: tuple[str, ...] = ()


SYNTHETIC = "This model was trained on synthetic notes. Its codes are not fit for real patients."
