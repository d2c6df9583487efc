"""The mean and spread of several runs' figures: those of folds, or of seeds."""

import statistics
from typing import Any

HEADLINES = {
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "micro_auroc": "Micro AUROC",
    "macro_auroc": "Macro AUROC",
}
SYNTHETIC = "The notes are synthetic, so the figures say nothing of accuracy on real notes."


def summarise(runs: list[dict[str, Any]], key: str) -> dict[str, Any]:
    """The mean and spread of the runs' metrics, with each run's own under `key`."""
    means: dict[str, Any] = {}
    spread: dict[str, Any] = {}
    for part in filter(runs[0].get, ("dev", "test", "seconds")):
        means[part], spread[part] = _moments([run[part] for run in runs])
    longest = max(len(run["history"]) for run in runs)
    return means | {
        "spread": spread,
        key: [{part: run[part] for part in means} for run in runs],
        # Runs stop at different epochs: each entry is the mean over those still training.
        "history": [
            _moments([run["history"][epoch] for run in runs if epoch < len(run["history"])])[0]
            for epoch in range(longest)
        ],
        "resumed_from_epoch": max(run["resumed_from_epoch"] for run in runs),
    }


def _moments(runs: list[dict[str, Any]]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Means and deviations of each figure, over the runs in which it is defined."""
    means: dict[str, Any] = {}
    deviations: dict[str, Any] = {}
    for name in dict.fromkeys(name for run in runs for name in run):
        values = [run[name] for run in runs if run.get(name) is not None]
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


def describe_spread(metrics: dict[str, Any], runs: str) -> list[str]:
    part, notes = ("test", "Test") if "test" in metrics else ("dev", "Validation")
    lines = [f"{notes} notes of {runs}, mean ± standard deviation:"]
    lines += [
        f"  {title:<12} {with_spread(metrics[part][name], metrics['spread'][part][name])}"
        for name, title in HEADLINES.items()
    ]
    return lines + [SYNTHETIC] * metrics["synthetic"]
