import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from icdcode.corpus.splits import folds, stable_split, stratified_share
from icdcode.storage.errors import InputError


def rare_labels():
    """400 patients with a common label, and 10 rare labels of 20 patients each."""
    targets = np.zeros((400, 11), bool)
    targets[:, 0] = True
    targets[np.arange(200), 1 + np.arange(200) % 10] = True
    return sparse.csr_matrix(targets)


def test_a_split_gets_its_share_of_every_rare_label():
    targets = rare_labels()
    assert targets[stratified_share(targets, np.arange(400), 0.1, 3)].sum(axis=0).tolist() == [
        [40] + [2] * 10
    ]


def test_every_fold_gets_its_share_of_every_rare_label():
    targets = rare_labels()
    for fold in folds(targets, np.arange(400), 10, 0):
        assert targets[fold.test].sum(axis=0).tolist() == [[40] + [2] * 10]


def test_patients_with_many_admissions_are_held_out_as_often_as_others():
    patients = np.repeat(np.arange(200), [1] * 100 + [5] * 100)
    held_out = stratified_share(sparse.csr_matrix((600, 1), dtype=bool), patients, 0.1, 0)
    assert (held_out[:100].sum(), held_out[100:].sum()) == (10, 50)


@given(
    st.lists(st.integers(0, 12), min_size=4).filter(lambda p: len(set(p)) > 3), st.integers(2, 4)
)
def test_folds_test_each_example_once_and_part_no_patient(patients, count):
    patients = np.array(patients)
    targets = sparse.csr_matrix(np.random.default_rng(0).random((len(patients), 3)) < 0.4)
    partitions = folds(targets, patients, count, 0)
    assert sorted(np.concatenate([fold.test for fold in partitions])) == [*range(len(patients))]
    for fold in partitions:
        assert all(map(len, fold))
        assert sum(len(set(patients[part])) for part in fold) == len(set(patients))


def test_more_folds_than_patients_are_refused():
    with pytest.raises(InputError, match="--folds=5 needs at least 5 patients"):
        folds(rare_labels(), np.arange(400) % 4, 5, 0)


def sizes(patients, dev=0.1, test=0.1, seed=0):
    return np.bincount(stable_split(list(map(str, patients)), dev, test, seed), minlength=3)


def test_a_large_stable_split_is_near_its_shares_and_is_the_same_in_every_release():
    assert sizes(range(10_000), dev=0.2).tolist() == [7034, 2016, 950]


@given(st.integers(3, 80), st.integers(0, 99))
def test_a_small_stable_split_is_never_empty_nor_far_from_its_share(count, seed):
    train, *held_out = sizes(range(count), seed=seed)
    assert train >= count // 2
    assert all(max(1, count // 20) <= size <= -(-count // 5) for size in held_out)


@given(st.lists(st.integers(0, 6)).filter(lambda p: len(set(p)) > 2), st.integers(0, 99))
def test_large_shares_and_uneven_patients_still_fill_every_split(patients, seed):
    assert sizes(patients, dev=0.4, test=0.5, seed=seed).all()
    assert sizes(patients, test=0, seed=seed)[2] == 0


@pytest.mark.parametrize("seed", range(12))
def test_a_patient_with_most_of_the_notes_stays_in_training(seed):
    train, dev, test = sizes([0] * 90 + [*range(1, 11)], seed=seed)
    assert train >= 96 and dev and test
