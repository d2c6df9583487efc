"""Chooses the probability from which a code is assigned, on validation notes."""

import logging
from typing import Any

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from icdcode.metrics.ranking import at_least, count_at_least
from icdcode.metrics.scored import Scored
from icdcode.storage.errors import InputError

_GRID_POINTS = 512
_LOGIT_LIMIT = 13.0  # Thresholds stay apart from 0 and 1 when shown with six decimals.
_SMOOTHING = 0.1  # The kernel's width, as a share of the spread of gold codes' logits.
_FEWEST_ASSIGNED = 10  # A precision measured on fewer codes promises nothing.


def choose_threshold(scored: Scored, target_precision: float | None = None) -> float:
    """The threshold with the best micro-F1, or the lowest that reaches `target_precision`.

    A target out of reach is logged and gives the most precise threshold, so that the training
    which came before is not lost.
    """
    if target_precision is None:
        return _best_f1(scored)
    curve = precision_curve(scored)
    try:
        return threshold_for(curve, target_precision)
    except InputError as error:
        logging.getLogger(__name__).warning(
            "Warning: %s The run is saved with its most precise threshold.", error
        )
        return threshold_for(curve, max(curve["precision"])) if curve["precision"] else 0.5


def precision_curve(scored: Scored) -> dict[str, Any]:
    """Parallel lists of `threshold` (rising), `precision` and `recall`, of the model's labels."""
    logits, gold = _grid(scored)
    thresholds = _probabilities(logits)
    hits, assigned = at_least(gold, thresholds), count_at_least(scored, thresholds)
    # Of thresholds that assign the same codes, the middle one is the furthest from any score.
    counts, first, repeats = np.unique(-assigned, return_index=True, return_counts=True)
    kept = (first + repeats // 2)[-counts >= np.clip(len(gold), 1, _FEWEST_ASSIGNED)]
    return {
        "threshold": thresholds[kept].tolist(),
        "precision": (hits[kept] / assigned[kept]).tolist(),
        "recall": (hits[kept] / max(1, len(gold))).tolist(),
    }


def threshold_for(curve: dict[str, Any], target_precision: float) -> float:
    """The lowest threshold of `curve` that reaches the target."""
    for threshold, precision in zip(curve["threshold"], curve["precision"], strict=True):
        if precision >= target_precision:
            return threshold
    best = np.floor(100 * max(curve["precision"], default=0)) / 100
    raise InputError(
        f"No threshold reaches --target_precision={target_precision} on the validation notes; "
        f"the most that one reaches is {best:.2f}. Ask for that or less."
    )


def _best_f1(scored: Scored) -> float:
    """The peak of F1 smoothed over the threshold's logit: on few notes the raw peak is noise."""
    logits, gold = _grid(scored)
    if not (gold > 0).any():
        return 0.5
    thresholds = _probabilities(logits)
    f1 = 2 * at_least(gold, thresholds) / (count_at_least(scored, thresholds) + len(gold))
    width = _SMOOTHING * _logits(gold[gold > 0]).std() / (logits[1] - logits[0])
    peak = thresholds[gaussian_filter1d(f1, max(width, 0.1), mode="nearest").argmax()]
    # Halfway between its neighbours, a rounding error in a score cannot change what is assigned.
    scores = (scored.probabilities, scored.untrained.data)
    below = max(part.max(where=part < peak, initial=0) for part in scores)
    above = min(part.min(where=part >= peak, initial=1) for part in scores)
    middle = (below + above) / 2
    return float(middle if middle > below else above)


def _grid(scored: Scored) -> tuple[np.ndarray, np.ndarray]:
    """Evenly spaced logits around the gold codes' own, and the scores of those codes."""
    gold = scored.gold_scores()[scored.gold.indices < scored.emitted]
    known = _logits(gold[gold > 0]) if (gold > 0).any() else np.zeros(1)
    margin = 0.5 * known.std() + 1e-3
    limit = _LOGIT_LIMIT + 0.5
    low, high = np.clip([known.min() - margin, known.max() + margin], -limit, limit)
    return np.linspace(low, high, _GRID_POINTS), gold


def _logits(probabilities: np.ndarray) -> np.ndarray:
    return logit(probabilities.astype(np.float64)).clip(-_LOGIT_LIMIT, _LOGIT_LIMIT)


def _probabilities(logits: np.ndarray) -> np.ndarray:
    return expit(logits).astype(np.float32)
