"""Sets a `BranchMix` on held-out notes."""

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit, logit

from icdcode.metrics.scored import Scored
from icdcode.models.contract import Built, TrainingData
from icdcode.models.evidence.branch_mix import UNCHANGED, BranchMix
from icdcode.models.evidence.constants import Constants

LEXICON_ALONE, CONVOLUTION_ALONE = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)

_IN_PLAY = 1e-3  # Lower probabilities are very many, and decide nothing.


def first_mix(constants: Constants, notes: int) -> tuple[float, float, float]:
    share = constants.first_mix * min(1, notes / constants.first_mix_from_notes)
    return 1 - share, share, 0.0


def calibrate(built: Built, mix: BranchMix, data: TrainingData, constants: Constants) -> None:
    """Fits the mix by logistic regression on the validation notes."""
    count, pull = mix.count, constants.mix_pull
    first = first_mix(constants, len(data.partition.train))
    scores = []
    for alone in (CONVOLUTION_ALONE, LEXICON_ALONE):
        mix.frequent.assign(alone)
        scores.append(data.score(built.network, data.partition.dev, built.untrained))
    both = np.stack([scored.probabilities[:, :count] for scored in scores[::-1]], axis=-1)
    gold = scores[1].gold
    cells = np.nonzero(both.max(axis=-1) > _IN_PLAY)
    mix.frequent.assign(_regress(both[cells], gold[:, :count].toarray()[cells], first, pull))

    rare = scores[1].probabilities[:, count:]
    rare = sparse.hstack([sparse.csr_array(rare * (rare > _IN_PLAY)), scores[1].untrained], "csr")
    right = rare.multiply(gold[:, count : scores[1].emitted])
    wrong = rare - right
    outcomes = np.repeat([True, False], [right.nnz, wrong.nnz])
    mix.rare.assign(_regress(np.append(right.data, wrong.data)[:, None], outcomes, UNCHANGED, pull))


def held_out(
    built: Built, mix: BranchMix, data: TrainingData, dev: Scored, constants: Constants
) -> Scored:
    """Scores to set the threshold by. Few validation notes are joined by training notes.

    Those are scored by the lexicon alone, whose view of them has not seen their labels.
    """
    train, room = data.partition.train, constants.threshold_notes - dev.examples
    alpha, beta, _ = mixed = mix.frequent.numpy()
    if room <= 0 or beta > alpha:  # The lexicon's scores are too unlike such a mix's.
        return dev
    mix.frequent.assign(np.insert(mix.rare.numpy(), 1, 0))
    more = np.sort(np.random.default_rng(0).permutation(train)[:room])
    scored = data.score(built.network, more, built.untrained)
    mix.frequent.assign(mixed)
    return data.scored(
        np.concatenate([dev.probabilities, scored.probabilities]),
        sparse.vstack([dev.untrained, scored.untrained], "csr"),
        np.concatenate([np.sort(data.partition.dev), more]),
        built.untrained,
    )


def _regress(
    probabilities: np.ndarray, outcomes: np.ndarray, start: tuple[float, ...], pull: float
) -> np.ndarray:
    """Slopes on the logits, none negative, and then an intercept."""
    logits = logit(probabilities.astype(np.float64).clip(1e-12, 1 - 1e-7))
    inputs = np.column_stack([logits, np.ones(len(logits))])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixed, moved = inputs @ weights, weights - start
        value = np.logaddexp(0, mixed).sum() - mixed @ outcomes + pull * moved @ moved / 2
        return value, (expit(mixed) - outcomes) @ inputs + pull * moved

    bounds = [(0.01, None)] * logits.shape[1] + [(None, None)]
    return optimize.minimize(loss, start, jac=True, bounds=bounds).x
