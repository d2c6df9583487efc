"""The paired bootstrap: two runs are scored on the same draws of patients."""

from pathlib import Path
from typing import Any

import numpy as np

from icdcode.inference.run_folder import FORMAT_VERSION, SCORES, read_run
from icdcode.metrics.scored import Scored
from icdcode.metrics.tally import RESAMPLES, Tally, interval
from icdcode.reports import headline as summary
from icdcode.storage.errors import InputError


def compare_runs(first: Path, second: Path) -> dict[str, Any]:
    """The second run against the first, each at its own threshold, on the split that they report.

    Runs trained on the same labels are compared over those; any others over all gold codes.
    """
    runs = [read_run(folder) for folder in (first, second)]
    scores = [Scored.load(folder / SCORES) for folder in (first, second)]
    if runs[0].corpus_digest != runs[1].corpus_digest or not same_examples(*scores):
        raise InputError(
            f"{first} and {second} were scored on different notes or codes, so they cannot be "
            "paired. Train both with the same --notes, --level and split."
        )
    same_labels = len({frozenset(run.labels[: run.trained]) for run in runs}) == 1
    over_trained = same_labels and not any(scored.untrained.nnz for scored in scores)
    tallies = [
        Tally(scored.chosen() if over_trained else scored, run.threshold)
        for scored, run in zip(scores, runs, strict=True)
    ]
    return {
        "format_version": FORMAT_VERSION,
        "runs": [str(first), str(second)],
        "examples": scores[0].examples,
        "over": "trained labels" if over_trained else "all gold codes",
        "synthetic": runs[0].synthetic,
        "figures": paired(*tallies),
    }


def same_examples(first: Scored, second: Scored) -> bool:
    """Whether each row has the same patient and as many gold codes; columns may be reordered."""
    return np.array_equal(first.patients, second.patients) and np.array_equal(
        first.gold.indptr, second.gold.indptr
    )


def paired(first: Tally, second: Tally) -> dict[str, dict[str, Any]]:
    """For each figure: both values, second minus first, its 95% interval and a two-sided p."""
    before, after = first.figures(), second.figures()
    draws_before, draws_after = first.resampled(), second.resampled()
    compared = {}
    for name in before:
        gains = (draws_after[name] - draws_before[name]).round(12)
        against = int(min(np.sum(gains <= 0), np.sum(gains >= 0)))
        compared[name] = {
            "first": before[name],
            "second": after[name],
            "difference": after[name] - before[name],
            "interval": interval(gains, after[name] - before[name], lowest=-1),
            "p": min(1.0, 2 * (against + 1) / (RESAMPLES + 1)),
        }
    return compared


def describe(comparison: dict[str, Any]) -> str:
    rows = [["", "First", "Second", "Difference", "95% interval", "p"]] + [
        [
            summary.NAMES[name],
            f"{figure['first']:.3f}",
            f"{figure['second']:.3f}",
            f"{figure['difference']:+.3f}",
            "{:+.3f} to {:+.3f}".format(*figure["interval"]),
            f"{figure['p']:.3f}",
        ]
        for name, figure in comparison["figures"].items()
    ]
    first, second = comparison["runs"]
    lines = [
        f"{first} (first) and {second} (second) on {comparison['examples']:,} examples, "
        f"over {comparison['over']}:",
        *summary.aligned(rows),
        "Intervals cover the choice of patients, not the luck of a training seed.",
    ]
    return "\n".join(lines + [summary.SYNTHETIC] * comparison["synthetic"])
