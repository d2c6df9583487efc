import subprocess
import sys
from pathlib import Path

import pytest

import icdcode
from icdcode import InputError
from icdcode.config import cli
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task

GROUPS = (Source, Task, Hyperparameters, Output)
COMMANDS = ["prepare", "train", "evaluate", "predict", "serve", "export", "compare"]
FLAGFILES = sorted((Path(__file__).parents[1] / "flagfiles").glob("*.flags"))


def run(module, *flags):
    command = [sys.executable, "-X", "importtime", "-m", module, *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    lines = done.stderr.splitlines()
    imported = {line.split()[-1] for line in lines if line.startswith("import time:")}
    return done, imported, [line for line in lines if not line.startswith("import time:")]


@pytest.mark.parametrize(
    "module", [*(f"icdcode.{c}" for c in COMMANDS), "tuning.search", "tuning.grid"]
)
def test_help_loads_no_numerical_library(module):
    done, imported, _ = run(module, "--help")
    assert done.returncode == 0
    assert "--flagfile" in done.stdout
    assert not imported & {"numpy", "polars", "tensorflow"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "does not exist"),
        ("", "no notes"),
        ('{"text": "a", "codes": []}\n{"text": "secret', "line 2"),
    ],
)
def test_bad_notes_get_one_message_before_tensorflow_loads(tmp_path, content, message):
    notes = tmp_path / "notes.jsonl"
    if content is not None:
        notes.write_text(content)
    done, imported, said = run("icdcode.train", f"--notes={notes}", f"--run_dir={tmp_path / 'run'}")
    assert done.returncode == 1
    assert "tensorflow" not in imported
    assert said[-1].startswith("Error: ") and message in said[-1] and "notes.jsonl" in said[-1]
    assert not any("Traceback" in line or "secret" in line for line in said)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--dropout=1.5"], "--dropout must be from 0 to 0.95; received 1.5"),
        (["--learning_rate=nan"], "--learning_rate must be"),
        (["--epochs=many"], "epochs=many"),
        (["--epoch=3"], "Did you mean: epochs"),
        (["--model=bert"], "--model must be one of"),
        (["--model=logistic", "--num_filters=3"], "cannot use --num_filters"),
        (["--model=attention_cnn", "--filter_size=3,4"], "takes one --filter_size"),
        (["--flagfile=absent.flags"], "absent.flags"),
        (["notes.csv"], "Unexpected argument"),
    ],
)
def test_a_mistaken_flag_is_named(flags, message):
    with pytest.raises(InputError, match=message):
        cli.parse(flags, *GROUPS)


@pytest.mark.parametrize(
    "path", [p for p in FLAGFILES if not p.name.startswith(("search", "grid"))], ids=str
)
def test_every_flagfile_parses_and_names_its_model(path):
    hyper = cli.parse([f"--flagfile={path}"], *GROUPS)[2]
    assert f"--model={hyper.model}" in path.read_text().splitlines()


def test_python_refuses_an_unknown_setting():
    with pytest.raises(InputError, match="no setting 'epoch'"):
        icdcode.fit(notes="demo", run_dir="unused", epoch=3)
