import json

import pytest

from icdcode.corpus.source import Source
from icdcode.reports.evaluation import evaluate_predictions
from icdcode.reports.headline import headline
from icdcode.reports.scope import Scope
from icdcode.storage.errors import InputError

SPAN = {"code": "I10", "start": 0, "end": 12}
NOTES = [
    {
        "id": "1",
        "text": "Hypertension and diabetes.",
        "codes": ["I10", "E11.9"],
        "evidence": [SPAN],
    },
    {"id": "2", "text": "Asthma.", "codes": ["J45.909"]},
]


@pytest.fixture
def score(tmp_path):
    def run(predictions, level=None, threshold=None):
        for name, lines in {"notes": NOTES, "theirs": predictions}.items():
            (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(x) + "\n" for x in lines))
        source, path = Source(str(tmp_path / "notes.jsonl")), tmp_path / "theirs.jsonl"
        return evaluate_predictions(source, path, Scope(level=level), threshold=threshold)

    return run


def code(text, probability, assigned=None, **more):
    return {"code": text, "probability": probability, "assigned": assigned, **more}


RANKED = [
    {"id": "2", "codes": [code("J45.901", 0.7), code("J45.909", 0.4)]},
    {"id": "1", "codes": [code("R51.9", 0.9, False), code("I10", 0.3, True, evidence=[SPAN])]},
]


def test_a_systems_own_choice_is_scored_and_its_probabilities_rank(score):
    figures = score(RANKED)["all"]
    assert (figures["precision"], figures["recall"]) == pytest.approx((1 / 2, 1 / 3))
    assert figures["note_f1"] == pytest.approx((2 / 3 + 0) / 2)
    assert figures["map"] == pytest.approx((1 / 2 / 2 + 1 / 2) / 2)
    assert figures["evidence_f1"] == 1
    assert score(RANKED, threshold=0.35)["all"]["precision"] == pytest.approx(1 / 3)
    assert score(RANKED, level="category")["all"]["precision"] == 1


def test_bare_codes_count_once_in_any_spelling_and_an_invented_one_is_wrong(score):
    found = score([{"id": 1, "codes": ["i10", "E119", "E11.9", "sugar"]}, {"id": 2, "codes": []}])
    assert (found["all"]["precision"], found["all"]["recall"]) == pytest.approx((2 / 3, 2 / 3))
    assert "All gold codes" in headline(found) and "trained" not in headline(found)


def test_an_example_with_no_prediction_is_a_miss_and_is_counted(score):
    found = score([{"id": "2", "codes": ["J45.909"]}])
    assert (found["all"]["recall"], found["without_prediction"]) == (pytest.approx(1 / 3), 1)
    assert "no prediction" in headline(found)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([{"id": "x", "codes": []}], "only 0 of the 2"),
        ([{"id": "1"}], 'line 1: a prediction needs an "id" and a list'),
        ([RANKED[0], RANKED[0]], "line 2 has the id of"),
        ([{"id": "1", "codes": [401.9]}], "must be text"),
        ([{"id": "1", "codes": [code("I10", 90)]}], "from 0 to 1"),
        ([{"id": "1", "codes": [code("I10", 0.9, "no")]}], "true or false"),
        ([{"id": "1", "codes": [code("I10", 0.9, evidence=["words"])]}], "must list spans"),
    ],
)
def test_a_faulty_file_is_refused_by_line(score, lines, message):
    with pytest.raises(InputError, match=message):
        score(lines)
