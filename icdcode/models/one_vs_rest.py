"""Fits one scikit-learn classifier for each label, with a penalty chosen on validation notes."""

import logging
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.utils.extmath import safe_sparse_dot
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from icdcode.storage.scratch import scratch_folder

MOST_WEIGHTS = 8_000_000  # In all. Past its share of this, a label keeps its largest weights.
# A fit copies its features at about 50 bytes an entry. This many may be in one, and in all at once.
MOST_ENTRIES, _ENTRIES_AT_ONCE = 28_000_000, 56_000_000
_OTHERS_FOR_EACH, _FEWEST_OTHERS = 4, 500  # In a sample: notes without a label, for each with it.
_TRIAL_LABELS = 50  # The penalty is chosen on this many.
_CALIBRATION_SCORES = 2_000_000
_PROCESSES_FROM = 200_000_000  # Features × labels. Fewer are fitted before a process has started.
_LABELS_A_TASK = 16
_CERTAIN = 10.0  # The margin of a label that every training note has, or none.

_log = logging.getLogger(__name__)


class Split(NamedTuple):
    features: Any  # (examples, features), dense or CSR
    targets: sparse.csc_array  # (examples, labels)


class Linear(NamedTuple):
    weights: sparse.csr_array  # (labels, features)
    bias: np.ndarray

    def margins(self, features: Any) -> np.ndarray:
        weights = self.weights.astype(features.dtype).T
        return safe_sparse_dot(features, weights, dense_output=True) + self.bias


def fit_best(candidates: Sequence[Any], train: Split, dev: Split) -> Linear:
    """Fits the candidate with the best average precision on `dev`; its margins are log-odds."""
    labels = train.targets.shape[1]
    most = MOST_WEIGHTS // labels
    trial = _trial_labels(train.targets.sum(axis=0))
    fits = [
        fit_each(estimator, train.features, train.targets[:, trial], most)
        for estimator in _progress(candidates, "Choosing a penalty")
    ]
    gold = dev.targets[:, trial].toarray().ravel()
    scores = [
        average_precision_score(gold, fit.margins(dev.features).ravel()) if gold.any() else 0
        for fit in fits
    ]
    best = int(np.argmax(scores))
    _log.info("Best on the validation notes: %s", " ".join(repr(candidates[best]).split()))
    fit = fits[best]
    if len(trial) < labels:
        fit = fit_each(candidates[best], *train, most)
    return _calibrated(fit, dev)


def fit_each(estimator: Any, features: Any, targets: sparse.csc_array, most: int) -> Linear:
    """One fit for each column of `targets`, keeping at most `most` weights of each."""
    labels = targets.shape[1]
    blocks = [targets[:, at : at + _LABELS_A_TASK] for at in range(0, labels, _LABELS_A_TASK)]
    # Processes, since liblinear's threads would share one random generator.
    jobs = 1
    if features.size * labels >= _PROCESSES_FROM:
        jobs = min(cpu_count(), len(blocks), _ENTRIES_AT_ONCE // min(features.size, MOST_ENTRIES))
    with scratch_folder() as shared:  # The processes map one copy of the features from here.
        parallel = Parallel(jobs, return_as="generator", temp_folder=str(shared))
        tasks = parallel(delayed(_fit_block)(estimator, features, block, most) for block in blocks)
        weights, bias = zip(*_progress(tasks, "Fitting", total=len(blocks), delay=2), strict=True)
    return Linear(sparse.vstack(weights, format="csr"), np.concatenate(bias))


def _fit_block(estimator: Any, features: Any, targets: sparse.csc_array, most: int) -> Linear:
    weights = np.zeros((targets.shape[1], features.shape[1]), np.float32)
    bias = np.zeros(len(weights), np.float32)
    with (
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        threadpool_limits(1),
    ):
        for label, gold in enumerate(targets.T.toarray()):
            if gold.all() or not gold.any():
                bias[label] = _CERTAIN if gold.any() else -_CERTAIN
                continue
            if sparse.issparse(features) and features.nnz > MOST_ENTRIES:
                _fit_on_a_sample(estimator, features, gold.astype(bool))
            else:
                estimator.fit(features, gold)
            weights[label], bias[label] = estimator.coef_[0], estimator.intercept_[0]
            if np.count_nonzero(weights[label]) > most:
                weights[label, np.argpartition(-abs(weights[label]), most)[most:]] = 0
    return Linear(sparse.csr_array(weights), bias)


def _fit_on_a_sample(estimator: Any, features: sparse.csr_array, gold: np.ndarray) -> None:
    """Fits to a label's own notes, the other notes most like them, and a sample of the rest.

    A first fit on a random sample finds the notes that are most alike. Each sampled note weighs as
    much as those that it stands for, so that the loss is about that of all the notes.
    """
    room = max(4, len(gold) * MOST_ENTRIES // features.nnz)
    order = np.random.default_rng(0).permutation(len(gold))
    own, others = order[gold[order]], order[~gold[order]]
    kept = min(len(own), room // 2)
    count = min(max(_OTHERS_FOR_EACH * len(own), _FEWEST_OTHERS), (room - kept) // 2)

    def fit(*groups: tuple[np.ndarray, int]) -> None:
        taken = [(rows[:most], len(rows)) for rows, most in groups if len(rows)]
        rows = np.concatenate([part for part, _ in taken])
        weights = np.concatenate([np.full(len(part), whole / len(part)) for part, whole in taken])
        estimator.fit(features[rows], gold[rows], sample_weight=weights)

    fit((own, kept), (others, count))
    scores = (features @ estimator.coef_[0].astype(features.dtype))[others]
    alike = np.isin(np.arange(len(others)), np.argsort(-scores, kind="stable")[:count])
    fit((own, kept), (others[alike], count), (others[~alike], count))


def _trial_labels(counts: np.ndarray) -> np.ndarray:
    """All labels, or a sample in which each has a chance in proportion to its count."""
    if len(counts) <= _TRIAL_LABELS:
        return np.arange(len(counts))
    marks = (np.arange(_TRIAL_LABELS) + 0.5) / _TRIAL_LABELS * counts.sum()
    return np.unique(np.searchsorted(np.cumsum(counts), marks))


def _calibrated(fit: Linear, dev: Split) -> Linear:
    """Platt's scaling, shared by all labels so that their order stays, folded into the weights."""
    rows = max(1, _CALIBRATION_SCORES // len(fit.bias))
    gold = dev.targets[:rows].toarray().ravel()
    if gold.all() or not gold.any():
        return fit
    platt = LogisticRegression(C=10, tol=1e-7).fit(
        fit.margins(dev.features[:rows]).reshape(-1, 1), gold
    )
    slope, shift = float(platt.coef_[0, 0]), float(platt.intercept_[0])
    return Linear(fit.weights * slope, fit.bias * slope + shift) if slope > 0 else fit


def _progress(items: Any, title: str, **options: Any) -> Any:
    return tqdm(items, title, disable=None, leave=False, **options)
