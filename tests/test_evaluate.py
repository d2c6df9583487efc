import json
import shutil

import numpy as np
import pytest

from icdcode import compare, evaluate
from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.corpus.demo import generate
from icdcode.corpus.source import Source
from icdcode.metrics.scored import Scored
from icdcode.reports.figures_destination import Destination
from icdcode.storage.errors import InputError


@pytest.fixture
def run_dir(trained_run):
    return trained_run("sparse_linear")


@pytest.fixture
def score(run_dir, capsys):
    def run(notes, *flags):
        flags = [f"--notes={notes}", f"--run_dir={run_dir}", "--output=-", *flags]
        evaluate.main(*cli.parse(flags, Source, ModelChoice, evaluate.Scope, Destination))
        return json.loads(capsys.readouterr().out)

    return run


def write(path, notes):
    path.write_text("".join(json.dumps(note) + "\n" for note in notes))
    return path


def with_other_scores(run_dir, folder):
    path = shutil.copytree(run_dir, folder / "other") / "scores.npz"
    old = Scored.load(path)
    rows = np.arange(old.examples - 1)
    Scored(old.probabilities[rows], old.untrained[rows], old.gold[rows], old.patients[rows]).save(
        path
    )
    return path.parent


@pytest.mark.parametrize(("flags", "split"), [([], "test"), (["--split=dev"], "dev")])
def test_on_its_own_notes_a_run_gets_the_figures_of_its_metrics_file(
    score, run_dir, demo_notes, flags, split
):
    stored = json.loads((run_dir / "metrics.json").read_text())[split]
    found = score(demo_notes, *flags)
    plain = {name: value for name, value in stored.items() if not isinstance(value, dict)}
    assert {name: found[split][name] for name in plain} == pytest.approx(plain, abs=1e-5)
    assert found[split]["intervals"]["micro_f1"] == pytest.approx(stored["intervals"]["micro_f1"])
    assert 0 < found[split]["evidence_f1"] < 1
    assert not found["includes_training_notes"]


def test_a_run_with_another_split_says_that_it_has_seen_the_notes(
    score, run_dir, demo_notes, tmp_path
):
    found = score(demo_notes, f"--run_dir={with_other_scores(run_dir, tmp_path)}")
    assert (found["split"], found["includes_training_notes"]) == ("all", True)


def test_new_notes_are_scored_on_their_marked_test_split_and_an_unknown_code_is_a_miss(
    score, tmp_path
):
    notes = [{"text": n["text"], "codes": [*n["codes"], "V58.61"]} for n in generate(5, seed=2)]
    marked = [note | {"split": "test" if i < 2 else "train"} for i, note in enumerate(notes)]
    figures = score(write(tmp_path / "new.jsonl", marked))["test"]
    assert (figures["examples"], figures["all_codes"]["gold_codes_out_of_reach"]) == (2, 2)
    assert "evidence_f1" not in figures


def test_a_split_that_the_notes_lack_and_codes_that_the_model_lacks_are_refused(score, tmp_path):
    path = write(tmp_path / "new.jsonl", [{"text": "On warfarin.", "codes": ["V58.61"]}])
    with pytest.raises(InputError, match="has no test notes"):
        score(path, "--split=test")
    with pytest.raises(InputError, match="knows none of the codes"):
        score(path)


def test_output_replaces_earlier_figures_but_never_notes_or_a_runs_files(
    run_dir, demo_notes, tmp_path
):
    destination = Destination(str(tmp_path / "figures.json"))
    destination.deliver({"format_version": 1, "split": "all"}, "")
    destination.check()
    for path in (demo_notes, run_dir / "metrics.json", tmp_path):
        with pytest.raises(InputError, match="holds something else"):
            Destination(str(path)).check()


def test_two_runs_are_compared_at_their_own_reported_figures(
    run_dir, trained_run, tmp_path, capsys
):
    runs = [trained_run("logistic"), run_dir]
    compare.main(compare.Pair(tuple(map(str, runs))), Destination(str(tmp_path / "c.json")))
    first, second = (json.loads((run / "metrics.json").read_text())["test"] for run in runs)
    found = json.loads((tmp_path / "c.json").read_text())["figures"]["micro_f1"]
    assert found["difference"] == pytest.approx(second["micro_f1"] - first["micro_f1"])
    assert f"{found['difference']:+.3f}" in capsys.readouterr().out


def test_runs_scored_on_different_notes_are_not_compared(run_dir, tmp_path):
    pair = compare.Pair((str(run_dir), str(with_other_scores(run_dir, tmp_path))))
    with pytest.raises(InputError, match="different notes"):
        compare.main(pair, Destination())
