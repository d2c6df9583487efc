import json

import pytest

from icdcode import predict
from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.corpus.source import Source
from icdcode.reports.predictions import pipeline
from icdcode.reports.predictions.destination import Destination
from tests.keyword_coder import KeywordCoder


@pytest.fixture
def coder(monkeypatch):
    coder = KeywordCoder()
    monkeypatch.setattr(pipeline, "load_coder", lambda *_: coder)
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
        predict.main(*cli.parse(flags, ModelChoice, predict.Listing, Destination, Source))
        return tmp_path / output

    return run
