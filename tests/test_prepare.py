import errno
import json
import signal
import subprocess
import sys

import pytest

from icdcode import prepare
from icdcode.config import cli
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.records.dataset import latest_dataset
from icdcode.storage.errors import InputError

# Kills itself once the records are on disk, just before the folder would be complete.
KILLED = """
import os, runpy, signal
import icdcode.records.build as build
build.summarise = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
runpy.run_module("icdcode.prepare", run_name="__main__")
"""


@pytest.fixture
def flags(demo_notes, tmp_path):
    return [f"--notes={demo_notes}", f"--data_dir={tmp_path}", "--model=attention_cnn"]


def run(flags):
    prepare.main(*cli.parse(flags, Source, Task, Hyperparameters, Output))


def assert_nothing_looks_complete(folder):
    assert not (folder / "summary.json").exists()
    with pytest.raises(InputError, match="holds no prepared notes"):
        latest_dataset(folder, "thesis")


def test_prepare_writes_records_and_a_summary(flags, tmp_path, capsys):
    run([*flags, "--top=5", "--max_tokens=1"])
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (sum(summary["notes"].values()), len(summary["labels"])) == (160, 5)
    assert summary["cut_short"]["share"] == 1
    assert summary["tokens"] == latest_dataset(tmp_path, "thesis").lengths.sum()
    assert "Most frequent categories" in capsys.readouterr().out


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_leaves_nothing_that_looks_complete(flags, tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED, *flags]).returncode == -signal.SIGKILL
    assert_nothing_looks_complete(tmp_path)
    run(flags)
    assert len(latest_dataset(tmp_path, "thesis").split) == 160
    assert not list(tmp_path.glob(".partial-*"))


def test_a_full_disk_leaves_nothing_that_looks_complete(flags, tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("icdcode.records.build.write_arrays", full)
    with pytest.raises(OSError, match="No space left"):
        run(flags)
    assert_nothing_looks_complete(tmp_path)
    assert not list(tmp_path.glob(".partial-*"))


def test_a_missing_folder_or_file_is_named():
    with pytest.raises(InputError, match="Give --data_dir"):
        run(["--notes=demo"])
    with pytest.raises(InputError, match="absent.csv does not exist.*--notes"):
        run(["--notes=absent.csv", "--data_dir=unused"])
