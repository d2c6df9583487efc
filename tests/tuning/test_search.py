import json
import os
import subprocess
import sys

import pytest

from icdcode.config import cli
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.storage.errors import InputError
from tuning import search, trials


def run(*flags):
    search.main(*cli.parse(flags, *search.GROUPS))


def test_best_flags_alone_retrain_the_best_trial(demo_notes, shared_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(demo_notes.parent)
    run(
        f"--notes={demo_notes.name}",
        "--model=attention_cnn",
        "--embedding_dim=16",
        "--epochs=1",
        "--filter_size=3",
        "--num_filters_range=8,16",
        "--max_trials=2",
        f"--run_dir={tmp_path}",
        f"--data_dir={shared_folder / 'demo_data'}",
    )
    tried = json.loads((tmp_path / "trials.json").read_text())
    assert tried[0]["values"] == {"dropout": 0.5, "learning_rate": 0.001, "num_filters": 16}
    best = max(tried, key=lambda trial: trial["score"])
    folder = tmp_path / f"trial_{best['trial']:03}"
    metrics = json.loads((folder / "metrics.json").read_text())
    assert best["score"] == metrics["dev"]["micro_f1"]
    assert "test" not in metrics

    flags = [f"--flagfile={tmp_path / 'best.flags'}"]
    source, _, hyper, output = cli.parse(flags, Source, Task, Hyperparameters, Output)
    assert source.notes == str(demo_notes)
    assert json.loads(json.dumps(hyper.resolved())) == metrics["settings"]
    assert output.tuned_on == json.loads((folder / "run.json").read_text())["corpus_digest"]


def test_other_notes_or_ranges_cannot_join_a_search(
    demo_notes, shared_folder, tmp_path, monkeypatch
):
    monkeypatch.setattr(trials, "train_run", lambda *_: {"dev": {"micro_f1": 0.5}})
    flags = [f"--notes={demo_notes}", "--model=attention_cnn", "--max_trials=1"]
    flags += [f"--run_dir={tmp_path}", f"--data_dir={shared_folder / 'demo_data'}"]
    run(*flags)
    with pytest.raises(InputError, match="--dropout_range"):
        run(*flags, "--dropout_range=0.1,0.2")
    with pytest.raises(InputError, match="notes, codes or splits"):
        run(*flags, "--split_seed=1")


def test_the_demo_flagfile_needs_no_other_flag(request, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(trials, "train_run", lambda *_: {"dev": {"micro_f1": 0.5}})
    run(f"--flagfile={request.config.rootpath / 'flagfiles/search_demo.flags'}", "--max_trials=2")
    assert "--notes=demo" in (tmp_path / "runs/search_demo/best.flags").read_text()


def test_flags_are_checked_without_a_numerical_library(request):
    code = "import sys, tuning.search, tuning.grid; sys.exit('numpy' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": str(request.config.rootpath)}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0
