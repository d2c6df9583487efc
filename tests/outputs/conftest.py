import json

import pytest

import icdcode
from icdcode import cli, predict
from icdcode.corpus.source import Source
from icdcode.outputs.destination import Destination
from icdcode.settings import Use
from tests.keyword_coder import KeywordCoder


@pytest.fixture
def coder(monkeypatch):
    coder = KeywordCoder()
    monkeypatch.setattr(icdcode, "load", lambda *_: coder)
    monkeypatch.setattr(predict, "read_run", lambda _: coder.run)
    return coder


@pytest.fixture
def run_predict(coder, tmp_path):
    """Runs the command on notes, and gives the path of its output."""

    def run(notes, output, *flags):
        source = tmp_path / "notes.jsonl"
        source.write_text("".join(json.dumps(note) + "\n" for note in notes))
        flags = [
            f"--run_dir={tmp_path / 'run'}",
            f"--notes={source}",
            f"--output={tmp_path / output}",
            *flags,
        ]
        predict.main(*cli.parse(flags, Use, predict.Asked, Destination, Source))
        return tmp_path / output

    return run
