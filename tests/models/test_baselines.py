import json

import numpy as np
import pytest
from scipy.special import expit

import icdcode
from icdcode.corpus.demo import generate
from icdcode.corpus.source import Source, Task
from icdcode.models import MODELS
from icdcode.prepared.build import prepare
from icdcode.settings import Hyperparameters
from icdcode.training import one_vs_rest
from icdcode.training.material import Material

NOTES = list(generate(12, seed=1))
TEXTS = [note["text"] for note in NOTES]


@pytest.fixture(scope="module", params=["logistic", "sparse_linear", "kim_cnn", "ha_gru"])
def run_dir(request, trained_run):
    return trained_run(request.param)


@pytest.fixture(scope="module")
def coder(run_dir):
    return icdcode.load(run_dir)


def probabilities(prediction):
    return {code["code"]: code["probability"] for code in prediction["codes"]}


def test_it_learns(run_dir):
    metrics = json.loads((run_dir / "metrics.json").read_text())
    if losses := [epoch["loss"] for epoch in metrics["history"]]:
        assert min(losses) < 0.95 * losses[0]
    else:
        assert metrics["test"]["macro_auroc"] > 0.65


def test_a_note_scores_the_same_alone_and_in_a_batch(coder):
    texts = [TEXTS[0], "", "Gout", "zzz qqq"]
    together = coder.predict([*TEXTS[1:3], *texts], top_k=100)[2:]
    for text, expected in zip(texts, together, strict=True):
        alone = coder.predict(text, top_k=100)[0]
        assert probabilities(alone) == pytest.approx(probabilities(expected), abs=1e-5)
        assert bool(alone["codes"]) == bool(text)


def test_every_assigned_code_shows_words_of_its_note(coder):
    for text, prediction in zip(TEXTS, coder.predict(TEXTS, top_k=0), strict=True):
        for code in prediction["codes"]:
            span = code["evidence"][0]
            assert text[span["start"] : span["end"]] == span["text"]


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
    material = Material(dataset, dataset.partition(), settings)
    found = material.score(material.design.build(material), material.partition.dev)
    np.testing.assert_allclose(found.probabilities, fitted[0], atol=1e-4)


def test_sparse_linear_points_at_the_name_of_the_disease(trained_run):
    text = "Lives alone. Past history of hypothyroidism. Walks with a cane."
    codes = icdcode.load(trained_run("sparse_linear")).predict(text)[0]["codes"]
    (code,) = (code for code in codes if code["code"] == "244.9")
    assert "hypothyroidism" in code["evidence"][0]["text"]
