import json
from pathlib import Path

import pytest

import icdcode

RECORDED = json.loads((Path(__file__).parent / "version_1/answers.json").read_text())


@pytest.mark.parametrize("name", RECORDED["answers"])
def test_a_run_of_format_1_answers_as_it_did(stored, name):
    predictions = icdcode.load(stored / name).predict(RECORDED["texts"], top_k=5)
    for now, then in zip(predictions, RECORDED["answers"][name], strict=True):
        assert [code["code"] for code in now["codes"]] == [code["code"] for code in then["codes"]]
        for new, old in zip(now["codes"], then["codes"], strict=True):
            assert new["probability"] == pytest.approx(old["probability"], abs=1e-5)
            assert (new["assigned"], new["description"]) == (old["assigned"], old["description"])
            assert [(span["start"], span["end"]) for span in new["evidence"]] == [
                (span["start"], span["end"]) for span in old["evidence"]
            ]


def test_a_run_of_format_1_is_evaluated_on_the_split_that_it_had(stored):
    then = json.loads((stored / "logistic/metrics.json").read_text())["test"]
    now = icdcode.evaluate(run_dir=stored / "logistic", notes=stored / "notes.jsonl")
    for name in ("examples", "gold_codes", "micro_f1", "map"):
        assert now["test"][name] == pytest.approx(then[name])
    assert not now["may_include_training_notes"]
    assert (
        icdcode.compare(runs=[stored / "logistic", stored / "kim_cnn"])["examples"]
        == then["examples"]
    )

    other = [{"text": "Pneumonia.", "codes": ["486", "401.9"]}]
    assert icdcode.evaluate(run_dir=stored / "logistic", notes=other)["may_include_training_notes"]
