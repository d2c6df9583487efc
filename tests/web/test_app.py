import json
import re

import pytest

from tests.keyword_coder import KeywordCoder

JSON = {"content-type": "application/json"}


def assigned(prediction):
    return [code["code"] for code in prediction["codes"] if code["assigned"]]


def test_notes_are_grouped_by_admission_and_answered_in_order(serve):
    notes = [
        {"id": 7, "text": "Sepsis.", "codes": ["038.9"]},
        {"id": "n1", "admission": "a", "text": "Hypertension."},
        {"text": ""},
        {"id": "n2", "admission": "a", "text": "Sepsis."},
    ]
    predictions = serve().post("/v1/predict", json={"notes": notes}).json()["predictions"]
    assert [(prediction["id"], assigned(prediction)) for prediction in predictions] == [
        ("7", ["038.9"]),
        ("a", ["038.9", "401.9"]),
        ("3", []),
    ]


def test_top_k_comes_from_the_request_or_else_the_flag(serve):
    client = serve(top_k=2)

    def listed(**more):
        answer = client.post("/v1/predict", json={"notes": [{"text": "Sepsis."}], **more})
        return len(answer.json()["predictions"][0]["codes"])

    assert [listed(), listed(top_k=0), listed(top_k=10**12)] == [2, 1, 3]
    assert client.post("/v1/predict", json={"notes": []}).json() == {"predictions": []}


def test_a_stay_is_answered_after_each_note_in_time_order(serve):
    notes = [
        {"id": "late", "time": "2019-03-03T08:00", "text": "Sepsis."},
        {"id": "early", "time": "2019-03-02T08:00", "text": "Hypertension."},
    ]
    steps = serve().post("/v1/stay", json={"notes": notes}).json()["steps"]
    assert [(step["after"], assigned(step)) for step in steps] == [
        ("early", ["401.9"]),
        ("late", ["038.9", "401.9"]),
    ]


def test_a_stay_that_would_be_read_too_many_times_is_refused(serve):
    notes = [{"text": f"{number} " + "a" * 1000} for number in range(500)]
    answer = serve().post("/v1/stay", json={"notes": notes})
    assert (answer.status_code, "100,000,000" in answer.text) == (413, True)


def test_half_an_emoji_keeps_later_offsets_in_place(serve):
    text = "\ud83d 😀 sepsis"
    body = json.dumps({"notes": [{"id": "\udc00", "text": text}]})
    (prediction,) = serve().post("/v1/predict", content=body, headers=JSON).json()["predictions"]
    span = prediction["codes"][0]["evidence"][0]
    assert (prediction["id"], text[span["start"] : span["end"]]) == ("\ufffd", "sepsis")


def test_a_malformed_request_is_told_its_cause_but_not_its_text(serve, caplog):
    client = serve()
    timed = [{"admission": "a", "time": "SECRET", "text": text} for text in "ab"]
    cases = {
        '{"notes": [{"text": "SECRET': "not valid JSON",
        '"SECRET"': "must be a JSON object",
        "": "must be a JSON object",
        '{"notes": "SECRET"}': "notes: .* list",
        '{"notes": [{"text": "a"}, {"body": "SECRET"}]}': r"notes\[1\].text: .* required",
        '{"notes": [{"text": ["SECRET"]}]}': r"notes\[0\].text: .* string",
        '{"notes": [], "SECRET": 1}': "unknown field",
        '{"notes": [], "top_k": -1}': "top_k",
        '{"notes": [{"id": "a", "text": "SECRET"}, {"id": "a", "text": "b"}]}': "Note 2: the id",
        json.dumps({"notes": timed}): "Note 1: the time",
        json.dumps({"notes": [{"text": "SECRET " * 300_000}]}): "2,000,000",
        b'{"notes": [{"text": "SECRET \xe9"}]}': "UTF-8",
        "[" * 100_000: "JSON",
    }
    for body, cause in cases.items():
        answer = client.post("/v1/predict", content=body, headers=JSON)
        assert answer.status_code in (400, 422), cause
        assert re.search(cause, answer.json()["detail"])
        assert "SECRET" not in answer.text + caplog.text


def test_a_failure_logs_no_note_and_the_server_goes_on(serve, caplog):
    class Failing(KeywordCoder):
        def predict(self, admissions, top_k):
            raise ValueError(admissions[0].notes[0].text)

    client = serve(Failing())
    answer = client.post("/v1/predict", json={"notes": [{"text": "secret".upper()}]})
    assert answer.status_code == 500
    assert client.get("/healthz").json() == {"status": "ok"}
    assert "ValueError" in caplog.text
    assert "SECRET" not in answer.text + caplog.text


@pytest.mark.parametrize(
    ("query", "first", "in_model"),
    [
        ("fibril ATR", "427.31", True),
        ("5849", "584.9", False),
        ("acúte kidney fail", "584.9", False),
    ],
)
def test_search_finds_the_models_codes_and_the_catalogues(
    serve, icd9_search, query, first, in_model
):
    client = serve(search=icd9_search)
    found = client.post("/v1/codes/search", json={"query": query}).json()["codes"][0]
    assert (found["code"], found["in_model"]) == (first, in_model)


def test_lookup_respells_codes_and_keeps_unreadable_ones(serve):
    typed = ["0389", {"code": "9390", "system": "icd9_procedure"}, "I48.91"]
    found = serve().post("/v1/codes/lookup", json={"codes": typed}).json()["codes"]
    assert [code["code"] for code in found] == ["038.9", "93.90", "I48.91"]


def test_openapi_describes_the_evidence_and_the_token(serve):
    described = serve(token="t" * 16).get("/openapi.json").json()
    assert {"/v1/predict", "/v1/stay", "/healthz"} <= set(described["paths"])
    assert "start" in described["components"]["schemas"]["Span"]["properties"]
    assert described["security"] == [{"token": []}]
