"""The paired bootstrap: several systems are scored on the same draws of patients."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from icdcode.config.choice import ModelChoice
from icdcode.corpus.fingerprints import Fingerprints
from icdcode.corpus.source import Source
from icdcode.corpus.splits import TEST
from icdcode.inference.loading import load_coder
from icdcode.inference.run_folder import SCORES
from icdcode.metrics.scored import Scored
from icdcode.metrics.tally import RESAMPLES, Tally, interval
from icdcode.reports import headline
from icdcode.reports.evaluation import read_held_out, score
from icdcode.reports.held_out import Run
from icdcode.reports.predictions_file import USUAL_THRESHOLD, read_predictions
from icdcode.reports.scope import Scope
from icdcode.storage.errors import InputError
from icdcode.storage.formats import FORMAT_VERSION

# Runs that share less of the smallest test split than this were not split alike.
_LEAST_SHARED = 0.5
_ON_TERMINAL = (
    *("micro_f1", "macro_f1", "note_f1", "precision", "recall", "exact_match"),
    *("precision_at_5", "precision_at_8", "precision_at_15", "r_precision", "map"),
)


class _System(NamedTuple):
    name: str
    scored: Scored
    threshold: float


def compare_stored(folders: Sequence[str]) -> dict[str, Any]:
    """Compares runs by their `scores.npz`, on the examples that all of them held out."""
    runs = [Run.open(folder) for folder in folders]
    scores = [Scored.load(run.folder / SCORES) for run in runs]
    prints = [found for run in runs if (found := Fingerprints.load(run.folder))]
    if len(prints) == len(runs):
        rows = shared_rows([own.reported_outlines() for own in prints])
        alike = len(rows[0]) >= _LEAST_SHARED * min(scored.examples for scored in scores)
        alike &= all(
            len(own.reported_outlines()) == scored.examples
            for own, scored in zip(prints, scores, strict=True)
        )
    else:
        rows = [np.arange(scored.examples) for scored in scores]
        alike = len({run.info.corpus_digest for run in runs}) == 1
        alike &= all(same_examples(scores[0], scored) for scored in scores)
    if not alike or len({run.info.level for run in runs}) > 1:
        raise InputError(
            f"{' and '.join(folders)} were scored on different notes or codes, so they cannot be "
            "paired. Give --notes to score them on, or train them with the same --level and split."
        )
    patients = scores[-1].patients[rows[-1]]
    systems = [
        _System(name, replace(scored.rows(own), patients=patients), run.info.threshold)
        for name, run, scored, own in zip(folders, runs, scores, rows, strict=True)
    ]
    unshared = max(scored.examples for scored in scores) - len(patients)
    facts = {
        "synthetic": any(run.info.synthetic for run in runs),
        "includes_validation_notes": any(TEST not in own.split for own in prints),
        "left_out": {"examples that not every run was scored on": unshared} if unshared else {},
    }
    return _compare(systems, runs, facts)


def compare_on_notes(
    source: Source,
    models: Sequence[tuple[str, ModelChoice]],
    predictions: Sequence[str],
    scope: Scope,
) -> dict[str, Any]:
    """Compares named models and files of predictions, on notes that no model learnt from."""
    runs = [Run.chosen(use) for _, use in models]
    notes = read_held_out(source, runs, scope)
    trained = runs[0].trained_labels if runs else []
    read = [(x, read_predictions(Path(x).expanduser(), notes, trained)) for x in predictions]
    systems = [
        _System(name, score(load_coder(use), notes), run.info.threshold)
        for (name, use), run in zip(models, runs, strict=True)
    ]
    systems += [_System(name, own.scored, USUAL_THRESHOLD) for name, own in read]
    missing = sum(own.missing for _, own in read)
    return _compare(systems, runs, notes.facts | {"without_prediction": missing})


def shared_rows(outlines: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For each run, its rows of the examples that all have. Equal outlines pair off in order."""
    places = []
    for own in outlines:
        met = Counter[int]()
        rows = {}
        for row, outline in enumerate(own.tolist()):
            rows[outline, met[outline]] = row
            met[outline] += 1
        places.append(rows)
    shared = [key for key in places[0] if all(key in rows for rows in places)]
    return [np.array([rows[key] for key in shared], int) for rows in places]


def same_examples(first: Scored, second: Scored) -> bool:
    """Whether each row has the same patient and as many gold codes; columns may be reordered."""
    return np.array_equal(first.patients, second.patients) and np.array_equal(
        first.gold.indptr, second.gold.indptr
    )


def _compare(systems: list[_System], runs: list[Run], facts: dict[str, Any]) -> dict[str, Any]:
    """Each later system against the first. `figures` is the second's, as when there are two."""
    same_labels = len({frozenset(run.trained_labels) for run in runs}) == 1
    untrained = any(system.scored.untrained.nnz for system in systems)
    over_trained = same_labels and runs[0].info.trained and (runs[0].closed or not untrained)
    first, *others = (
        Tally(scored.trained_only() if over_trained else scored, threshold)
        for _, scored, threshold in systems
    )
    pairs = [paired(first, other) for other in others]
    for name in pairs[0]:
        for pair, adjusted in zip(pairs, holm([pair[name]["p"] for pair in pairs]), strict=True):
            pair[name]["adjusted_p"] = adjusted
    return {
        "format_version": FORMAT_VERSION,
        "runs": [system.name for system in systems],
        "examples": systems[0].scored.examples,
        "over": "trained labels" if over_trained else "all gold codes",
        **facts,
        "figures": pairs[0],
        "against_first": [
            {"run": system.name, "figures": pair}
            for system, pair in zip(systems[1:], pairs, strict=True)
        ],
    }


def paired(first: Tally, second: Tally) -> dict[str, dict[str, Any]]:
    """For each figure: both values, second minus first, its 95% interval and a two-sided p."""
    before, after = first.figures(), second.figures()
    draws_before, draws_after = first.resampled(), second.resampled()
    compared = {}
    for name in before:
        gains = (draws_after[name] - draws_before[name]).round(12)
        against = int(min(np.sum(gains <= 0), np.sum(gains >= 0)))
        # Every draw of one patient is the same, so nothing can be told from chance.
        gain, one = after[name] - before[name], first.patients == 1
        compared[name] = {
            "first": before[name],
            "second": after[name],
            "difference": gain,
            "interval": [-1.0, 1.0] if one else interval(gains, gain, lowest=-1),
            "p": 1.0 if one else min(1.0, 2 * (against + 1) / (RESAMPLES + 1)),
        }
    return compared


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: with many comparisons, some small p would otherwise come by chance."""
    order = np.argsort(p_values)
    scaled = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return list(map(float, scaled.clip(max=1)[np.argsort(order)]))


def describe(comparison: dict[str, Any]) -> str:
    lines, several = [], len(comparison["runs"]) > 2
    for pair in comparison["against_first"]:
        rows = [["", "First", "Second", "Difference", "95% interval", "p"]]
        for name in _ON_TERMINAL:
            figure = pair["figures"][name]
            rows.append(
                [
                    headline.NAMES[name],
                    f"{figure['first']:.3f}",
                    f"{figure['second']:.3f}",
                    f"{figure['difference']:+.3f}",
                    "{:+.3f} to {:+.3f}".format(*figure["interval"]),
                    f"{figure['adjusted_p']:.3f}",
                ]
            )
        lines += [
            f"{comparison['runs'][0]} (first) and {pair['run']} (second) on "
            f"{comparison['examples']:,} examples, over {comparison['over']}:",
            *headline.aligned(rows),
        ]
    lines += ["Each p allows for the number of comparisons, by Holm's method."] * several
    lines += ["Intervals cover the choice of patients, not the luck of a training seed."]
    return "\n".join(lines + headline.cautions(comparison))
