import json

import pytest

from icdcode.config.settings import Hyperparameters
from icdcode.corpus.source import Source, Task
from icdcode.records.build import prepare
from icdcode.training.data import RunData


@pytest.fixture
def data_of(tmp_path):
    """Training data from (text, labels) pairs. Every fifth is for validation."""

    def make(notes, patients=None, code_system="other", task=None, **flags):
        rows = [
            {
                "id": str(n),
                "text": f"{text} Visit {n}.",
                "codes": codes,
                "split": "train" if n % 5 else "dev",
            }
            | ({"patient": patients[n], "split": "train" if n else "dev"} if patients else {})
            for n, (text, codes) in enumerate(notes)
        ]
        path = tmp_path / "notes.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        source = Source(notes=str(path), code_system=code_system, **flags)
        dataset = prepare(source, task or Task(), "clinical", tmp_path / "data")
        return RunData(dataset, dataset.partition(), Hyperparameters().resolved())

    return make
