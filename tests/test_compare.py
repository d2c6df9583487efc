import json

import pytest

import icdcode
from icdcode import InputError, compare
from icdcode.config import cli
from icdcode.corpus.demo import generate
from icdcode.reports.figures_output import FiguresOutput

GROWN = [*generate(60, seed=4), *reversed(list(generate(160)))]


def held_out(run_dir):
    return json.loads((run_dir / "metrics.json").read_text())["test"]


@pytest.fixture
def last_month(trained_run):
    return trained_run("sparse_linear")


@pytest.fixture(scope="module")
def this_month(tmp_path_factory):
    run_dir = tmp_path_factory.mktemp("this_month") / "run"
    icdcode.fit(notes=GROWN, model="sparse_linear", run_dir=run_dir)
    return run_dir


def test_runs_are_compared_with_the_first_at_their_own_reported_figures(
    last_month, trained_run, tmp_path, capsys
):
    runs = [trained_run("logistic"), last_month, trained_run("logistic")]
    flags = [f"--runs={','.join(map(str, runs))}", f"--output={tmp_path / 'c.json'}"]
    compare.main(*cli.parse(flags, *compare.GROUPS, FiguresOutput))
    found = json.loads((tmp_path / "c.json").read_text())
    second, third = (pair["figures"]["micro_f1"] for pair in found["against_first"])
    gain = held_out(runs[1])["micro_f1"] - held_out(runs[0])["micro_f1"]
    assert (second["difference"], third["difference"]) == pytest.approx((gain, 0))
    assert found["figures"]["micro_f1"] == second
    assert f"{gain:+.3f}" in capsys.readouterr().out


def test_two_months_models_are_paired_on_notes_that_neither_learnt_from(last_month, this_month):
    runs = [last_month, this_month]
    shared, anew = icdcode.compare(runs=runs), icdcode.compare(runs=runs, notes=GROWN)
    assert shared["examples"] == held_out(last_month)["examples"]
    assert anew["examples"] == held_out(this_month)["examples"] > shared["examples"]
    assert not anew["includes_training_notes"]
    old_notes = icdcode.compare(runs=runs, notes=generate(160))
    for name in ("micro_f1", "map"):
        for which in ("first", "second"):
            assert shared["figures"][name][which] == pytest.approx(
                old_notes["figures"][name][which]
            )


def test_another_systems_predictions_join_the_runs(last_month, demo_notes, tmp_path):
    perfect = tmp_path / "perfect.jsonl"
    perfect.write_text(demo_notes.read_text())
    found = icdcode.compare(runs=[last_month], predictions=[perfect], notes=demo_notes)
    assert found["examples"] == held_out(last_month)["examples"]
    assert found["figures"]["micro_f1"]["second"] == 1
    with pytest.raises(InputError, match="Give --notes"):
        icdcode.compare(runs=[last_month], predictions=[perfect])


def test_runs_scored_on_different_notes_are_not_compared(last_month, tmp_path):
    icdcode.fit(notes=generate(10, seed=9), model="sparse_linear", run_dir=tmp_path / "ten")
    with pytest.raises(InputError, match="different notes"):
        icdcode.compare(runs=[last_month, tmp_path / "ten"])
