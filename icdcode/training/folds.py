"""Cross-validation by patient. Each fold is a whole run, so nothing fitted sees its test notes."""

import logging
import shutil
import statistics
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

HEADLINES = {
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "micro_auroc": "Micro AUROC",
    "macro_auroc": "Macro AUROC",
}
TUNED = "The settings were tuned on these same notes, so the figures read high."
SYNTHETIC = "The notes are synthetic, so the figures say nothing of accuracy on real notes."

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
                **summarise(runs),
            }
        metrics["tuned_on_these_notes"] |= tuned_on == dataset.corpus_digest
        private.write_json(result, metrics)
        if not keep_runs:
            for folder in run_dir.glob(_FOLDS):
                shutil.rmtree(folder)
    return metrics


def summarise(runs: list[dict[str, Any]]) -> dict[str, Any]:
    """The mean and spread of the folds' metrics."""
    means: dict[str, Any] = {}
    spread: dict[str, Any] = {}
    for part in ("dev", "test", "seconds"):
        means[part], spread[part] = _moments([run[part] for run in runs])
    longest = max(len(run["history"]) for run in runs)
    return means | {
        "spread": spread,
        "folds": [{part: run[part] for part in means} for run in runs],
        # Folds stop at different epochs: each entry is the mean over those still training.
        "history": [
            _moments([run["history"][epoch] for run in runs if epoch < len(run["history"])])[0]
            for epoch in range(longest)
        ],
        "resumed_from_epoch": max(run["resumed_from_epoch"] for run in runs),
    }


def _moments(folds: list[dict[str, Any]]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Means and deviations of each figure, over the folds in which it is defined."""
    means: dict[str, Any] = {}
    deviations: dict[str, Any] = {}
    for name in dict.fromkeys(name for fold in folds for name in fold):
        values = [fold[name] for fold in folds if fold.get(name) is not None]
        if not values:
            means[name] = deviations[name] = None
        elif isinstance(values[0], int | float):
            means[name] = statistics.mean(values)
            deviations[name] = statistics.stdev(values) if len(values) > 1 else None
        elif isinstance(values[0], dict) and name != "intervals":
            means[name], deviations[name] = _moments(values)
    return means, deviations


def with_spread(mean: float | None, deviation: float | None) -> str:
    if mean is None:
        return "undefined"
    return f"{mean:.3f}" if deviation is None else f"{mean:.3f} ± {deviation:.3f}"


def describe_folds(metrics: dict[str, Any]) -> str:
    """The result of `cross_validate` in a few lines."""
    lines = [f"Test notes of {len(metrics['folds'])} folds, mean ± standard deviation:"]
    lines += [
        f"  {title:<12} {with_spread(metrics['test'][name], metrics['spread']['test'][name])}"
        for name, title in HEADLINES.items()
    ]
    lines += [TUNED] * metrics["tuned_on_these_notes"] + [SYNTHETIC] * metrics["synthetic"]
    return "\n".join(lines)
