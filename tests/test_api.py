import json
import os
import subprocess
import sys

import polars as pl
import pytest

import icdcode
from icdcode import InputError
from icdcode.codes.release import load_code_set
from icdcode.config import cli
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.demo import generate
from icdcode.inference.run_folder import read_run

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


def test_a_run_keeps_the_code_set_that_it_was_trained_with(tmp_path):
    (tmp_path / "2021").mkdir()
    (tmp_path / "2021/tabular.xml").write_text(
        "<ICD10CM.tabular><version>2021</version><chapter><section>"
        "<diag><name>G35</name><desc>Sclerosis as titled then</desc></diag>"
        "<diag><name>I10</name><desc>Hypertension</desc></diag>"
        "</section></chapter></ICD10CM.tabular>"
    )
    pairs = [("Multiple sclerosis", "G35"), ("Hypertension", "I10")] * 15
    notes = [{"text": f"{text} {n}.", "codes": [code]} for n, (text, code) in enumerate(pairs)]
    flags = {"notes": notes, "model": "sparse_linear", "run_dir": tmp_path / "run"}
    icdcode.fit(code_set=tmp_path / "2021", **flags)
    run = read_run(tmp_path / "run")
    assert run.code_set == "2021" and "Sclerosis as titled then" in run.descriptions
    assert load_code_set(tmp_path / "run").date == "2021"
    with pytest.raises(InputError, match="different --code_set"):
        icdcode.fit(**flags)
    icdcode.fit(overwrite=True, **flags)
    assert load_code_set(tmp_path / "run") is None
