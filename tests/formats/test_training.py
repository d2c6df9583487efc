"""What the first release left on disk can still be trained on, finished and extended."""

import json
import logging

import pytest

import icdcode
from icdcode import InputError
from icdcode.config import cli
from icdcode.storage.private import file_digest
from tuning import search

TINY = {"embedding_dim": 8, "num_filters": 8, "epochs": 3, "batch_size": 8, "learning_rate": 0.02}
SEARCH = "--model=attention_cnn --top=6 --embedding_dim=8 --epochs=1 --num_filters_range=4,8"


def same_command(stored, run, model, **changes):
    flags = {"notes": stored / "notes.jsonl", "data_dir": stored / "data", "top": 6, **TINY}
    return icdcode.fit(model=model, run_dir=stored / run, **flags | changes)


def contents(folder):
    return {path: file_digest(path) for path in folder.rglob("*") if path.is_file()}


def test_prepared_data_trains_a_model_and_is_left_as_it_was(stored):
    before = contents(stored / "data/thesis-d139effc16e1")
    metrics = same_command(stored, "new", "attention_cnn", notes=None, top=None, epochs=1)
    then = json.loads((stored / "attention_cnn/metrics.json").read_text())
    for figure in ("examples", "gold_codes"):
        assert metrics["test"][figure] == then["test"][figure]
    assert icdcode.load(stored / "new").predict("Pneumonia.")[0]["codes"]
    assert contents(stored / "data/thesis-d139effc16e1") == before


def test_prepared_data_trains_the_default_model(stored):
    summary = stored / "data/summary.json"
    last = json.loads(summary.read_text()) | {"records": "clinical-d139effc16e1"}
    summary.write_text(json.dumps(last))
    same_command(stored, "new", "evidence_cnn", notes=None, top=None, epochs=1)
    (prediction,) = icdcode.load(stored / "new").predict("Known atrial fibrillation.")
    assert prediction["codes"][0]["code"] == "427.31"


def test_a_finished_run_answers_its_own_command_and_refuses_another(stored):
    before = contents(stored / "attention_cnn")
    then = json.loads((stored / "attention_cnn/metrics.json").read_text())
    assert same_command(stored, "attention_cnn", "attention_cnn") == then
    with pytest.raises(InputError, match="different notes, codes or splits"):
        same_command(stored, "attention_cnn", "attention_cnn", top=5)
    icdcode.load(stored / "attention_cnn")
    assert contents(stored / "attention_cnn") == before


@pytest.mark.parametrize("model", ["attention_cnn", "evidence_cnn"])
def test_an_unfinished_run_starts_again_and_finishes(stored, model, caplog):
    with caplog.at_level(logging.WARNING):
        metrics = same_command(stored, f"unfinished_{model}", model)
    assert "Training starts again" in caplog.text
    assert len(metrics["history"]) == 3
    assert icdcode.load(stored / f"unfinished_{model}").run.format_version == 2


def test_a_search_is_extended_on_its_own_notes_only(stored, monkeypatch):
    def extend(notes):
        flags = f"{SEARCH} --max_trials=3 --notes={notes} --run_dir=search --data_dir=data"
        search.main(*cli.parse(flags.split(), *search.GROUPS))

    monkeypatch.chdir(stored)
    then = json.loads((stored / "search/trials.json").read_text())
    (stored / "other.jsonl").write_text((stored / "notes.jsonl").read_text().replace("man", "boy"))
    with pytest.raises(InputError, match="different notes"):
        extend("other.jsonl")
    extend("notes.jsonl")
    now = json.loads((stored / "search/trials.json").read_text())
    assert (len(now), now[:2]) == (3, then)


def test_a_later_format_is_refused_by_name(stored):
    path = stored / "logistic/run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 99}))
    with pytest.raises(InputError, match="run.json has format version 99.*Upgrade"):
        icdcode.load(stored / "logistic")
