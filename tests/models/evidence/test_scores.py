import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from icdcode.layers.pooling import LOWEST
from icdcode.models.evidence.branch_mix import BranchMix
from icdcode.models.evidence.calibration import _regress
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.context_gate import ContextGate
from icdcode.models.evidence.loss import loss
from icdcode.text.names import DENIED, PRESENT


def test_the_mix_weighs_both_branches_for_a_frequent_label_and_the_lexicon_for_a_rare_one():
    # The first label's hits have Σ exp s = 3, and the second has none.
    hits, windows = tf.constant([[[0.0, LOWEST], [3, 0]]]), tf.constant([[2.0]])
    mix = BranchMix()
    mix(hits, windows)
    mix.floor.assign([0, -5])
    mix.frequent.assign([0.5, 0.25, 1])
    mix.rare.assign([2, 3])
    mix.shift.assign([0, 1])
    expected = [0.5 * np.log(1 + 3) + 0.25 * 2 + 1, 2 * -5 + 3 + 1]
    assert mix(hits, windows).numpy()[0] == pytest.approx(expected)


def test_calibration_finds_the_slope_and_intercept_of_the_outcomes():
    random = np.random.default_rng(0)
    logits = random.normal(0, 3, 20_000)
    outcomes = random.random(len(logits)) < expit(0.5 * logits - 1)
    found = _regress(expit(logits)[:, None], outcomes, (1.0, 0.0), pull=1)
    assert found == pytest.approx([0.5, -1], abs=0.05)


def two_hits(evidence, caution=0.0):
    """Both are on label 0, which is right. They score 0 and log 3, and start at 0."""
    score = tf.constant([0, np.log(3)], tf.float32)
    outputs = {"hits": tf.zeros((1, 2, 2)), "hit_score": score, "hit_alone": score}
    outputs |= {"hit_owner": tf.zeros(2, tf.int32), "hit_label": tf.zeros(2, tf.int32)}
    outputs |= {"hit_first": [4, 9], "hit_last": [5, 9], "hit_start": tf.zeros(2)}
    batch = {"targets": tf.ones((1, 1)), "evidence": np.array(evidence, int).reshape(-1, 5)}
    return float(loss(Constants(), caution, outputs, batch, None)[0])


def test_a_labels_loss_is_that_of_its_pooled_hits():
    assert two_hits([]) == pytest.approx(1.5 * np.log(5 / 4), rel=1e-5)  # Its odds are 1 + 3.


def test_the_span_loss_is_minus_the_log_of_the_attention_on_the_marked_hit():
    extra = two_hits([[0, 0, 4, 5, 0]]) - two_hits([])
    assert extra == pytest.approx(0.3 * -np.log(1 / 4), abs=1e-3)


def test_caution_charges_for_leaving_the_starting_probability():
    expected = -2 / 3 * np.log(4 / 5) - 1 / 3 * np.log(1 / 5)
    assert two_hits([], caution=1.0) - two_hits([]) == pytest.approx(expected, rel=1e-5)


def test_a_shut_gate_silences_the_words_of_its_status():
    gate, features = ContextGate(), tf.ones((1, 2, 3))
    status, section = tf.constant([[PRESENT, DENIED]]), tf.zeros((1, 2), tf.int32)
    gate(features, status, section)
    gate.by_status.assign(np.arange(6) != DENIED)
    assert gate(features, status, section).numpy().tolist() == [[[1, 1, 1], [0, 0, 0]]]
