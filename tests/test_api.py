import json
import os
import subprocess
import sys

import polars as pl
import pytest

import icdcode
from icdcode import InputError
from icdcode.config import cli
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.demo import generate

HOST = """
import gc, os, sys
os.dup2 = None
import icdcode
assert icdcode.load(sys.argv[1]).predict("Pneumonia.")[0]["codes"]
assert gc.isenabled() and gc.get_freeze_count() < 1000
assert os.environ["KERAS_BACKEND"] == "jax"
"""


def test_loading_leaves_the_host_program_as_it_was(trained_run):
    command = [sys.executable, "-c", HOST, trained_run("logistic")]
    subprocess.run(command, env=os.environ | {"KERAS_BACKEND": "jax"}, check=True)


def test_dicts_and_a_data_frame_are_the_same_notes_as_their_file(tmp_path):
    notes = [{x: note[x] for x in ("id", "text", "codes", "patient")} for note in generate(30)]
    (tmp_path / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))
    flags = {"model": "sparse_linear", "top": 3, "run_dir": tmp_path / "run"}
    metrics = icdcode.fit(notes=notes, **flags)
    for same in (pl.DataFrame(notes), tmp_path / "notes.jsonl"):  # Other notes would be refused.
        assert icdcode.fit(notes=same, **flags)["test"] == metrics["test"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"notes": ["A secret note."]}, "Item 1 of notes is a str"),
        ({"notes": [{"text": "a", "codes": ["486"]}, {"text": 3}]}, "^notes, line 2"),
        ({"epochs": "many"}, "epochs=many"),
        ({"epochs": 2.5}, "epochs=2.5"),
        ({"epochs": True}, "epochs=True"),
        ({"epochs": [1]}, "--epochs cannot be a list"),
        ({"filter_size": "3,4,5"}, "takes one --filter_size"),
        ({"filter_size": "wide"}, "takes numbers separated by commas"),
        ({"overwrite": "perhaps"}, "overwrite=perhaps"),
    ],
)
def test_a_mistaken_keyword_is_answered_as_its_flag_would_be(tmp_path, keywords, message):
    with pytest.raises(InputError, match=message):
        icdcode.fit(**{"notes": "demo", "run_dir": tmp_path / "run"} | keywords)


@pytest.mark.parametrize("sizes", ["3,4,5", [3, 4, 5], ("3", "4", "5")])
def test_a_list_may_be_typed_as_on_the_command_line(sizes):
    (hyper,) = cli.from_keywords({"model": "kim_cnn", "filter_size": sizes}, Hyperparameters)
    assert hyper.filter_size == (3, 4, 5)


def test_an_evaluator_of_a_cluster_writes_nothing(tmp_path, monkeypatch):
    cluster = {"cluster": {"worker": ["localhost:1"]}, "task": {"type": "evaluator", "index": 0}}
    monkeypatch.setenv("TF_CONFIG", json.dumps(cluster))
    assert icdcode.fit(notes="demo", run_dir=tmp_path / "run") == {}
    assert not list(tmp_path.iterdir())
