import functools
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorflow as tf

import icdcode
from icdcode import Admission, InputError, Note, export
from icdcode.config.choice import ModelChoice
from icdcode.config.models import MODELS
from icdcode.corpus.demo import generate
from icdcode.inference import coder
from icdcode.text.notes import MAX_CHARACTERS

TEXTS = [note["text"] for note in generate(40, seed=5)]
AWKWARD = ["", " 123 ?! ", "😀 Neumonía:\r\n\r\natrial fibrillation 😀", "x" * 5000, "fever " * 300]
load = functools.cache(icdcode.load)


@pytest.fixture(params=list(MODELS))
def run_dir(request, trained_run):
    return trained_run(request.param)


def probabilities(prediction):
    return {code["code"]: code["probability"] for code in prediction["codes"]}


def test_a_note_scores_the_same_alone_and_in_any_batch(run_dir):
    model = load(run_dir)
    together = model.predict(AWKWARD + TEXTS, top_k=3)
    assert [prediction["id"] for prediction in together] == [str(i) for i in range(45)]
    for index in (2, 5, 44):
        (alone,) = model.predict((AWKWARD + TEXTS)[index], top_k=3)
        assert probabilities(alone) == pytest.approx(probabilities(together[index]), abs=1e-5)


def test_codes_and_their_evidence_come_best_first_and_quote_the_note(run_dir):
    model, texts = load(run_dir), [*TEXTS[:5], AWKWARD[2]]
    for text, prediction in zip(texts, model.predict(texts, top_k=2), strict=True):
        values = list(probabilities(prediction).values())
        assert values == sorted(values, reverse=True)
        assert all(code["assigned"] or code["withheld"] for code in prediction["codes"][2:])
        for code in prediction["codes"]:
            reaches = code["probability"] >= model.run.threshold
            assert code["assigned"] == bool((reaches and not code["withheld"]) or code["added"])
            assert code["evidence"] or not code["assigned"]
            weights = [span["weight"] for span in code["evidence"]]
            assert weights == sorted(weights, reverse=True)
            assert all(text[s["start"] : s["end"]] == s["text"] != "" for s in code["evidence"])


def test_a_note_without_words_gets_no_code(run_dir):
    predictions = load(run_dir).predict(["", " ?! "])
    assert [(p["codes"], p["principal"]) for p in predictions] == [([], None), ([], None)]


def test_each_step_of_a_stay_equals_predicting_on_the_notes_so_far(run_dir):
    model = load(run_dir)
    notes = tuple(Note(f"n{i}", text) for i, text in enumerate(["", *TEXTS[:3]]))
    steps = model.stay(Admission("a", notes), top_k=3)
    assert [step["after"] for step in steps] == ["n0", "n1", "n2", "n3"]
    for count, step in enumerate(steps, 1):
        (whole,) = model.predict(Admission("a", notes[:count]), top_k=3)
        assert probabilities(step) == pytest.approx(probabilities(whole), abs=1e-5)
        assert step["principal"] == whole["principal"]
        for ours, theirs in zip(step["codes"], whole["codes"], strict=True):
            assert (ours["assigned"], ours["check"]) == (theirs["assigned"], theirs["check"])
            assert {s["text"] for s in ours["evidence"]} == {s["text"] for s in theirs["evidence"]}


def test_the_saved_model_gives_the_same_answers_from_raw_text(run_dir, tmp_path):
    export.main(ModelChoice(str(run_dir)), export.Export(str(tmp_path / "1")))
    serve = tf.saved_model.load(str(tmp_path / "1")).signatures["serving_default"]
    texts = AWKWARD + TEXTS[:5]
    answer = serve(text=tf.constant(texts))
    codes = [code.decode() for code in answer["codes"].numpy()]
    for row, prediction in zip(
        answer["probabilities"].numpy(), load(run_dir).predict(texts), strict=True
    ):
        exported, expected = dict(zip(codes, row, strict=True)), probabilities(prediction)
        assert {code: exported[code] for code in expected} == pytest.approx(expected, abs=1e-5)
        assert row.max() == pytest.approx(max(expected.values(), default=0), abs=1e-5)
    graph = (tmp_path / "1/saved_model.pb").read_bytes()
    assert b"PyFunc" not in graph and b"_XlaMustCompile\x12\x02(\x01" not in graph
    with pytest.raises(InputError, match="already exists"):
        export.main(ModelChoice(str(run_dir)), export.Export(str(tmp_path / "1")))


def test_the_saved_model_runs_with_tensorflow_alone(trained_run, tmp_path):
    export.main(ModelChoice(str(trained_run())), export.Export(str(tmp_path / "1")))
    script = (
        "import sys, tensorflow as tf; sys.modules['icdcode'] = None;"
        "serve = tf.saved_model.load('1').signatures['serving_default'];"
        "print(serve(text=tf.constant(['Known hypertension.']))['probabilities'].numpy().max())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)
    (expected,) = load(trained_run()).predict("Known hypertension.")
    assert float(printed) == pytest.approx(expected["codes"][0]["probability"], abs=1e-5)


def test_the_end_of_a_note_at_the_limit_is_read_and_a_longer_one_is_refused(trained_run):
    model = load(trained_run())
    text = ("the " * MAX_CHARACTERS)[: MAX_CHARACTERS - len(TEXTS[0]) - 1] + " " + TEXTS[0]
    (prediction,) = model.predict(text)
    starts = [span["start"] for code in prediction["codes"] for span in code["evidence"]]
    assert max(starts) > MAX_CHARACTERS - len(TEXTS[0])
    with pytest.raises(InputError, match="limit is 2,000,000"):
        model.predict(text + ".")


def test_notes_near_the_limit_are_not_read_at_the_same_time():
    events = []

    def work(batch):
        events.append("start")
        time.sleep(0.05)
        events.append("end")
        return batch[0].id

    text = "x" * (MAX_CHARACTERS * 3 // 4)
    admissions = [Admission(name, (Note(name, text),)) for name in "abcd"]
    assert list(coder._each_batch(admissions, work)) == list("abcd")
    assert events == ["start", "end"] * 4


def test_running_out_of_memory_is_a_memory_error(trained_run):
    def exhausted(*_):
        raise tf.errors.ResourceExhaustedError(None, None, "OOM when allocating")

    model = icdcode.load(trained_run())
    model.predict("fever")
    model.scorer._graphs = dict.fromkeys(model.scorer._graphs, exhausted)
    with pytest.raises(MemoryError, match="2 tokens"):
        model.predict("high fever")


def test_threads_share_a_coder_that_forgets_words(trained_run, monkeypatch):
    model = load(trained_run())
    expected = [model.predict(text) for text in TEXTS]
    monkeypatch.setattr(coder, "_REMEMBERED_SPELLINGS", 200)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict, TEXTS)) == expected


def test_a_higher_target_precision_assigns_fewer_codes(trained_run):
    def assigned(target):
        predictions = icdcode.load(trained_run(), target_precision=target).predict(TEXTS)
        return np.sum([code["assigned"] for p in predictions for code in p["codes"]])

    assert assigned(0.3) > assigned(0.8) > 0


@pytest.mark.parametrize("name", ["model.keras", "vocabulary.npz", "run.json"])
def test_a_cut_file_is_named(trained_run, tmp_path, name):
    run_dir = shutil.copytree(trained_run(), tmp_path / "run")
    os.truncate(run_dir / name, 100)
    with pytest.raises(InputError, match=f"{name} is damaged"):
        icdcode.load(run_dir)


@pytest.mark.parametrize("name", ["terms", "code_set"])
def test_a_trained_model_takes_terms_and_a_code_set_only_in_training(name):
    with pytest.raises(InputError, match=f"--{name} .* Give it to icdcode.train"):
        icdcode.load("run", **{name: "file"})


def test_a_model_without_cues_still_gives_each_spans_status(trained_run):
    coder = icdcode.load(trained_run("attention_cnn"), threshold=0.01, rules="official")
    text = "Assessment: no sepsis, hypertension or atrial fibrillation."
    codes = coder.predict(["Another note.", text])[1]["codes"]
    spans = [span for code in codes for span in code["evidence"]]
    expected = icdcode.context(text, [(span["start"], span["end"]) for span in spans])
    assert [{"status": s["status"], "section": s["section"]} for s in spans] == expected
    assert "denied" in {span["status"] for span in spans}
