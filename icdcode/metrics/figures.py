"""The figures of a scored split. docs/evaluation.md defines each; an undefined one is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from icdcode.codes.label import Label
from icdcode.metrics.ranking import label_aurocs, micro_ranking
from icdcode.metrics.scored import Scored
from icdcode.metrics.tally import Tally, interval, ratio
from icdcode.metrics.thresholds import choose_threshold

# Nearly all probabilities are close to 0 and right, and would drown the ones that people act on.
CALIBRATION_EDGES = np.linspace(0.1, 1, 10, dtype=np.float32)
_EPSILON = 1e-7  # Keras's, so that the loss here is the loss there.


def measure(scored: Scored, threshold: float, *, intervals: bool = True) -> dict[str, Any]:
    """Figures over the trained labels and, under "all_codes", over every gold code."""
    chosen = scored.chosen()
    figures = _at_threshold(chosen, threshold, intervals)
    same = scored.gold.nnz == chosen.gold.nnz and not scored.untrained.nnz
    micro_auroc, average_precision = micro_ranking(chosen)
    aurocs = [auroc for auroc in label_aurocs(chosen) if auroc is not None]
    return {
        "examples": scored.examples,
        "patients": int(scored.patients.max()) + 1,
        "labels": scored.trained,
        "labels_left_out_of_macro": scored.trained - figures["labels_in_macro"],
        "micro_auroc": micro_auroc,
        "macro_auroc": float(np.mean(aurocs)) if aurocs else None,
        "average_precision": average_precision,
        "caml_macro_f1": _caml_macro_f1(chosen),
        **figures,
        "all_codes": {
            **(figures if same else _at_threshold(scored, threshold, intervals)),
            "gold_codes_out_of_reach": int(np.sum(scored.gold.indices >= scored.emitted)),
        },
    }


def quick(scored: Scored) -> dict[str, float]:
    """What each epoch reports. `loss` is cross-entropy, the mean over examples and labels."""
    threshold = choose_threshold(scored)
    gold, assigned, correct = (
        int(counts[: scored.emitted].sum()) for counts in _label_counts(scored, threshold)
    )
    micro_auroc, average_precision = micro_ranking(scored)
    return {
        "micro_f1": float(ratio(2 * correct, gold + assigned)),
        "precision": float(ratio(correct, assigned)),
        "recall": float(ratio(correct, gold)),
        "threshold": threshold,
        "loss": _cross_entropy(scored.chosen()),
        "average_precision": average_precision or 0.0,
        "micro_auroc": 0.5 if micro_auroc is None else micro_auroc,
    }


def per_code(
    scored: Scored, threshold: float, labels: Sequence[Label], descriptions: Sequence[str]
) -> list[dict[str, Any]]:
    """A row for each trained label, and for each other of `labels` that is gold or assigned.

    `labels` and `descriptions` name the first columns of `scored.gold`; `column` is the row's own.
    """
    gold, assigned, correct = _label_counts(scored, threshold)
    precision, recall = ratio(correct, assigned), ratio(correct, gold)
    f1 = ratio(2 * correct, gold + assigned)
    aurocs = label_aurocs(scored)
    return [
        {
            "column": column,
            "code": label.code,
            "system": label.system,
            "description": description,
            "trained": column < scored.trained,
            "gold": int(gold[column]),
            "assigned": int(assigned[column]),
            "correct": int(correct[column]),
            "precision": float(precision[column]) if assigned[column] else None,
            "recall": float(recall[column]) if gold[column] else None,
            "f1": float(f1[column]) if gold[column] else None,
            "auroc": aurocs[column] if column < scored.trained else None,
        }
        for column, (label, description) in enumerate(zip(labels, descriptions, strict=False))
        if column < scored.trained or gold[column] or assigned[column]
    ]


def reliability(scored: Scored) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each bin of `CALIBRATION_EDGES`: its size, mean probability and share of gold codes."""
    floor = CALIBRATION_EDGES[0]
    parts = (scored.probabilities, scored.untrained.data)
    likely = np.concatenate([part[part >= floor] for part in parts])
    sizes = np.histogram(likely, CALIBRATION_EDGES)[0]
    sums = np.histogram(likely, CALIBRATION_EDGES, weights=likely.astype(np.float64))[0]
    gold = np.histogram(scored.gold_scores(), CALIBRATION_EDGES)[0]
    return sizes, ratio(sums, sizes), ratio(gold, sizes)


def _at_threshold(scored: Scored, threshold: float, intervals: bool) -> dict[str, Any]:
    tally = Tally(scored, threshold)
    sizes, stated, observed = reliability(scored)
    gap = float(np.average(abs(stated - observed), weights=sizes)) if sizes.any() else None
    figures: dict[str, Any] = {
        **tally.figures(),
        "calibration_error": gap,
        "gold_codes": scored.gold.nnz,
        "labels_in_macro": len(np.unique(scored.gold.indices)),
    }
    if intervals and tally.patients > 1:
        figures["intervals"] = {
            name: interval(v, figures[name]) for name, v in tally.resampled().items()
        }
    return figures


def _label_counts(scored: Scored, threshold: float) -> list[np.ndarray]:
    """How often each label is gold, assigned, and both."""
    assigned = scored.assigned(threshold)
    return [m.sum(axis=0) for m in (scored.gold, assigned, scored.gold.multiply(assigned))]


def _caml_macro_f1(scored: Scored) -> float:
    """As in Mullenbach et al. 2018: F1 of mean precision and mean recall, at threshold 0.5."""
    gold, assigned, correct = _label_counts(scored, 0.5)
    precision, recall = ratio(correct, assigned).mean(), ratio(correct, gold).mean()
    return float(ratio(2 * precision * recall, precision + recall))


def _cross_entropy(scored: Scored) -> float:
    """Counts every pair as absent, then corrects the gold ones."""
    absent = sum(
        np.log1p(-block.clip(_EPSILON, 1 - _EPSILON)).sum(dtype=np.float64)
        for block in np.array_split(scored.probabilities, 1 + scored.probabilities.size // 2**20)
    )
    gold = scored.gold_scores().clip(_EPSILON, 1 - _EPSILON).astype(np.float64)
    return float(-(absent + np.sum(np.log(gold) - np.log1p(-gold))) / scored.probabilities.size)
