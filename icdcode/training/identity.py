"""What a command must repeat in order to resume a run, or to add to a series of runs."""

import hashlib
import json
from typing import Any

import numpy as np

from icdcode.config.settings import Hyperparameters
from icdcode.corpus.splits import Partition
from icdcode.records.dataset import Dataset
from icdcode.storage import private
from icdcode.storage.errors import InputError

REMEDY = "Give --run_dir a new folder, or add --overwrite to replace it."


def settings_of(hyper: Hyperparameters) -> dict[str, Any]:
    """The settings as JSON holds them, with a digest in place of each file's name."""
    digests = {name: private.file_digest(path) for name, path in hyper.files().items()}
    return json.loads(json.dumps(hyper.resolved() | digests))


def identity_of(dataset: Dataset, partition: Partition, hyper: Hyperparameters) -> dict[str, Any]:
    """The settings, with the `data` that was trained on and the `inputs` that it came from."""
    parts = (partition.train, [-1], partition.dev, [-1], partition.test)
    data = {
        "notes": dataset.corpus_digest,
        "labels": [dataset.task[name] for name in ("level", "top", "min_count", "require_label")],
        "split": hashlib.sha256(np.concatenate(parts).astype(np.int64).tobytes()).hexdigest(),
        "split_method": dataset.task["split_method"],
        "records": dataset.fingerprint,
    }
    return settings_of(hyper) | {"data": data, "inputs": dataset.inputs_digest}


def changed_settings(stored: dict[str, Any], wanted: dict[str, Any]) -> list[str]:
    """A setting that is newer than the stored run counts as unchanged if it is left empty."""
    names = [name for name in stored | wanted if name not in ("data", "inputs")]
    return [name for name in names if (stored.get(name) or None) != (wanted.get(name) or None)]


def require_same(what: str, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    """The same data may come from other files, so `inputs` play no part."""
    changed = [f"--{name}" for name in changed_settings(stored, wanted)]
    if any(wanted["data"].get(part) != value for part, value in stored["data"].items()):
        changed.append("notes, codes or splits")
    if changed:
        raise InputError(f"{what} had different {', '.join(changed)}. {REMEDY}")
