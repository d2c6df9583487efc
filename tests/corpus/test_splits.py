import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from icdcode.corpus.splits import carve, folds
from icdcode.storage.errors import InputError


def rare_labels():
    """400 patients with a common label, and 10 rare labels of 20 patients each."""
    targets = np.zeros((400, 11), bool)
    targets[:, 0] = True
    targets[np.arange(200), 1 + np.arange(200) % 10] = True
    return sparse.csr_matrix(targets)


def test_a_split_gets_its_share_of_every_rare_label():
    targets = rare_labels()
    assert targets[carve(targets, np.arange(400), 0.1, 3)].sum(axis=0).tolist() == [[40] + [2] * 10]


def test_every_fold_gets_its_share_of_every_rare_label():
    targets = rare_labels()
    for fold in folds(targets, np.arange(400), 10, 0):
        assert targets[fold.test].sum(axis=0).tolist() == [[40] + [2] * 10]


def test_patients_with_many_admissions_are_held_out_as_often_as_others():
    patients = np.repeat(np.arange(200), [1] * 100 + [5] * 100)
    held_out = carve(sparse.csr_matrix((600, 1), dtype=bool), patients, 0.1, 0)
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
