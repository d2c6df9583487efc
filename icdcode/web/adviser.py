"""Has the model read stored admissions ahead of the coders, and keeps what it says."""

import logging
import math
import threading
from typing import TYPE_CHECKING, Any

from icdcode.codes.label import Label, category
from icdcode.inference.results import Code, Prediction
from icdcode.reports.predictions.audit import Auditor, Finding
from icdcode.review import rows, worklist
from icdcode.review.case import Advice, Case, key_of, label_of
from icdcode.review.database import Database
from icdcode.web.batcher import Predict
from icdcode.web.lanes import Lanes

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

LISTED = 15  # Best codes kept for an admission, beside every assigned one.
_LEAST_PROBABILITY = 0.015  # Below it, a code is not worth a coder's glance.
_AT_ONCE = 8  # Admissions whose advice is saved in one transaction.


class Adviser:
    """`model` names the model and its settings. Advice under any other name is read again."""

    def __init__(self, coder: "Coder", model: str, database: Database, lanes: Lanes) -> None:
        self.coder, self.model, self.database, self.lanes = coder, model, database, lanes
        self.known = dict(zip(coder.run.labels, coder.run.descriptions, strict=True))
        self._auditor = Auditor(coder, self.known, ordered=False)
        self._work = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._read_ahead, name="adviser", daemon=True)

    def start(self) -> None:
        self._thread.start()
        self.wake()

    def wake(self) -> None:
        self._work.set()

    def stop(self) -> None:
        self._stopping = True
        self.wake()
        self._thread.join()

    def advised(self, case: Case) -> Case:
        """With this model's advice. A finished admission keeps the advice that its coder saw."""
        if case.advice and (case.review["done"] or case.advice["model"] == self.model):
            return case
        return self._advise([case], self.coder.predict)[0]

    def label_for(self, key: str) -> Label:
        """The label that stands for a code in this model, which may know only categories."""
        label = label_of(key)
        return category(label) if self.coder.run.level == "category" else label

    def _advise(self, cases: list[Case], predict: Predict) -> list[Case]:
        predictions = predict([case.admission for case in cases], LISTED)
        recorded = [[self.label_for(key) for key in case.recorded] for case in cases]
        admissions = [case.admission for case in cases]
        audits = self._auditor.audit(list(zip(admissions, predictions, recorded, strict=True)))
        advised = []
        with self.database.writing() as sql:
            for read, prediction, audit in zip(cases, predictions, audits, strict=True):
                case = rows.load(sql, read.number)  # Coders have gone on working meanwhile.
                if case.edition == read.edition and not (case.review["done"] and case.advice):
                    case.advice = self._advice(case, prediction, audit)
                    rows.save_advice(sql, case)
                advised.append(case)
        return advised

    def _advice(self, case: Case, prediction: Prediction, audit: list[Finding]) -> Advice:
        codes = {key_of(Label(code["system"], code["code"])): code for code in prediction["codes"]}
        doubts = _doubts(codes, audit)
        checked = {key: self.label_for(key) for key in case.recorded}
        principal = prediction["principal"]
        return Advice(
            model=self.model,
            codes={key: code for key, code in codes.items() if key in checked or _is_shown(code)},
            principal=next((key for key in codes if codes[key]["code"] == principal), None),
            unsupported={key: doubts[label] for key, label in checked.items() if label in doubts},
            certainty=_certainty(prediction["codes"]),
        )

    def _read_ahead(self) -> None:
        while self._work.wait() and not self._stopping:
            self._work.clear()
            numbers = [0]
            while numbers and not self._stopping:
                try:
                    numbers = worklist.unadvised(self.database, self.model, numbers[-1], _AT_ONCE)
                    with self.database.reading() as sql:
                        cases = [rows.load(sql, number) for number in numbers]
                    if cases:
                        self._advise(cases, self.lanes.predict_in_slices)
                except rows.Gone:
                    self.wake()  # A batch was deleted, so come back for the rest of these.
                except Exception as error:
                    # Each is tried again when it is opened. The error's message may quote a note.
                    logging.getLogger(__name__).error("Reading ahead failed: %s", type(error))
                    if numbers == [0]:
                        break


def _doubts(codes: dict[str, Code], audit: list[Finding]) -> dict[Label, Any]:
    """Why each code lacks support. With its checks off, a model may assign a denied code too."""
    doubts: dict[Label, Any] = {
        label_of(key): {"reason": "denied", "evidence": code["evidence"]}
        for key, code in codes.items()
        if code["assigned"] and {span["status"] for span in code["evidence"]} == {"denied"}
    }
    for finding in audit:
        if finding["reason"] and finding["in_model"]:
            label = Label(finding["system"], finding["code"])
            doubts[label] = {"reason": finding["reason"], "evidence": finding["evidence"]}
    return doubts


def _is_shown(code: Code) -> bool:
    said = code["assigned"] or code["withheld"]
    return bool(said) or code["probability"] >= _LEAST_PROBABILITY


def _certainty(codes: list[Code]) -> float:
    """The chance, by the model's own probabilities, that it has every listed code right."""
    if not any(code["assigned"] for code in codes):
        return 0.0
    own = [code for code in codes if not (code["withheld"] or code["added"])]  # Not by a check.
    return math.prod(c["probability"] if c["assigned"] else 1 - c["probability"] for c in own)
