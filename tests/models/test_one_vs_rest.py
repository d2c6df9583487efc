import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from icdcode.models import one_vs_rest
from icdcode.models.one_vs_rest import Split, fit_best, fit_each

RANDOM = np.random.default_rng(0)
FEATURES = RANDOM.normal(size=(400, 6))
GOLD = FEATURES[:, :3] + 0.5 * RANDOM.normal(size=(400, 3)) > 0.8
TRAIN, DEV = (Split(FEATURES[i::2], sparse.csc_array(GOLD[i::2])) for i in range(2))


def test_margins_equal_scikit_learns_one_vs_rest():
    expected = OneVsRestClassifier(LinearSVC()).fit(TRAIN.features, GOLD[::2])
    found = fit_each(LinearSVC(), *TRAIN, most=6).margins(FEATURES)
    np.testing.assert_allclose(found, expected.decision_function(FEATURES), atol=1e-5)


def test_a_label_past_its_share_keeps_its_largest_weights():
    assert fit_each(LinearSVC(), *TRAIN, most=1).weights.indices.tolist() == [0, 1, 2]


def test_a_label_that_no_training_note_has_or_that_all_have_is_a_constant():
    targets = sparse.csc_array(np.tile([False, True], (400, 1)))
    probabilities = expit(fit_each(LinearSVC(), FEATURES, targets, 6).margins(FEATURES))
    np.testing.assert_allclose(probabilities, targets.toarray(), atol=1e-3)


def test_the_better_penalty_is_fitted_to_every_label_and_calibrated(monkeypatch):
    monkeypatch.setattr(one_vs_rest, "_TRIAL_LABELS", 2)
    fit = fit_best([LinearSVC(penalty="l1", C=1e-6), LinearSVC()], TRAIN, DEV)
    probabilities = expit(fit.margins(DEV.features))
    assert np.mean((probabilities > 0.5) == GOLD[1::2]) > 0.85
    np.testing.assert_allclose(probabilities.mean(), GOLD[1::2].mean(), atol=1e-3)


def test_a_large_corpus_is_fitted_on_samples_and_ranks_as_the_whole_would(monkeypatch):
    random = np.random.default_rng(0)
    features = sparse.random_array((3000, 200), density=0.1, rng=random, format="csr")
    gold = sparse.csc_array((features[:, :2] @ np.ones(2) > 0.9)[:, None])
    estimator, sizes = LinearSVC(penalty="l1", dual=False, random_state=0), []
    whole = one_vs_rest.fit_each(estimator, features, gold, 200)

    def spy(features, *arguments, **keywords):
        sizes.append(features.shape[0])
        return LinearSVC.fit(estimator, features, *arguments, **keywords)

    monkeypatch.setattr(one_vs_rest, "MOST_ENTRIES", features.nnz // 5)
    monkeypatch.setattr(estimator, "fit", spy)
    sampled = one_vs_rest.fit_each(estimator, features, gold, 200)
    assert max(sizes) <= 600
    assigned = [fit.margins(features) > 0 for fit in (whole, sampled)]
    assert assigned[0].sum() > 50
    assert (assigned[0] != assigned[1]).sum() <= 0.1 * assigned[0].sum()
