import json

import pytest

import icdcode
from icdcode import InputError
from icdcode.config.settings import Output
from icdcode.corpus.demo import generate
from icdcode.corpus.source import Source, Task
from icdcode.records import build, digest
from icdcode.records.data_folder import data_folder
from icdcode.training import fitting


@pytest.fixture
def notes(tmp_path):
    path = tmp_path / "notes.jsonl"
    path.write_text("".join(json.dumps(note) + "\n" for note in generate(30)))
    return path


@pytest.fixture
def fit(notes, tmp_path):
    flags = {"notes": notes, "model": "sparse_linear", "top": 3, "run_dir": tmp_path / "run"}
    return lambda **changes: icdcode.fit(**flags | changes)


def interrupt(*_):
    raise KeyboardInterrupt


def names(folder):
    return {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("folds", [0, 2])
def test_the_default_folder_lasts_until_the_run_has_finished(fit, tmp_path, monkeypatch, folds):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "fit_and_save", interrupt)
        fit(folds=folds)
    assert list(tmp_path.glob("run.data/*/*.tfrecord"))
    metrics = json.loads(json.dumps(fit(folds=folds)))
    assert names(tmp_path) == {"notes.jsonl", "run"}

    with pytest.raises(InputError, match="different --seed"):
        fit(folds=folds, seed=1)
    assert names(tmp_path) == {"notes.jsonl", "run"}
    monkeypatch.setattr(build, "prepare", None)  # The same command needs no prepared notes.
    assert fit(folds=folds) == metrics
    assert names(tmp_path) == {"notes.jsonl", "run"}


def test_only_the_last_process_deletes_and_only_what_icdcode_wrote(notes, tmp_path):
    output = Output(run_dir=str(tmp_path / "run"))
    with data_folder(output) as folder:
        with data_folder(output):
            dataset = build.prepare(Source(str(notes)), Task(), "thesis", folder)
        assert dataset.shards[0].exists()
        (folder / "mine.txt").touch()
    assert {name for name in names(folder) if not name.startswith(".")} == {"mine.txt"}


def test_a_named_folder_is_kept_even_where_it_is_a_runs_default(notes, tmp_path):
    run_dir = str(tmp_path / "run")
    with data_folder(Output(run_dir, f"{run_dir}.data")) as folder:
        dataset = build.prepare(Source(str(notes)), Task(), "thesis", folder)
    with data_folder(Output(run_dir)):
        pass
    assert dataset.shards[0].exists()


def test_prepared_notes_are_reused_until_the_reader_changes(notes, tmp_path, monkeypatch):
    def written():
        dataset = build.prepare(Source(str(notes)), Task(), "thesis", tmp_path / "data")
        return dataset.shards[0].name, dataset.shards[0].stat().st_mtime_ns

    first = written()
    assert written() == first
    monkeypatch.setattr(digest, "_source_digest", lambda: "edited")
    assert written()[0] != first[0]
