import json

import numpy as np
import pytest
from scipy.special import expit

import icdcode
from icdcode.config.models import MODELS
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.source import Source, Task
from icdcode.models import one_vs_rest
from icdcode.models.bag_of_words import BagOfWords
from icdcode.records.build import prepare
from icdcode.training.data import RunData


@pytest.mark.parametrize("model", [name for name in MODELS if name != "evidence_cnn"])
def test_it_learns_more_than_its_biases(trained_run, model):
    """Biases alone give every note the same scores, and so each label an AUROC of one half."""
    metrics = json.loads((trained_run(model) / "metrics.json").read_text())
    assert metrics["test"]["macro_auroc"] > 0.65


@pytest.mark.parametrize("model", ["logistic", "sparse_linear"])
def test_the_network_gives_the_probabilities_of_scikit_learns_fit(
    model, demo_notes, shared_folder, tiny_settings, monkeypatch
):
    fitted = []

    def spy(candidates, train, dev):
        fit = fit_best(candidates[:1], train, dev)
        fitted.append(expit(fit.margins(dev.features)))
        return fit

    fit_best = one_vs_rest.fit_best
    monkeypatch.setattr(one_vs_rest, "fit_best", spy)
    source, rule = Source(notes=str(demo_notes)), MODELS[model].rule
    dataset = prepare(source, Task(), rule, shared_folder / "demo_data")
    settings = Hyperparameters(model, **tiny_settings(model)).resolved()
    data = RunData(dataset, dataset.partition(), settings)
    found = data.score(data.architecture.build(data).network, data.partition.dev)
    np.testing.assert_allclose(found.probabilities, fitted[0], atol=1e-4)


def test_sparse_linear_points_at_the_name_of_the_disease(trained_run):
    text = "Lives alone. Past history of hypothyroidism. Walks with a cane."
    codes = icdcode.load(trained_run("sparse_linear")).predict(text)[0]["codes"]
    (code,) = (code for code in codes if code["code"] == "244.9")
    assert "hypothyroidism" in code["evidence"][0]["text"]


def test_a_cut_to_max_tokens_hides_later_words_from_the_linear_models(demo_notes, shared_folder):
    dataset = prepare(
        Source(notes=str(demo_notes)), Task(), "clinical", shared_folder / "demo_data"
    )
    settings = Hyperparameters("sparse_linear", max_tokens=3).resolved()
    bag = BagOfWords(RunData(dataset, dataset.partition(), settings), most_pairs=100)
    sizes = np.diff(bag.train.features.indptr)  # A terse note may open with rare words.
    assert np.median(sizes) == sizes.max() == 5  # Three words and two pairs.
