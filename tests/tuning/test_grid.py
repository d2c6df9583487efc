import csv
import functools
import json
import os

import pytest

from icdcode.config import cli
from icdcode.config.settings import Hyperparameters
from icdcode.storage.errors import InputError
from tuning import grid, sweep
from tuning.cells import Cell, Grid, plan
from tuning.own_process import call_in_own_process
from tuning.tables import write_tables


def read_table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_default_grid_is_the_thesis():
    assert len({cell.key for cell in plan(Grid(), {})}) == 4 * 2 * 4 * 2


def test_a_shared_setting_goes_to_the_models_that_can_use_it():
    cells = plan(Grid(model=("logistic", "ha_gru")), {"epochs": 3, "seed": 7})
    found = {(cell.hyper.model, cell.hyper.epochs, cell.hyper.seed) for cell in cells}
    assert found == {("logistic", None, 7), ("ha_gru", 3, 7)}
    with pytest.raises(InputError, match="can use --num_filters"):
        plan(Grid(model=("logistic", "ha_gru")), {"num_filters": 3})


def test_a_search_result_sets_one_model_and_marks_it(tmp_path):
    flagfile = tmp_path / "best.flags"
    flagfile.write_text("--notes=demo\n--model=ha_gru\n--dropout=0.1\n--tuned_on=abc\n")
    cells = plan(Grid(model=("kim_cnn", "ha_gru"), model_flags=(str(flagfile),)), {})
    found = {(cell.hyper.model, cell.hyper.dropout, cell.tuned_on) for cell in cells}
    assert found == {("kim_cnn", None, ""), ("ha_gru", 0.1, "abc")}


def test_the_thesis_flagfile_gives_the_attention_cnn_its_settings(request, monkeypatch):
    monkeypatch.chdir(request.config.rootpath)
    _, _, axes, _, _ = cli.parse(["--flagfile=flagfiles/grid_thesis.flags"], *grid.GROUPS)
    rates = {cell.hyper.model: cell.hyper.learning_rate for cell in plan(axes, {})}
    assert (rates["attention_cnn"], rates["kim_cnn"]) == (1e-4, None)


def result(dev, test):
    figures = dict.fromkeys(("micro_f1", "macro_f1", "micro_auroc", "macro_auroc"), test)
    return {
        "dev": {"micro_f1": dev},
        "test": figures,
        "spread": {"test": dict.fromkeys(figures, 0.01)},
        "seconds": {"training": 2.0},
        "folds": [{}, {}],
        "tuned_on_these_notes": False,
        "synthetic": False,
    }


def test_the_best_cell_is_chosen_on_validation_and_set_beside_the_thesis(tmp_path):
    cells = [
        Cell("code", Hyperparameters(model="attention_cnn", embedding=kind, embedding_dim=size))
        for kind, size in (("cbow", 100), ("skipgram", 200), ("skipgram", 32))
    ]
    results = dict(zip(cells, [result(0.7, 0.5), result(0.6, 0.9), result(0.1, 0.1)], strict=True))
    text = write_tables(tmp_path, results, 50, beside_thesis=True)
    (best,) = read_table(tmp_path / "table_2.csv")
    assert (best["embedding"], best["micro_f1"], best["thesis_micro_f1"]) == (
        "cbow",
        "0.5",
        "0.486",
    )
    theirs = [row["thesis_macro_auroc"] for row in read_table(tmp_path / "table_6.csv")]
    assert theirs == ["", "0.786"]
    assert "| attention_cnn | CBOW 100 | 0.500 ± 0.010 | 0.380 |" in text
    assert "thesis" not in write_tables(tmp_path, results, 50, beside_thesis=False)


def test_a_grid_runs_shares_its_vectors_and_resumes(demo_notes, tmp_path, capsys, monkeypatch):
    run_dir = tmp_path / "grid"
    flags = [f"--notes={demo_notes}", f"--run_dir={run_dir}", "--folds=2", "--level=category"]
    flags += ["--embedding=cbow", "--embedding_dim=8", "--top=5", "--model=logistic"]
    flags += [f"--data_dir={tmp_path / 'grid.data'}"]

    def run(*more):
        grid.main(*cli.parse([*flags, *more], *grid.GROUPS))
        return capsys.readouterr().out

    assert "= 2 fits, of which 2 are to do" in run("--dry_run")
    assert not run_dir.exists()
    assert "Table 7. Top 5 categories, CBOW" in run()

    monkeypatch.setattr(
        sweep, "call_in_own_process", lambda function: function()
    )  # Saves an import.
    assert "= 4 fits, of which 2 are to do" in run("--model=logistic,kim_cnn", "--epochs=1")
    assert len(list((tmp_path / "grid.data" / "vectors").glob("*.npz"))) == 2
    rows = read_table(run_dir / "table_7.csv")
    assert [row["model"] for row in rows] == ["logistic", "kim_cnn"]
    stored = json.loads((run_dir / "cells/category-logistic-cbow-8/metrics.json").read_text())
    first, second = (fold["test"]["micro_f1"] for fold in stored["folds"])
    assert float(rows[0]["micro_f1"]) == pytest.approx((first + second) / 2)
    assert f"kim_cnn: {float(rows[1]['micro_f1']):.3f} ±" in (run_dir / "grid.html").read_text()

    with pytest.raises(InputError, match="--epochs"):
        run("--model=logistic,kim_cnn", "--epochs=2")


def test_a_cell_that_fails_or_dies_is_reported(tmp_path):
    with pytest.raises(FileNotFoundError):
        call_in_own_process((tmp_path / "absent").read_text)
    with pytest.raises(InputError, match="ended abruptly"):
        call_in_own_process(functools.partial(os._exit, 9))


@pytest.fixture
def run_untrained(monkeypatch, tmp_path, capsys):
    """Runs a whole grid in which every cell scores 0.5, and returns what it prints."""
    monkeypatch.setattr(sweep, "call_in_own_process", lambda function: result(0.5, 0.5))
    monkeypatch.setattr(sweep, "write_plot", lambda path, results: None)

    def run(*flags):
        grid.main(*cli.parse([*flags, f"--run_dir={tmp_path / 'grid'}"], *grid.GROUPS))
        return capsys.readouterr().out

    return run


def test_on_mimic_iii_the_thesis_flagfile_gives_all_six_tables(
    run_untrained, tmp_path, request, monkeypatch
):
    mimic = tmp_path / "mimic"
    mimic.mkdir()
    notes = ["ROW_ID,SUBJECT_ID,HADM_ID,CHARTDATE,CHARTTIME,CATEGORY,DESCRIPTION,ISERROR,TEXT"]
    notes += [f"{n},{n},{n},2150-01-01,,Discharge summary,Report,,AF day {n}" for n in range(1, 30)]
    codes = ["ROW_ID,SUBJECT_ID,HADM_ID,SEQ_NUM,ICD9_CODE"]
    codes += [f"{n},{n},{n},1,42731" for n in range(1, 30)]
    (mimic / "NOTEEVENTS.csv").write_text("\n".join(notes))
    (mimic / "DIAGNOSES_ICD.csv").write_text("\n".join(codes))
    monkeypatch.chdir(request.config.rootpath)
    printed = run_untrained("--flagfile=flagfiles/grid_thesis.flags", f"--notes={mimic}")
    assert "= 640 fits" in printed
    sizes = {path.stem: len(read_table(path)) for path in (tmp_path / "grid").glob("*.csv")}
    assert sizes == {"table_2": 4, "table_3": 4} | {f"table_{n}": 16 for n in (5, 6, 7, 8)}
    theirs = [row["thesis_micro_f1"] for row in read_table(tmp_path / "grid/table_3.csv")]
    assert theirs == ["0.417", "0.43", "0.491", "0.485"]


def test_labels_that_are_not_icd_codes_have_no_category_task(run_untrained, demo_notes):
    printed = run_untrained(f"--notes={demo_notes}", "--code_system=other")
    assert "= 320 fits" in printed
    assert "Table 2" in printed and "Table 3" not in printed
