"""Figures that depend only on the order of scores.

Gold codes are few and scores are many, so each figure sorts a block of scores and looks up the gold
ones in it. That avoids scikit-learn's argsort of the whole matrix and its float64 copies.
"""

import numpy as np

from icdcode.metrics.scored import Scored

CUTOFFS = (5, 8, 10, 15)
_BLOCK = 2**21  # Scores sorted at a time.


def count_at_least(scored: Scored, values: np.ndarray) -> np.ndarray:
    """For each of `values`, the number of scores that reach it."""
    flat = scored.probabilities.reshape(-1)
    blocks = [flat[start : start + _BLOCK] for start in range(0, len(flat), _BLOCK)]
    return sum((at_least(b, values) for b in blocks), at_least(scored.untrained.data, values))


def at_least(scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    return scores.size - np.searchsorted(np.sort(scores, axis=None), values)


def micro_ranking(scored: Scored) -> tuple[float | None, float | None]:
    """AUROC and average precision over every pair of example and trained label."""
    scored = scored.trained_only()
    gold = np.sort(scored.gold_scores())
    if not len(gold):
        return None, None
    reached, passed = count_at_least(scored, _and_next(gold)).reshape(2, -1)
    average_precision = float(np.mean(at_least(gold, gold) / reached))
    return _auroc(reached, passed, scored.probabilities.size), average_precision


def label_aurocs(scored: Scored) -> list[float | None]:
    """Each trained label's AUROC; None for a label that no example has, or that all have."""
    gold = scored.gold[:, : scored.trained].tocsc()
    aurocs = []
    width = max(1, _BLOCK // max(1, scored.examples))
    for start in range(0, scored.trained, width):
        block = np.ascontiguousarray(scored.probabilities[:, start : start + width].T)
        for label, scores in enumerate(block, start):
            own = scores[gold.indices[gold.indptr[label] : gold.indptr[label + 1]]]
            reached, passed = at_least(scores, _and_next(own)).reshape(2, -1)
            aurocs.append(_auroc(reached, passed, len(scores)))
    return aurocs


def example_ranking(scored: Scored) -> dict[str, np.ndarray]:
    """Each example's average precision (`map`), R-precision, and precision and recall at `CUTOFFS`.

    A gold code without a score is a miss. Codes that tie across a cutoff share the places left.
    """
    gold_scores, untrained = scored.gold_scores(), scored.untrained
    precisions = np.zeros(scored.examples)
    hits = np.zeros((scored.examples, len(CUTOFFS) + 1))  # The last cutoff is R, the gold count.
    for row, dense in enumerate(scored.probabilities):
        gold = gold_scores[scored.gold.indptr[row] : scored.gold.indptr[row + 1]]
        found = gold[gold >= 0]
        if len(found):
            kept = untrained.data[untrained.indptr[row] : untrained.indptr[row + 1]]
            counts = at_least(np.concatenate([dense, kept]), _and_next(found))
            reached, passed = counts.reshape(2, -1)
            precisions[row] = np.sum(at_least(found, found) / reached)
            cutoffs = np.array([*CUTOFFS, len(gold)])[:, None]
            hits[row] = np.clip((cutoffs - passed) / (reached - passed), 0, 1).sum(axis=1)
    gold_counts = np.diff(scored.gold.indptr).clip(1)
    return {
        **{f"precision_at_{k}": hits[:, i] / k for i, k in enumerate(CUTOFFS)},
        **{f"recall_at_{k}": hits[:, i] / gold_counts for i, k in enumerate(CUTOFFS)},
        "r_precision": hits[:, -1] / gold_counts,
        "map": precisions / gold_counts,
    }


def _and_next(scores: np.ndarray) -> np.ndarray:
    """The scores, then the next float above each: to reach that is to pass the score."""
    return np.concatenate([scores, np.nextafter(scores, np.float32(np.inf))])


def _auroc(reached: np.ndarray, passed: np.ndarray, total: int) -> float | None:
    """Mann and Whitney's U, from how many of all `total` scores reach and pass each gold one."""
    positives = len(reached)
    if positives in (0, total):
        return None
    ahead = (reached.sum() + passed.sum() - positives**2) / 2
    return float(1 - ahead / (positives * (total - positives)))
