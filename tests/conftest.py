import json
import os
from pathlib import Path
from unittest import mock

import pytest
from filelock import FileLock
from hypothesis import settings

import icdcode
from icdcode.config.models import MODELS
from icdcode.corpus.demo import generate

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")

TINY = {"embedding_dim": 16, "num_filters": 32, "epochs": 6, "batch_size": 8, "learning_rate": 0.02}
SMALLER = {"laat": {"units": 16}, "multirescnn": {"filter_size": (3, 5), "num_filters": 16}}


def tiny(model):
    """Those of the tiny settings that the model can use."""
    usable = {name: value for name, value in TINY.items() if name in MODELS[model].defaults}
    return usable | SMALLER.get(model, {})


@pytest.fixture(autouse=True)
def own_environment():
    """What a command sets for itself must not reach the processes of later tests."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def tiny_settings():
    return tiny


@pytest.fixture(scope="session")
def shared_folder(tmp_path_factory, worker_id) -> Path:
    """One folder for all of pytest-xdist's workers."""
    base = tmp_path_factory.getbasetemp()
    return base if worker_id == "master" else base.parent


@pytest.fixture(scope="session", autouse=True)
def own_cache(shared_folder):
    """The built-in model is laid out once for all tests, and never in the user's own cache."""
    with mock.patch.dict(os.environ, XDG_CACHE_HOME=str(shared_folder / "cache")):
        yield


@pytest.fixture(scope="session")
def builtin(own_cache):
    return icdcode.load()


@pytest.fixture(scope="session")
def demo_notes(shared_folder) -> Path:
    path = shared_folder / "demo_notes.jsonl"
    with FileLock(shared_folder / "demo_notes.lock"):
        if not path.exists():
            path.write_text("".join(json.dumps(note) + "\n" for note in generate(160)))
    return path


@pytest.fixture(scope="session")
def trained_run(shared_folder, demo_notes):
    """Trains a tiny model on `demo_notes`, once. Tests must leave its folder as it is."""

    def train(model="attention_cnn") -> Path:
        run_dir = shared_folder / f"run_{model}"
        with FileLock(shared_folder / f"run_{model}.lock"):
            if not (run_dir / "metrics.json").exists():
                data_dir = shared_folder / "demo_data"
                icdcode.fit(
                    notes=demo_notes, model=model, run_dir=run_dir, data_dir=data_dir, **tiny(model)
                )
        return run_dir

    return train
