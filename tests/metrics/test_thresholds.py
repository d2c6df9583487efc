import numpy as np
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import f1_score, precision_recall_curve, precision_score

from icdcode.metrics.scored import Scored
from icdcode.metrics.thresholds import choose_threshold, precision_curve, threshold_for
from icdcode.storage.errors import InputError


def scored_from(scores, gold):
    count = len(scores)
    return Scored(scores, sparse.csr_array((count, 0)), sparse.csr_array(gold), np.arange(count))


def calibrated(seed, examples):
    random = np.random.default_rng(seed)
    scores = expit(random.normal(-4, 2.5, (examples, 20))).astype(np.float32)
    return scores, random.random(scores.shape) < scores


def raw_peak(scores, gold):
    precision, recall, thresholds = precision_recall_curve(gold.ravel(), scores.ravel())
    f1 = 2 * precision * recall / (precision + recall + 1e-12)
    return thresholds[f1.argmax()], f1.max()


@pytest.mark.parametrize("scale", [1, 1e-3], ids=["calibrated", "timid"])
def test_the_threshold_comes_close_to_the_best_f1_and_sits_on_no_score(scale):
    scores, gold = calibrated(0, 1000)
    scores *= scale
    threshold = choose_threshold(scored_from(scores, gold))
    assert f1_score(gold, scores >= threshold, average="micro") > raw_peak(scores, gold)[1] - 0.01
    assert threshold not in scores


def test_on_few_notes_the_threshold_varies_less_than_the_raw_peak():
    samples = [calibrated(seed, 40) for seed in range(60)]
    chosen = [choose_threshold(scored_from(*sample)) for sample in samples]
    assert np.std(chosen) < np.std([raw_peak(*sample)[0] for sample in samples])


def test_separable_scores_are_cut_in_the_middle_of_the_gap():
    scores = np.array([[0.9, 0.1], [0.01, 0.99]])
    assert choose_threshold(scored_from(scores, scores > 0.5)) == pytest.approx(0.5)


@pytest.mark.parametrize("score", [0, 0.3, 1])
@pytest.mark.parametrize("gold", [False, True])
@pytest.mark.parametrize("target", [None, 0.9])
def test_the_threshold_is_always_a_probability_above_zero(score, gold, target):
    scored = scored_from(np.full((4, 3), score), np.full((4, 3), gold))
    assert 0 < choose_threshold(scored, target) <= 1


def test_a_target_precision_is_met_and_not_by_far():
    scores, gold = calibrated(0, 1000)
    threshold = choose_threshold(scored_from(scores, gold), 0.8)
    assert 0.8 <= precision_score(gold, scores >= threshold, average="micro") < 0.82


def test_a_target_out_of_reach_warns_in_training_and_is_refused_in_use(monkeypatch):
    warnings = []
    monkeypatch.setattr("logging.Logger.warning", lambda _, text, *v: warnings.append(text % v))
    scores, gold = calibrated(0, 200)
    scored = scored_from(1 - scores, gold)
    curve = precision_curve(scored)
    most_precise = curve["threshold"][np.argmax(curve["precision"])]
    assert choose_threshold(scored, 0.9) == most_precise
    assert "No threshold reaches --target_precision=0.9" in warnings[0]
    with pytest.raises(InputError, match="the most that one reaches is 0.0"):
        threshold_for(curve, 0.9)
