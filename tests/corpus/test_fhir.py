import base64
import json

import pytest
from fhir.resources.R4B.bundle import Bundle

from icdcode.corpus import fhir
from icdcode.storage.errors import InputError
from tests.corpus.documents import condition, document, html, pdf


def bundle(*resources):
    entries = [{"fullUrl": f"urn:uuid:u{n}", "resource": r} for n, r in enumerate(resources)]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def status(code):
    return {"verificationStatus": {"coding": [{"code": code}]}}


def attached(**attachment):
    return {"content": [{"attachment": attachment}]}


RESOURCES = [
    condition("E11.9", id="c1"),
    condition("I10", None, id="c2"),
    document("d2", html("Later."), kind="text/html", date="2024-01-03T00:00:00Z"),
    document(
        "d1",
        "Ménière.".encode("latin-1"),
        "https://example.org/fhir/Encounter/e1/_history/2",
        "text/plain; charset=ISO-8859-1",
        date="2024-01-02T00:00:00Z",
        subject={"reference": "Patient/p"},
        relatesTo=[{"code": "replaces", "target": {"reference": "DocumentReference/d0"}}],
    ),
    {
        "resourceType": "Encounter",
        "id": "e1",
        "status": "finished",
        "class": {"code": "IMP"},
        "diagnosis": [{"condition": {"reference": "Condition/c2"}, "rank": 1}],
    },
    document("e1", "x", None, **attached(url="Binary/b")),
    {
        "resourceType": "Binary",
        "id": "b",
        "contentType": "application/pdf",
        "data": base64.b64encode(pdf("Alone.")).decode(),
    },
    condition("J18.9", None, evidence=[{"detail": [{"reference": "DocumentReference/e1"}]}]),
    document("d0", "Replaced."),
    document("d3", "Wrong.", status="entered-in-error"),
    document("d4", "x", **attached(contentType="text/plain", url="https://example.org/d4")),
    document("d5", "x", kind="image/tiff"),
    condition("M10.9", **status("refuted")),
    condition("M10.9", **status("provisional")),
    condition("90560007", system="http://snomed.info/sct"),
    condition("M10.9", None),
    {"resourceType": "Patient", "id": "p"},
]


@pytest.mark.parametrize("form", ["bundle", "indented", "bulk"])
def test_notes_get_their_encounters_codes_and_the_rest_is_counted(write, read, content, form):
    Bundle.model_validate(bundle(*RESOURCES))
    if form == "bulk":
        for kind in {resource["resourceType"] for resource in RESOURCES}:
            path = write(f"bulk/{kind}.ndjson", [r for r in RESOURCES if r["resourceType"] == kind])
        path = path.rpartition("/")[0]
    else:
        path = write("a.json", json.dumps(bundle(*RESOURCES), indent=(form == "indented") or None))
    corpus = read(path)
    assert content(corpus) == {
        "e1": (["Ménière.", "Later."], ["E11.9", "I10"]),
        "DocumentReference/e1": (["Alone."], ["J18.9"]),
    }
    first = corpus.examples[0]
    assert (first.patient, first.labels[0].code, corpus.code_order) == ("p", "I10", "stated")
    assert corpus.left_out == {
        **dict.fromkeys([fhir.WITHDRAWN, fhir.UNCONFIRMED], 2),
        **dict.fromkeys([fhir.NO_CONTENT, fhir.OTHER_CONTENT, fhir.NOT_ICD], 1),
        **dict.fromkeys([fhir.NO_NOTE, fhir.OTHER_TYPES], 1),
    }


def test_references_may_be_a_bundles_full_urls(write, read, content):
    encounter = {"resourceType": "Encounter", "id": "e1"}
    resources = bundle(encounter, document("d", "One.", "urn:uuid:u0"), condition("I10"))
    assert content(read(write("a.json", json.dumps(resources)))) == {"e1": (["One."], ["I10"])}


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (condition("I10", subject={"reference": "Patient/q"}), "entry 2: the patient differs"),
        (condition("I10", subject="Quill"), "entry 2: not a valid FHIR R4"),
        (document("b", "", **attached(contentType="text/plain", data="Quill!")), "not base64"),
    ],
)
def test_a_faulty_resource_is_named(write, read, second, message):
    first = document("a", "One.", subject={"reference": "Patient/p"})
    with pytest.raises(InputError, match=message):
        read(write("a.json", json.dumps(bundle(first, second))))


def test_a_copy_that_retracts_a_resource_takes_the_other_copy_away(write, read, content):
    first = [document("a", "Gout."), document("b", "Wrong."), condition("I10", id="c")]
    first += [condition("M10.9", id="d", **status("provisional")), condition("M10.9", id="d")]
    later = [document("b", "Wrong.", status="entered-in-error")]
    later += [condition("I10", id="c", **status("entered-in-error"))]
    assert content(read(write("a.ndjson", first + later))) == {"e1": (["Gout."], ["M10.9"])}


def test_a_scan_is_counted_and_an_episode_of_care_is_no_encounter(write, read, content, caplog):
    resources = [document("a", "Gout."), document("b", "Flu.", "EpisodeOfCare/e1")]
    resources += [document("c", pdf("SCAN"), kind="application/pdf")]
    corpus = read(write("a.ndjson", resources), labelled=False)
    assert content(corpus) == {"e1": (["Gout."], None), "b": (["Flu."], None)}
    assert corpus.left_out == {fhir.SCANS: 1}
    assert "line 3 has no text layer" in caplog.text


def test_every_attachment_beside_the_one_that_is_read_is_counted(write, read, content):
    note = document("a", "Gout.")
    note["content"] += attached(contentType="text/plain", url="https://example.org/a")["content"]
    for kind in ("text/html", "image/tiff"):
        note["content"] += document("a", "Gout.", kind=kind)["content"]
    corpus = read(write("a.ndjson", [note]), labelled=False)
    assert content(corpus) == {"e1": (["Gout."], None)}
    assert corpus.left_out == {fhir.NO_CONTENT: 1, fhir.OTHER_FORMS: 1, fhir.OTHER_CONTENT: 1}


def test_a_placeholder_for_an_encounter_gives_no_note_its_conditions(write, read, content):
    stay = "Encounter/unknown"
    resources = [document("a", "Gout.", stay), document("b", "Flu.", stay), condition("I10", stay)]
    corpus = read(write("a.ndjson", resources), labelled=False)
    assert content(corpus) == {"a": (["Gout."], None), "b": (["Flu."], None)}
    assert corpus.left_out[fhir.NO_NOTE] == 1
