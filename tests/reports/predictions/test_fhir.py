import json

from fhir.resources.R4B.bundle import Bundle

from tests.corpus.documents import document

TEXT = "Known atrial fibrillation."


def conditions(path):
    Bundle.model_validate_json(path.read_text())
    return [entry["resource"] for entry in json.loads(path.read_text()).get("entry", [])]


def test_a_suggestion_is_a_provisional_condition_with_its_evidence(run_predict):
    notes = [document("d1", TEXT, subject={"reference": "Patient/p"})]
    (found,) = conditions(run_predict(notes, "out.json", "--format=fhir"))
    assert found["verificationStatus"]["coding"][0]["code"] == "provisional"
    coding = found["code"]["coding"][0]
    assert (coding["system"], coding["code"]) == ("http://hl7.org/fhir/sid/icd-9-cm", "427.31")
    assert found["subject"] == {"reference": "Patient/p"}
    assert found["encounter"] == {"reference": "Encounter/e1"}
    (evidence,) = found["evidence"]
    (detail,) = evidence["detail"]
    _, start, _, end = detail["display"].split()
    assert detail["reference"] == "DocumentReference/d1"
    assert TEXT[int(start) : int(end)] == evidence["code"][0]["text"]


def test_other_ids_are_identifiers_and_never_references(run_predict):
    notes = [{"id": "a", "patient": "7", "text": TEXT}, {"text": TEXT}]
    named, unnamed = conditions(run_predict(notes, "out.json", "--format=fhir"))
    assert named["subject"] == {"type": "Patient", "identifier": {"value": "7"}}
    assert "encounter" not in named
    assert unnamed["subject"]["extension"][0]["valueCode"] == "unknown"


def test_a_patient_known_by_an_identifier_stays_so(run_predict):
    notes = [document("d1", TEXT, subject={"identifier": {"value": "A/7"}})]
    (found,) = conditions(run_predict(notes, "out.fhir.json"))
    assert found["subject"] == {"type": "Patient", "identifier": {"value": "A/7"}}


def test_a_bundle_without_suggestions_is_valid(run_predict):
    assert conditions(run_predict([{"text": "Well."}], "out.json", "--format=fhir")) == []
