"""Repeats a run on one split with several seeds, to show how much of a figure is luck."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

from icdcode.config.settings import Hyperparameters
from icdcode.inference.run_folder import METRICS
from icdcode.records.dataset import Dataset
from icdcode.storage import private
from icdcode.storage.formats import FORMAT_VERSION
from icdcode.training.identity import identity_of
from icdcode.training.run import train_run
from icdcode.training.series import claim_series
from icdcode.training.spread import describe_spread, summarise

_log = logging.getLogger(__name__)


def repeat(
    dataset: Dataset, hyper: Hyperparameters, run_dir: Path, seeds: list[int], overwrite: bool
) -> dict[str, Any]:
    """Trains or resumes one run per seed, and returns what it writes to `metrics.json`."""
    partition, runs = dataset.partition(), []
    settings = identity_of(dataset, partition, hyper)
    with claim_series(run_dir, "seeds", settings, [METRICS, "seed_[0-9]*"], overwrite):
        for number, seed in enumerate(seeds, 1):
            _log.info("Seed %d (%d of %d)", seed, number, len(seeds))
            own = dataclasses.replace(hyper, seed=seed)
            runs.append(train_run(dataset, partition, own, run_dir / f"seed_{seed}"))
        about = {"format_version": FORMAT_VERSION, "model": hyper.model, "seeds": seeds}
        metrics = about | {"synthetic": dataset.synthetic} | summarise(runs, "runs")
        private.write_json(run_dir / METRICS, metrics)
    return metrics


def describe_seeds(metrics: dict[str, Any]) -> str:
    return "\n".join(describe_spread(metrics, f"{len(metrics['seeds'])} seeds"))
