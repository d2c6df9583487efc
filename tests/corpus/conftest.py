import json
from pathlib import Path

import pytest

from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source


@pytest.fixture
def shared_data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs ../shared/data")
    return folder


@pytest.fixture
def write(tmp_path):
    """Writes text, bytes, or a list of notes as JSON Lines, and returns the path as a string."""

    def write_file(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(note) + "\n" for note in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write_file


@pytest.fixture
def read():
    def read_notes(notes, labelled=True, systems=(), **flags):
        return read_corpus(Source(str(notes), **flags), labelled=labelled, systems=systems)

    return read_notes


@pytest.fixture
def content():
    """A corpus as {id: (texts, codes)}."""
    return lambda corpus: {
        example.id: (
            [note.text for note in corpus.admission(index).notes],
            None if example.labels is None else sorted(label.code for label in example.labels),
        )
        for index, example in enumerate(corpus.examples)
    }
