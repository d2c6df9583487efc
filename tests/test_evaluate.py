import json
import subprocess
import sys

import pytest

import icdcode
from icdcode import InputError, evaluate
from icdcode.config import cli
from icdcode.corpus.demo import generate
from icdcode.reports.figures_output import FiguresOutput
from icdcode.reports.headline import cautions, headline


@pytest.fixture
def run_dir(trained_run):
    return trained_run("sparse_linear")


@pytest.fixture
def notes(demo_notes):
    return [json.loads(line) for line in demo_notes.read_text().splitlines()]


def stored(run_dir, split="test"):
    figures = json.loads((run_dir / "metrics.json").read_text())[split]
    return {name: value for name, value in figures.items() if not isinstance(value, dict)}


def agree(found, expected):
    return {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(("flags", "split"), [([], "test"), (["--split=dev"], "dev")])
def test_on_its_own_notes_a_run_gets_the_figures_of_its_metrics_file(
    run_dir, demo_notes, flags, split, capsys
):
    flags = [f"--notes={demo_notes}", f"--run_dir={run_dir}", "--output=-", *flags]
    evaluate.main(*cli.parse(flags, *evaluate.GROUPS, FiguresOutput))
    found = json.loads(capsys.readouterr().out)
    assert agree(found[split], stored(run_dir, split))
    bounds = json.loads((run_dir / "metrics.json").read_text())[split]["intervals"]["micro_f1"]
    assert found[split]["intervals"]["micro_f1"] == pytest.approx(bounds)
    assert 0 < found[split]["evidence_f1"] < 1
    assert not found["includes_training_notes"]
    assert found["includes_validation_notes"] == (split == "dev")


def test_training_notes_in_another_file_are_left_out_and_counted(run_dir, notes):
    renamed = [{"text": note["text"], "codes": note["codes"]} for note in reversed(notes)]
    found = icdcode.evaluate(run_dir=run_dir, notes=renamed)
    test, dev = stored(run_dir), stored(run_dir, "dev")["examples"]
    assert agree(found["all"], {name: test[name] for name in ("examples", "micro_f1", "map")})
    assert found["left_out"] == {
        "training examples": len(notes) - test["examples"] - dev,
        "validation examples": dev,
    }


def test_a_new_note_of_a_training_patient_is_left_out_and_nothing_left_is_an_error(run_dir, notes):
    new = list(generate(3, seed=2))
    learnt = [note | {"patient": new[0]["patient"]} for note in notes[:8]]
    found = icdcode.evaluate(run_dir=run_dir, notes=[*learnt, new[0], *generate(2, seed=3)])
    assert found["all"]["examples"] == 2
    with pytest.raises(InputError, match="learnt from all of these"):
        icdcode.evaluate(run_dir=run_dir, notes=learnt)
    assert icdcode.evaluate(run_dir=run_dir, notes=learnt, split="train")["includes_training_notes"]


def test_new_notes_are_scored_on_their_marked_test_split_and_an_unknown_code_is_a_miss(run_dir):
    notes = [{"text": n["text"], "codes": [*n["codes"], "V58.61"]} for n in generate(5, seed=2)]
    marked = [note | {"split": "test" if i < 2 else "train"} for i, note in enumerate(notes)]
    figures = icdcode.evaluate(run_dir=run_dir, notes=marked)["test"]
    assert (figures["examples"], figures["all_codes"]["gold_codes_out_of_reach"]) == (2, 2)
    assert "evidence_f1" not in figures


def test_a_split_that_the_notes_lack_and_codes_that_the_model_lacks_are_refused(run_dir):
    notes = [{"text": "On warfarin.", "codes": ["V58.61"]}]
    with pytest.raises(InputError, match="has no test notes"):
        icdcode.evaluate(run_dir=run_dir, notes=notes, split="test")
    with pytest.raises(InputError, match="knows none of the codes"):
        icdcode.evaluate(run_dir=run_dir, notes=notes)


def test_a_model_and_the_file_of_its_checked_predictions_get_the_same_figures(
    run_dir, demo_notes, notes
):
    same = {"run_dir": run_dir, "notes": demo_notes}
    own = icdcode.evaluate(**same, rules="official")["test"]
    predictions = icdcode.load(run_dir, rules="official").predict(notes, top_k=100)
    found = icdcode.evaluate(**same, predictions=predictions)["test"]
    assert any(code["withheld"] for line in predictions for code in line["codes"])
    names = ("examples", "micro_f1", "note_f1", "map", "micro_auroc", "evidence_f1")
    assert agree(found, {name: own[name] for name in names})
    with pytest.raises(InputError, match="--rules=none applies to a model"):
        icdcode.evaluate(**same, predictions=predictions, rules="none")


def test_output_replaces_earlier_figures_but_never_notes_or_a_runs_files(
    run_dir, demo_notes, tmp_path
):
    output = FiguresOutput(str(tmp_path / "figures.json"))
    output.deliver({"format_version": 1, "split": "all"}, "")
    output.check()
    for path in (demo_notes, run_dir / "metrics.json", tmp_path):
        with pytest.raises(InputError, match="holds something else"):
            FiguresOutput(str(path)).check()


def test_the_names_are_functions_and_commands_in_any_order_of_import():
    program = """
import icdcode.compare
from icdcode import evaluate
from icdcode.evaluate import main
for call in (evaluate, icdcode.evaluate, icdcode.compare):
    try:
        call()
    except icdcode.InputError as error:
        print(error)
"""
    python = [sys.executable, "-W", "error"]
    assert subprocess.check_output([*python, "-c", program], text=True).count("Give --") == 3
    assert b"--predictions" in subprocess.check_output([*python, "-m", "icdcode.compare", "-h"])


def test_without_a_run_the_built_in_model_is_scored_over_all_codes(builtin):
    notes = [
        {"id": "a", "text": "Assessment: Essential hypertension.", "codes": ["I10"]},
        {"id": "b", "text": "Assessment: Essential hypertension, stable.", "codes": ["I10", "Z66"]},
    ]
    found = icdcode.evaluate(notes=notes)
    figures = found["all"]
    assert (figures["precision"], figures["recall"]) == pytest.approx((1, 2 / 3))
    assert figures["note_f1"] == figures["all_codes"]["note_f1"] == pytest.approx((1 + 2 / 3) / 2)
    assert headline(found).startswith("The built-in model on 2 given examples")
    assert not cautions(found)
