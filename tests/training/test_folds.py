import json

import numpy as np
import pytest

from icdcode.config.settings import Hyperparameters
from icdcode.corpus.source import Source, Task
from icdcode.records.build import prepare
from icdcode.storage.errors import InputError
from icdcode.training import folds
from icdcode.training.spread import HEADLINES

LOGISTIC = Hyperparameters(model="logistic", embedding="cbow", embedding_dim=8)


@pytest.fixture(scope="module")
def dataset(demo_notes, shared_folder):
    return prepare(Source(notes=str(demo_notes)), Task(), "thesis", shared_folder / "demo_data")


@pytest.fixture
def partitions(monkeypatch):
    """Replaces training: fold n scores n / 10 after n epochs, and fold 1 has no macro AUROC."""
    seen = []

    def train_run(dataset, partition, hyper, run_dir):
        seen.append(partition)
        n = int(run_dir.name[-2:])
        figures = dict.fromkeys(HEADLINES, n / 10) | {"intervals": {"micro_f1": [0, 1]}}
        figures["macro_auroc"] = None if n == 1 else n / 10
        return {
            "dev": figures,
            "test": figures,
            "seconds": {"training": n},
            "history": [{"loss": n}] * n,
            "resumed_from_epoch": 0,
        }

    monkeypatch.setattr(folds, "train_run", train_run)
    return seen


def test_each_example_is_tested_once_and_no_patient_is_on_two_sides(dataset, partitions, tmp_path):
    folds.cross_validate(dataset, LOGISTIC, tmp_path, 5)
    tested = np.concatenate([partition.test for partition in partitions])
    assert sorted(tested) == list(range(len(dataset.patients)))
    for partition in partitions:
        sides = [set(dataset.patients[side]) for side in partition]
        assert sum(map(len, sides)) == len(set(dataset.patients))


def test_mean_and_spread_are_over_the_folds_that_define_a_figure(dataset, partitions, tmp_path):
    metrics = folds.cross_validate(dataset, LOGISTIC, tmp_path, 3)
    assert metrics == json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["test"]["micro_f1"] == pytest.approx(0.2)
    assert metrics["spread"]["test"]["micro_f1"] == pytest.approx(0.1)
    assert metrics["test"]["macro_auroc"] == pytest.approx(0.25)
    assert "intervals" not in metrics["test"]
    assert [epoch["loss"] for epoch in metrics["history"]] == [2, 2.5, 3]
    assert "0.200 ± 0.100" in folds.describe_folds(metrics)


@pytest.mark.parametrize("same", [True, False])
def test_it_is_marked_as_tuned_only_on_the_notes_searched(dataset, partitions, tmp_path, same):
    digest = dataset.corpus_digest if same else "other notes"
    metrics = folds.cross_validate(dataset, LOGISTIC, tmp_path, 2, tuned_on=digest)
    assert metrics["tuned_on_these_notes"] is same
    assert (folds.TUNED in folds.describe_folds(metrics)) is same


def test_other_folds_are_refused_unless_told_to_start_again(dataset, partitions, tmp_path):
    first = folds.cross_validate(dataset, LOGISTIC, tmp_path, 2)
    assert folds.cross_validate(dataset, LOGISTIC, tmp_path, 2) == first
    assert len(partitions) == 2
    with pytest.raises(InputError, match="--folds"):
        folds.cross_validate(dataset, LOGISTIC, tmp_path, 3)
    assert len(folds.cross_validate(dataset, LOGISTIC, tmp_path, 3, overwrite=True)["folds"]) == 3


def test_a_single_run_is_never_overwritten(dataset, partitions, tmp_path):
    for name in (".icdcode", "metrics.json"):
        (tmp_path / name).write_text("a run's")
    with pytest.raises(InputError, match="another command"):
        folds.cross_validate(dataset, LOGISTIC, tmp_path, 2, overwrite=True)
    assert (tmp_path / "metrics.json").read_text() == "a run's"
