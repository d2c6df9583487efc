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
