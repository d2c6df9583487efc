"""One run in its folder: refuses, resumes or starts it, before TensorFlow loads."""

import logging
import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from icdcode.codes.release import read_code_set
from icdcode.codes.tabular import using
from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.splits import Partition
from icdcode.inference import run_folder
from icdcode.inference.run_folder import METRICS, PROGRESS, RUN
from icdcode.records.dataset import Dataset, remedy
from icdcode.storage import private
from icdcode.storage.errors import InputError
from icdcode.storage.formats import read_stored, write_stored
from icdcode.training.identity import (
    REMEDY,
    changed_settings,
    identity_of,
    require_same,
    settings_of,
)

_STARTED = "started.json"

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
    chief = strategy is None or _is_chief(strategy)
    progress = run_dir / PROGRESS
    with private.claim_folder(run_dir, "--run_dir") if chief else nullcontext():
        started = None if overwrite else _started(run_dir)
        resume = bool(started and started["identity"])
        if started and resume:
            require_same(f"The unfinished run in {run_dir}", started["identity"], identity)
        elif (run_dir / RUN).exists() and not (started or overwrite):
            stored = run_folder.read_run(run_dir).identity
            require_same(f"The finished run in {run_dir}", stored, identity)
            return _results(run_dir)
        elif chief:
            if started:
                _log.warning(
                    "An earlier icdcode began this run, and its checkpoint holds words that can "
                    "name a patient. Training starts again."
                )
            _start(run_dir, identity)

        import_tensorflow()
        import tensorflow as tf

        from icdcode.layers.kernels import forget_gradients
        from icdcode.training import fitting

        try:
            with using(read_code_set(hyper.code_set)):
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
        finally:
            forget_gradients()
        if chief:
            (progress / _STARTED).unlink()
            shutil.rmtree(progress)
        return metrics


def finished_before(inputs: str, hyper: Hyperparameters, output: Output) -> dict[str, Any] | None:
    """The results, if this very command has finished. It needs no prepared notes to tell."""
    run_dir = output.folders()[0]
    record = run_dir / ("folds.json" if output.folds else "seeds.json" if output.seeds else RUN)
    if not (inputs and record.exists() and (run_dir / METRICS).exists()) or _started(run_dir):
        return None
    if record.name == RUN:
        stored = run_folder.read_run(run_dir).identity
    else:
        stored = read_stored(record, "series", REMEDY)["settings"]
    changed = changed_settings(stored, settings_of(hyper) | {"folds": output.folds})
    seeds = read_stored(run_dir / METRICS, "metrics", run_folder.REMEDY).get("seeds", [])
    same = not changed and (stored.get("inputs"), seeds) == (inputs, output.seeds_from(hyper.seed))
    return _results(run_dir) if same else None


def _results(run_dir: Path) -> dict[str, Any]:
    _log.info("%s is already trained on these notes with these settings.", run_dir)
    return read_stored(run_dir / METRICS, "metrics", run_folder.REMEDY)


def _started(run_dir: Path) -> dict[str, Any] | None:
    path = run_dir / PROGRESS / _STARTED
    return read_stored(path, "started", REMEDY) if path.exists() else None


def _is_chief(strategy: Any) -> bool:
    return strategy.cluster_resolver is None or strategy.extended.should_checkpoint


def _start(run_dir: Path, identity: dict[str, Any]) -> None:
    ours = any((run_dir / name).exists() for name in (RUN, PROGRESS, run_folder.MODEL))
    if not ours and any(not entry.name.startswith(".") for entry in run_dir.iterdir()):
        raise InputError(
            f"{run_dir} holds the output of another command. Give --run_dir a new folder."
        )
    for name in (PROGRESS, run_folder.TENSORBOARD):
        shutil.rmtree(run_dir / name, ignore_errors=True)
    write_stored(run_dir / PROGRESS / _STARTED, {"identity": identity})
