"""The figures of a scored split. docs/evaluation.md defines each; an undefined one is None."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.metrics.ranking import label_aurocs, micro_ranking
from icdcode.metrics.scored import Scored
from icdcode.metrics.tally import Tally, interval, ratio
from icdcode.metrics.thresholds import choose_threshold

# Nearly all probabilities are close to 0 and right, and would drown the ones that people act on.
CALIBRATION_EDGES = np.linspace(0.1, 1, 10, dtype=np.float32)
_EPSILON = 1e-7  # Keras's, so that the loss here is the loss there.


def measure(
    scored: Scored, threshold: float, *, intervals: bool = True, closed: bool = False
) -> dict[str, Any]:
    """Figures over the trained labels and, under "all_codes", over every gold code.

    A model with no trained label has every gold code in both places. `closed` says that the task
    is a fixed set of labels, such as the top 50, so that other gold codes are no part of it.
    """
    everything = _over_labels(scored, threshold, intervals)
    trained = scored.trained_only()
    beyond = (
        scored.gold.nnz > trained.gold.nnz
        or scored.untrained.nnz
        or scored.assigned(threshold)[:, scored.trained :].nnz
    )
    figures = (
        _over_labels(trained, threshold, intervals) if scored.trained and beyond else everything
    )
    micro_auroc, average_precision = micro_ranking(trained)
    aurocs = [auroc for auroc in label_aurocs(trained) if auroc is not None]
    return {
        "examples": scored.examples,
        "patients": int(scored.patients.max()) + 1,
        "labels": scored.trained,
        "labels_left_out_of_macro": scored.trained - len(np.unique(trained.gold.indices)),
        "micro_auroc": micro_auroc,
        "macro_auroc": float(np.mean(aurocs)) if aurocs else None,
        "average_precision": average_precision,
        **figures,
        "caml_macro_f1": (figures if closed else everything)["caml_macro_f1"],
        "all_codes": {
            **everything,
            "gold_codes_out_of_reach": int(np.sum(scored.gold.indices >= scored.emitted)),
        },
    }


def epoch_figures(scored: Scored) -> dict[str, float]:
    """What each epoch reports. `loss` is cross-entropy, the mean over examples and labels."""
    threshold = choose_threshold(scored)
    by_label = _label_counts(scored, scored.reaching(threshold))
    gold, assigned, correct = (int(counts[: scored.emitted].sum()) for counts in by_label)
    micro_auroc, average_precision = micro_ranking(scored)
    return {
        "micro_f1": float(ratio(2 * correct, gold + assigned)),
        "precision": float(ratio(correct, assigned)),
        "recall": float(ratio(correct, gold)),
        "threshold": threshold,
        "loss": _cross_entropy(scored.trained_only()),
        "average_precision": average_precision or 0.0,
        "micro_auroc": 0.5 if micro_auroc is None else micro_auroc,
    }


def per_code(
    scored: Scored, threshold: float, labels: Sequence[Label], descriptions: Sequence[str]
) -> list[dict[str, Any]]:
    """A row for each trained label, and for each other of `labels` that is gold or assigned.

    `labels` and `descriptions` name the first columns of `scored.gold`; `column` is the row's own.
    """
    gold, assigned, correct = _label_counts(scored, scored.assigned(threshold))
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


def _over_labels(scored: Scored, threshold: float, intervals: bool) -> dict[str, Any]:
    tally = Tally(scored, threshold)
    sizes, stated, observed = reliability(scored)
    gap = float(np.average(abs(stated - observed), weights=sizes)) if sizes.any() else None
    figures: dict[str, Any] = {
        **tally.figures(),
        **_as_in_caml(scored),
        "calibration_error": gap,
        "gold_codes": scored.gold.nnz,
        "labels_in_macro": len(np.unique(scored.gold.indices)),
    }
    figures["edin"] = _as_in_edin(scored, threshold, tally)
    if intervals and tally.patients > 1:
        figures["intervals"] = {
            name: interval(v, figures[name]) for name, v in tally.resampled().items()
        }
    return figures


def _label_counts(scored: Scored, assigned: sparse.csr_array) -> list[np.ndarray]:
    """How often each label is gold, assigned, and both."""
    return [m.sum(axis=0) for m in (scored.gold, assigned, scored.gold.multiply(assigned))]


def _as_in_caml(scored: Scored) -> dict[str, float]:
    """Mullenbach et al. 2018 assign from 0.5, with no checks.

    Their macro-F1 is the F1 of mean precision and mean recall over every label of the corpus, so a
    label that only the scored notes have counts too.
    """
    gold, assigned, correct = _label_counts(scored, scored.reaching(0.5))
    labels = (np.arange(len(gold)) < scored.trained) | (gold > 0)
    precision, recall = (
        float(ratio(ratio(correct, whole)[labels].sum(), labels.sum()))
        for whole in (assigned, gold)
    )
    return {
        "micro_f1_at_half": float(ratio(2 * correct.sum(), gold.sum() + assigned.sum())),
        "caml_macro_f1": float(ratio(2 * precision * recall, precision + recall)),
    }


def _as_in_edin(scored: Scored, threshold: float, whole: Tally) -> dict[str, float] | None:
    """Edin et al. 2023 first drop the labels that no example has, and the examples with no label.

    So a wrong code costs nothing, and takes no place in a ranking, unless it is right elsewhere.
    """
    labels, examples = np.unique(scored.gold.indices), np.flatnonzero(np.diff(scored.gold.indptr))
    if not len(labels):
        return None
    if (len(examples), len(labels)) == scored.gold.shape:
        return whole.figures()
    return Tally(scored.columns(labels).rows(examples), threshold).figures()


def _cross_entropy(scored: Scored) -> float:
    """Counts every pair as absent, then corrects the gold ones."""
    absent = sum(
        np.log1p(-block.clip(_EPSILON, 1 - _EPSILON)).sum(dtype=np.float64)
        for block in np.array_split(scored.probabilities, 1 + scored.probabilities.size // 2**20)
    )
    gold = scored.gold_scores().clip(_EPSILON, 1 - _EPSILON).astype(np.float64)
    total = -(absent + np.sum(np.log(gold) - np.log1p(-gold)))
    return float(ratio(total, scored.probabilities.size))
