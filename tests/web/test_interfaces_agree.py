"""The command line, Python and HTTP, on a trained model."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import icdcode
from icdcode import predict
from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.corpus.demo import generate
from icdcode.corpus.source import Source
from icdcode.reports.predictions.destination import Destination

ODD = ["Fibrilación, İ ß 😀 atrial fibrillation", "Sepsis.\r\nHypertension.\r\n", "", " 12 ... "]
TEXTS = ODD + [note["text"] for note in generate(6, seed=3)]
NOTES = [{"id": f"n{number}", "text": text} for number, text in enumerate(TEXTS)]


@pytest.fixture(scope="module")
def coder(trained_run):
    return icdcode.load(trained_run())


def assert_same(answers, expected):
    for answer, wanted in zip(answers, expected, strict=True):
        probabilities = {code["code"]: code["probability"] for code in wanted["codes"]}
        given = {code["code"]: code["probability"] for code in answer["codes"]}
        assert given == pytest.approx(probabilities, abs=1e-4)


def test_the_command_python_and_http_agree(coder, trained_run, serve):
    expected = coder.predict(NOTES)
    command = [sys.executable, "-m", "icdcode.predict", f"--run_dir={trained_run()}", "--notes=-"]
    piped = "".join(json.dumps(note) + "\n" for note in NOTES).encode()
    root = Path(icdcode.__file__).parents[1]
    printed = subprocess.run(command, input=piped, stdout=subprocess.PIPE, check=True, cwd=root)
    served = serve(coder).post("/v1/predict", json={"notes": NOTES}).json()["predictions"]
    for answers in ([json.loads(line) for line in printed.stdout.splitlines()], served):
        assert [answer["id"] for answer in answers] == [note["id"] for note in NOTES]
        assert_same(answers, expected)
        for text, answer in zip(TEXTS, answers, strict=True):
            spans = [span for code in answer["codes"] for span in code["evidence"]]
            assert all(text[span["start"] : span["end"]] == span["text"] for span in spans)


def test_a_stay_over_http_equals_predicting_on_the_notes_so_far(coder, serve):
    client = serve(coder)
    notes = [note | {"admission": "a"} for note in NOTES[-3:]]
    steps = client.post("/v1/stay", json={"notes": notes}).json()["steps"]
    so_far = [client.post("/v1/predict", json={"notes": notes[:count]}) for count in (1, 2, 3)]
    assert_same(steps, [answer.json()["predictions"][0] for answer in so_far])


def test_one_typed_note_needs_no_file(coder, trained_run, monkeypatch, capfd):
    monkeypatch.setattr(icdcode, "load", lambda *_: coder)
    flags = [f"--run_dir={trained_run()}", f"--text={TEXTS[1]}"]
    predict.main(*cli.parse(flags, ModelChoice, predict.Listing, Destination, Source))
    assert_same([json.loads(capfd.readouterr().out)], coder.predict(TEXTS[1]))
