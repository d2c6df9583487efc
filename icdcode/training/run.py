"""One run in its folder: refuses, resumes or starts it, before TensorFlow loads."""

import hashlib
import json
import logging
import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.splits import Partition
from icdcode.inference import run_folder
from icdcode.inference.run_folder import FORMAT_VERSION, METRICS, PROGRESS, RUN
from icdcode.records.dataset import Dataset, remedy
from icdcode.storage import private
from icdcode.storage.errors import InputError

_STARTED = "started.json"
_REMEDY = "Give --run_dir a new folder, or add --overwrite to replace it."

_log = logging.getLogger(__name__)


def train_run(
    dataset: Dataset,
    partition: Partition,
    hyper: Hyperparameters,
    run_dir: Path,
    *,
    overwrite: bool = False,
    strategy: Any = None,
) -> dict[str, Any]:
    """Trains, evaluates and saves a model, and returns what `metrics.json` holds.

    The same call again resumes, or returns at once if the run has finished. A finished model that
    is being overwritten stays usable until the new one is ready. Of several workers, only the
    chief writes, and the others return nothing.
    """
    identity = identity_of(dataset, partition, hyper)
    chief = (
        strategy is None or strategy.cluster_resolver is None or strategy.extended.should_checkpoint
    )
    progress = run_dir / PROGRESS
    with private.claim_folder(run_dir, "--run_dir") if chief else nullcontext():
        resume = (progress / _STARTED).exists() and not overwrite
        if resume:
            started = private.read_json(progress / _STARTED, FORMAT_VERSION, _REMEDY)
            require_same(f"The unfinished run in {run_dir}", started["identity"], identity)
        elif (run_dir / RUN).exists() and not overwrite:
            require_same(
                f"The finished run in {run_dir}", run_folder.read_run(run_dir).identity, identity
            )
            _log.info("%s is already trained on these notes with these settings.", run_dir)
            return private.read_json(run_dir / METRICS, FORMAT_VERSION, run_folder.REMEDY)
        elif chief:
            _start(run_dir, identity)

        import_tensorflow()
        import tensorflow as tf

        from icdcode.training import fitting

        try:
            metrics = fitting.fit_and_save(
                dataset, partition, hyper.resolved(), run_dir, identity, resume, strategy, chief
            )
        except (tf.errors.DataLossError, tf.errors.NotFoundError):
            problem = f"A record in {dataset.folder} is damaged or missing."
            raise InputError(f"{problem} {remedy(dataset.folder)}") from None
        except tf.errors.ResourceExhaustedError:
            raise InputError(
                f"The disk of {run_dir} is full, or memory ran out. Free some space or lower "
                "--batch_size, and run again."
            ) from None
        if chief:
            (progress / _STARTED).unlink()
            shutil.rmtree(progress)
        return metrics


def _start(run_dir: Path, identity: dict[str, Any]) -> None:
    ours = any((run_dir / name).exists() for name in (RUN, PROGRESS, run_folder.MODEL))
    if not ours and any(not entry.name.startswith(".") for entry in run_dir.iterdir()):
        raise InputError(
            f"{run_dir} holds the output of another command. Give --run_dir a new folder."
        )
    for name in (PROGRESS, run_folder.TENSORBOARD):
        shutil.rmtree(run_dir / name, ignore_errors=True)
    started = {"format_version": FORMAT_VERSION, "identity": identity}
    private.write_json(run_dir / PROGRESS / _STARTED, started)


def identity_of(dataset: Dataset, partition: Partition, hyper: Hyperparameters) -> dict[str, Any]:
    settings = hyper.resolved()
    for name, path in hyper.files().items():
        settings[name] = private.file_digest(path)
    parts = (partition.train, [-1], partition.dev, [-1], partition.test)
    split = hashlib.sha256(np.concatenate(parts).astype(np.int64).tobytes()).hexdigest()
    return json.loads(json.dumps(settings | {"data": dataset.fingerprint + split}))


def require_same(what: str, stored: dict[str, Any], wanted: dict[str, Any]) -> None:
    changed = [name for name in stored | wanted if stored.get(name) != wanted.get(name)]
    if changed:
        names = ", ".join("notes, codes or splits" if x == "data" else f"--{x}" for x in changed)
        raise InputError(f"{what} had different {names}. {_REMEDY}")
