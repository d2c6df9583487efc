"""Figures that add up over patients, so that one formula gives both a figure and its bootstrap."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from icdcode.metrics.ranking import example_ranking
from icdcode.metrics.scored import Scored

RESAMPLES = 1000
_AT_ONCE = 100


class Tally:
    """Each patient's gold, assigned and correct codes by label, and sums of per-example figures."""

    def __init__(self, scored: Scored, threshold: float) -> None:
        examples = np.arange(scored.examples)
        by_patient = sparse.csr_array((np.ones(len(examples)), (scored.patients, examples)))
        assigned = scored.assigned(threshold)
        matrices = (scored.gold, assigned, scored.gold.multiply(assigned))
        used = np.union1d(scored.gold.indices, assigned.indices)
        self.gold, self.assigned, self.correct = (by_patient @ m[:, used] for m in matrices)

        gold, given, correct = (matrix.sum(axis=1) for matrix in matrices)
        values = {
            "note_f1": np.where(gold + given, ratio(2 * correct, gold + given), 1),
            "exact_match": 2 * correct == gold + given,
            **example_ranking(scored),
        }
        # These divide by an example's gold codes, so their means leave out examples with none.
        needs_gold = [name.startswith(("recall_at", "r_precision", "map")) for name in values]
        self.names = list(values)
        self.sums = by_patient @ np.column_stack(list(values.values()))
        self.counted = by_patient @ np.where(needs_gold, gold[:, None] > 0, 1)
        self.patients = by_patient.shape[0]

    def figures(self) -> dict[str, float]:
        weighted = self._weighted(np.ones((1, self.patients)))
        return {name: float(values[0]) for name, values in weighted.items()}

    def resampled(self) -> dict[str, np.ndarray]:
        """Each figure on `RESAMPLES` draws of patients; the same draws for the same patients."""
        parts = [self._weighted(weights) for weights in _draws(self.patients)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def _weighted(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Each figure for each row of `weights`, which says how often each patient counts."""
        gold, assigned, correct = (weights @ m for m in (self.gold, self.assigned, self.correct))
        means = ratio(weights @ self.sums, weights @ self.counted)
        label_f1 = ratio(2 * correct, gold + assigned)
        labels_present = np.count_nonzero(gold, axis=1)
        gold, assigned, correct = (counts.sum(axis=1) for counts in (gold, assigned, correct))
        return {
            "micro_f1": ratio(2 * correct, gold + assigned),
            "macro_f1": ratio(label_f1.sum(axis=1), labels_present),
            "precision": ratio(correct, assigned),
            "recall": ratio(correct, gold),
            **dict(zip(self.names, means.T, strict=True)),
        }


def interval(resampled: np.ndarray, estimate: float, lowest: float = 0) -> list[float]:
    """The central 95% of bootstrap values, less their bias.

    The bias matters for macro-F1: a draw loses many rare labels, and so scores higher.
    """
    centred = resampled - resampled.mean() + estimate
    return np.percentile(centred, [2.5, 97.5]).clip(lowest, 1).tolist()


def ratio(part: np.ndarray | float, whole: np.ndarray | float) -> np.ndarray:
    """`part / whole`, and 0 where there is no whole."""
    return np.divide(part, whole, out=np.zeros(np.shape(whole)), where=np.greater(whole, 0))


def _draws(patients: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(0)
    for _ in range(RESAMPLES // _AT_ONCE):
        drawn = random.integers(patients, size=(_AT_ONCE, patients))
        yield np.array([np.bincount(row, minlength=patients) for row in drawn], float)
