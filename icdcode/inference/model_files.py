"""Writes and loads the two files of a run that need TensorFlow: its network and its vocabulary."""

import json
import zipfile
from pathlib import Path

import keras

from icdcode.inference.run_folder import MODEL, REMEDY, VOCABULARY, RunInfo
from icdcode.models.contract import architecture
from icdcode.storage.arrays import read_arrays, write_arrays
from icdcode.storage.formats import upgrade
from icdcode.storage.scratch import scratch_folder
from icdcode.text.vocabulary import Vocabulary

_CONFIG = "config.json"


def save_model_files(folder: Path, network: keras.Model, vocabulary: Vocabulary) -> None:
    network.save(folder / MODEL)
    write_arrays(folder / VOCABULARY, vocabulary.to_arrays(), compress=True)


def load_vocabulary(run_dir: Path) -> Vocabulary:
    return Vocabulary.from_arrays(read_arrays(run_dir / VOCABULARY, REMEDY, "vocabulary"))


def load_network(run_dir: Path, run: RunInfo) -> keras.Model:
    """Keras loads only from a file, so a network that needs a migration is loaded from a copy."""
    architecture(run.model)  # Registers the model's layers with Keras.
    path = run_dir / MODEL
    with zipfile.ZipFile(path) as archive:
        written = archive.read(_CONFIG)
        config = upgrade("network", json.loads(written), run.format_version, path)
        if config == json.loads(written):
            return keras.saving.load_model(path, compile=False)
        with scratch_folder() as folder:
            archive.extractall(folder)
            (folder / _CONFIG).write_text(json.dumps(config), encoding="utf-8")
            return keras.saving.load_model(folder, compile=False)
