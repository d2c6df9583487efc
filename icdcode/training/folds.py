"""Cross-validation by patient. Each fold is a whole run, so nothing fitted sees its test notes."""

import logging
import shutil
from pathlib import Path
from typing import Any

from icdcode.config.settings import Hyperparameters
from icdcode.corpus import splits
from icdcode.records.dataset import Dataset
from icdcode.storage import private
from icdcode.storage.formats import FORMAT_VERSION, read_stored
from icdcode.training.identity import identity_of
from icdcode.training.run import train_run
from icdcode.training.series import claim_series
from icdcode.training.spread import describe_spread, summarise

TUNED = "The settings were tuned on these same notes, so the figures read high."

_FOLDS = "fold_[0-9][0-9]*"
_log = logging.getLogger(__name__)


def cross_validate(
    dataset: Dataset,
    hyper: Hyperparameters,
    run_dir: Path,
    folds: int,
    *,
    overwrite: bool = False,
    tuned_on: str = "",
    split_seed: int = 0,
    keep_runs: bool = True,
) -> dict[str, Any]:
    """Trains or resumes one run per fold, and returns what it writes to `metrics.json`.

    Means over the folds stand under "dev" and "test", and sample standard deviations under
    "spread". `tuned_on` is the digest of the corpus on which a search chose `hyper`.
    """
    partitions = splits.folds(dataset.targets, dataset.patients, folds, split_seed)
    settings = identity_of(dataset, partitions[0], hyper) | {"folds": folds}
    result = run_dir / "metrics.json"
    outputs = [result.name, _FOLDS]
    with claim_series(run_dir, "folds", settings, outputs, overwrite):
        if result.exists():
            metrics = read_stored(result, "folds", "Delete it and run again.")
        else:
            runs = []
            for number, partition in enumerate(partitions, 1):
                _log.info("Fold %d of %d", number, folds)
                runs.append(train_run(dataset, partition, hyper, run_dir / f"fold_{number:02}"))
            metrics = {
                "format_version": FORMAT_VERSION,
                "model": hyper.model,
                "synthetic": dataset.synthetic,
                "tuned_on_these_notes": False,
                **summarise(runs, "folds"),
            }
        metrics["tuned_on_these_notes"] |= tuned_on == dataset.corpus_digest
        private.write_json(result, metrics)
        if not keep_runs:
            for folder in run_dir.glob(_FOLDS):
                shutil.rmtree(folder)
    return metrics


def describe_folds(metrics: dict[str, Any]) -> str:
    """The result of `cross_validate` in a few lines."""
    lines = describe_spread(metrics, f"{len(metrics['folds'])} folds")
    return "\n".join([*lines, *[TUNED] * metrics["tuned_on_these_notes"]])
