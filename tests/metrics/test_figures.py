import json

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as sk

from icdcode.codes.label import Label
from icdcode.metrics.figures import epoch_figures, measure, per_code
from icdcode.metrics.scored import Scored
from icdcode.storage.errors import InputError


def scored_from(probabilities, gold, untrained=None, patients=None):
    count = len(probabilities)
    return Scored(
        np.array(probabilities),
        sparse.csr_matrix((count, 0) if untrained is None else np.array(untrained)),
        sparse.csr_matrix(np.array(gold)),
        np.arange(count) if patients is None else np.array(patients),
    )


def noisy(decimals=6, examples=80, labels=20):
    random = np.random.default_rng(0)
    gold = random.random((examples, labels)) < 0.15
    gold[:, -1] = False
    scores = 1 / (1 + np.exp(2 - 3 * gold - 1.5 * random.normal(size=gold.shape)))
    return scores.round(decimals).astype(np.float32), gold


@pytest.mark.parametrize("decimals", [1, 6], ids=["ties", "no ties"])
def test_figures_equal_scikit_learns(decimals):
    scores, gold = noisy(decimals)
    found = measure(scored_from(scores, gold), 0.45)
    assigned, coded = scores >= 0.45, gold.any(axis=1)
    expected = {
        "micro_f1": sk.f1_score(gold, assigned, average="micro"),
        "macro_f1": sk.f1_score(gold[:, :-1], assigned[:, :-1], average="macro"),
        "precision": sk.precision_score(gold, assigned, average="micro"),
        "recall": sk.recall_score(gold, assigned, average="micro"),
        "micro_auroc": sk.roc_auc_score(gold, scores, average="micro"),
        "macro_auroc": sk.roc_auc_score(gold[:, :-1], scores[:, :-1]),
        "average_precision": sk.average_precision_score(gold, scores, average="micro"),
        "map": sk.average_precision_score(gold[coded], scores[coded], average="samples"),
        "labels_left_out_of_macro": 1,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_sorting_in_blocks_changes_nothing(monkeypatch):
    scored = scored_from(*noisy(2))
    whole = measure(scored, 0.4)
    monkeypatch.setattr("icdcode.metrics.ranking._BLOCK", 250)
    assert measure(scored, 0.4) == whole


@pytest.mark.parametrize("k", [5, 8, 15])
def test_precision_at_k_is_the_share_of_gold_among_the_best_k(k):
    scores, gold = noisy()
    best = np.take_along_axis(gold, np.argsort(-scores, axis=1)[:, :k], axis=1)
    found = measure(scored_from(scores, gold), 0.5, intervals=False)
    assert found[f"precision_at_{k}"] == pytest.approx(best.mean())


def test_camls_macro_f1_is_the_f1_of_means_over_every_label_at_one_half():
    scores, gold = noisy()
    precision, recall, *_ = sk.precision_recall_fscore_support(
        gold, scores >= 0.5, average="macro", zero_division=0
    )
    found = measure(scored_from(scores, gold), 0.2)
    assert found["caml_macro_f1"] == pytest.approx(2 * precision * recall / (precision + recall))


def test_a_gold_code_that_the_model_cannot_emit_is_a_miss_among_all_codes():
    # Columns: two trained, two untrained (the second without a score), one that the model lacks.
    found = measure(scored_from([[0.9, 0.7]], [[1, 0, 1, 1, 1]], untrained=[[0.6, 0]]), 0.5)
    assert (found["precision"], found["recall"], found["map"]) == (0.5, 1, 1)
    everything = found["all_codes"]
    assert (everything["precision"], everything["recall"]) == pytest.approx((2 / 3, 2 / 4))
    assert everything["map"] == pytest.approx((1 / 1 + 2 / 3) / 4)
    assert everything["macro_f1"] == 0.5
    assert everything["gold_codes_out_of_reach"] == 1


def test_calibration_error_ignores_probabilities_under_a_tenth():
    found = measure(scored_from([[0.95, 0.95, 0.25, 0.01]], [[1, 0, 0, 1]]), 0.5)
    assert found["calibration_error"] == pytest.approx((2 * 0.45 + 0.25) / 3)


def test_notes_without_any_gold_code_give_no_nan():
    scored = scored_from(np.zeros((3, 2)), np.zeros((3, 2)))
    found = measure(scored, 0.5)
    assert (found["micro_f1"], found["micro_auroc"], found["macro_auroc"]) == (0, None, None)
    json.dumps([found, epoch_figures(scored)], allow_nan=False)


def test_repeating_a_patients_notes_does_not_narrow_the_interval():
    scores, gold = noisy()
    once = measure(scored_from(scores, gold), 0.5)
    repeated = np.tile(scores, (4, 1)), np.tile(gold, (4, 1))
    same_people = measure(scored_from(*repeated, patients=np.tile(np.arange(80), 4)), 0.5)
    strangers = measure(scored_from(*repeated), 0.5)
    low, high = once["intervals"]["micro_f1"]
    assert low < once["micro_f1"] < high
    assert same_people["intervals"]["micro_f1"] == pytest.approx([low, high])
    assert np.ptp(strangers["intervals"]["micro_f1"]) == pytest.approx((high - low) / 2, rel=0.2)


def test_the_interval_holds_macro_f1_even_when_most_labels_are_rare():
    gold = np.hstack([noisy()[1], np.eye(80, dtype=bool)])
    found = measure(scored_from(gold[:, :20], gold), 0.5)["all_codes"]
    low, high = found["intervals"]["macro_f1"]
    assert low < found["macro_f1"] < high


def test_an_epochs_figures_equal_scikit_learns():
    scores, gold = noisy()
    found = epoch_figures(scored_from(scores, gold))
    assert found["loss"] == pytest.approx(sk.log_loss(gold.ravel(), scores.ravel()), rel=1e-5)
    assigned = scores >= found["threshold"]
    assert found["micro_f1"] == pytest.approx(sk.f1_score(gold, assigned, average="micro"))


def test_the_table_per_code_equals_scikit_learns():
    scores, gold = noisy()
    labels = [Label("other", str(number)) for number in range(20)]
    *rows, absent = per_code(scored_from(scores, gold), 0.5, labels, [""] * 20)
    expected = sk.precision_recall_fscore_support(gold[:, :-1], scores[:, :-1] >= 0.5)
    for name, values in zip(["precision", "recall", "f1", "gold"], expected, strict=True):
        assert [row[name] for row in rows] == pytest.approx(values)
    assert (absent["f1"], absent["auroc"]) == (None, None)


def test_saved_scores_give_the_same_figures_and_damage_is_named(tmp_path):
    scored = scored_from([[0.9], [0.2]], [[1, 1, 0], [0, 0, 1]], untrained=[[0.6], [0]])
    path = tmp_path / "scores.npz"
    scored.save(path)
    assert measure(Scored.load(path), 0.5) == measure(scored, 0.5)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match="scores.npz is damaged"):
        Scored.load(path)


def test_figures_by_note_equal_scikit_learns():
    scores, gold = noisy(labels=6)
    found = measure(scored_from(scores, gold), 0.7, intervals=False)
    assigned = scores >= 0.7
    assert not (gold | assigned).any(axis=1).all()  # Some notes rightly get nothing.
    by_note = sk.f1_score(gold, assigned, average="samples", zero_division=1)
    assert found["note_f1"] == pytest.approx(by_note)
    assert found["exact_match"] == pytest.approx(sk.accuracy_score(gold, assigned))
    at_half = sk.f1_score(gold, scores >= 0.5, average="micro")
    assert found["micro_f1_at_half"] == pytest.approx(at_half)


def test_recall_at_k_and_r_precision_have_their_worked_values():
    falling = np.linspace(0.9, 0.1, 12)
    gold = np.zeros((3, 12))
    gold[0, [0, 2, 6, 11]] = gold[1, 1] = 1  # The third note has no code, and is left out.
    found = measure(scored_from([falling] * 3, gold), 0.5)
    assert found["recall_at_5"] == pytest.approx((2 / 4 + 1) / 2)
    assert found["recall_at_10"] == pytest.approx((3 / 4 + 1) / 2)
    assert found["r_precision"] == pytest.approx((2 / 4 + 0) / 2)


def test_camls_macro_f1_counts_test_only_labels_unless_the_labels_are_fixed():
    # Two trained labels, both right. The third is in the test notes only, and the fourth in none.
    scored = scored_from([[0.9, 0.1], [0.1, 0.9]], [[1, 0, 1, 0], [0, 1, 0, 0]])
    assert measure(scored, 0.5)["caml_macro_f1"] == pytest.approx(2 / 3)
    assert measure(scored, 0.5, closed=True)["caml_macro_f1"] == 1


def test_edins_figures_drop_labels_that_no_note_has_and_notes_with_no_label():
    scores = [[0.8, 0.6, 0.9, 0.1], [0.2, 0.7, 0.9, 0.3], [0.9, 0.9, 0.9, 0.9]]
    found = measure(scored_from(scores, [[1, 0, 0, 1], [0, 1, 0, 0], [0, 0, 0, 0]]), 0.5)
    # Left are two notes and labels 0, 1 and 3: two hits, one wrong code and one miss.
    expected = {
        "micro_f1": 4 / 6,
        "macro_f1": (1 + 2 / 3 + 0) / 3,
        "exact_match": 1 / 2,
        "r_precision": (1 / 2 + 1) / 2,
        "map": ((1 + 2 / 3) / 2 + 1) / 2,
        "precision_at_5": (2 / 5 + 1 / 5) / 2,
    }
    assert {name: found["edin"][name] for name in expected} == pytest.approx(expected)
    assert found["micro_f1"] == pytest.approx(4 / 12)


def test_assigned_codes_are_counted_after_the_checks_and_rankings_before(tmp_path):
    a, b = (Label("other", name) for name in "ab")
    before = scored_from([[0.9, 0.8], [0.2, 0.1]], [[1, 0, 0], [0, 0, 1]])
    # The checks withhold b, and add a code that is right and one that no note has.
    after = before.checked(sparse.csr_array(np.int8([[0, -1, 0, 0], [0, 0, 1, 1]])))
    found, raw = measure(after, 0.5), measure(before, 0.5)
    assert (found["precision"], raw["precision"]) == (1, 0.5)
    assert (found["all_codes"]["precision"], found["all_codes"]["recall"]) == (2 / 3, 1)
    assert [row["assigned"] for row in per_code(after, 0.5, [a, b], ["", ""])] == [1, 0]
    for name in ("map", "micro_f1_at_half", "caml_macro_f1"):
        assert found[name] == raw[name]
    after.save(tmp_path / "scores.npz")
    assert measure(Scored.load(tmp_path / "scores.npz"), 0.5) == found


def test_a_model_with_no_trained_label_is_measured_over_all_codes():
    scores, gold = noisy()
    untrained = scored_from(scores[:, :0], gold, untrained=scores)
    found, trained = measure(untrained, 0.45), measure(scored_from(scores, gold), 0.45)
    for name in ("micro_f1", "note_f1", "map", "r_precision", "calibration_error"):
        assert found[name] == found["all_codes"][name] == pytest.approx(trained[name])
    assert (found["labels"], found["micro_auroc"]) == (0, None)
    assert (
        epoch_figures(untrained)["threshold"]
        == epoch_figures(scored_from(scores, gold))["threshold"]
    )
    json.dumps([found, epoch_figures(untrained)], allow_nan=False)
