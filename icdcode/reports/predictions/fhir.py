"""Assigned diagnoses as provisional Condition resources, in one FHIR R4 Bundle."""

import logging
import uuid
from typing import Any, BinaryIO

import orjson

from icdcode.codes.label import kind_of
from icdcode.corpus.fhir import SYSTEM_URIS
from icdcode.inference.results import Code, Span
from icdcode.reports.predictions.answered import SYNTHETIC, Results
from icdcode.text.notes import Admission

_TERMINOLOGY = "http://terminology.hl7.org/CodeSystem/"
_PROVISIONAL = {"system": _TERMINOLOGY + "condition-ver-status", "code": "provisional"}
_DIAGNOSIS = {"system": _TERMINOLOGY + "condition-category", "code": "encounter-diagnosis"}
_ABSENT = "http://hl7.org/fhir/StructureDefinition/data-absent-reason"


def write(results: Results, file: BinaryIO) -> None:
    file.write(b'{"resourceType":"Bundle","type":"collection"')
    written = procedures = 0
    for answer in results.answers:
        for code in (code for code in answer.prediction["codes"] if code["assigned"]):
            if kind_of(code["system"]) == "procedure":
                procedures += 1
                continue
            condition = _condition(answer.admission, code, results)
            entry = {"fullUrl": f"urn:uuid:{condition['id']}", "resource": condition}
            file.write((b",\n" if written else b',"entry":[\n') + orjson.dumps(entry))
            written += 1
    file.write(b"\n]}\n" if written else b"}\n")  # FHIR allows no empty list.
    if procedures:
        logging.getLogger(__name__).warning(
            f"{procedures:,} procedure codes are not written, as a Condition is a diagnosis. "
            "The other formats have them."
        )


def _condition(admission: Admission, code: Code, results: Results) -> dict[str, Any]:
    coding = {
        "system": SYSTEM_URIS.get(code["system"]),
        "code": " ".join(code["code"].split()),
        "display": code["description"],
    }
    remarks = [
        f"Suggested by icdcode's {results.model} with probability {code['probability']:.2f}.",
        code["added"],
        SYNTHETIC if results.synthetic else None,
    ]
    subject: dict[str, Any] = {"extension": [{"url": _ABSENT, "valueCode": "unknown"}]}
    if admission.patient:
        subject = _link("Patient", admission.patient, admission)
    # Where no words are marked, the notes as a whole are the evidence.
    notes = [_link("DocumentReference", note.id, admission) for note in admission.notes]
    evidence = [_evidence(span, admission) for span in code["evidence"] if span["text"].strip()]
    condition = {
        "resourceType": "Condition",
        "id": str(uuid.uuid4()),
        "verificationStatus": {"coding": [_PROVISIONAL]},
        "category": [{"coding": [_DIAGNOSIS]}],
        "code": {"coding": [{key: value for key, value in coding.items() if value}]},
        "subject": subject,
        "evidence": evidence or [{"detail": notes}],
        "note": [{"text": " ".join(filter(None, remarks))}],
    }
    if not admission.stands_alone:
        condition["encounter"] = _link("Encounter", admission.id, admission)
    return condition


def _evidence(span: Span, admission: Admission) -> dict[str, Any]:
    where = {"display": f"Characters {span['start']} to {span['end']}"}
    note = _link("DocumentReference", span["note"], admission)
    return {"code": [{"text": span["text"]}], "detail": [note | where]}


def _link(kind: str, id: str, admission: Admission) -> dict[str, Any]:
    """A record number is no resource's id: on a server, Patient/7 could be someone else."""
    if admission.from_fhir:
        return {"reference": f"{kind}/{id.removeprefix(f'{kind}/')}"}
    return {"type": kind, "identifier": {"value": id}}
