"""Installs the example of docs/baselines.md, as far as Python's entry points can tell."""

import re
from pathlib import Path

import keras
import numpy as np
import pytest

import icdcode
from icdcode import InputError
from icdcode.corpus.demo import generate
from icdcode.training.checkpoint import Checkpoint

PAGE = (Path(__file__).parents[2] / "docs/baselines.md").read_text(encoding="utf-8")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    site = tmp_path / "site"
    (site / "my_models").mkdir(parents=True)
    for name, code in re.findall(r"```python\n# (my_models/\S+)\n(.*?)```", PAGE, re.S):
        (site / name).write_text(code)
    (site / "my_models-1.dist-info").mkdir()
    (site / "my_models-1.dist-info/METADATA").write_text("Name: my_models\nVersion: 1\n")
    entry = re.search(r'entry-points."(.*)"]\n(.*)', PAGE)
    text = f"[{entry[1]}]\n{entry[2]}\n".replace('"', "")
    (site / "my_models-1.dist-info/entry_points.txt").write_text(text)
    monkeypatch.syspath_prepend(site)
    return site


def test_another_packages_model_trains_resumes_with_its_state_and_predicts(
    installed, tmp_path, monkeypatch
):
    flags = {"notes": list(generate(30)), "model": "small_cnn", "top": 5, "epochs": 2}
    flags |= {"embedding_dim": 4, "num_filters": 4, "data_dir": tmp_path / "data"}
    icdcode.fit(run_dir=tmp_path / "whole", **flags)

    def save_then_stop(self, path):
        save(self, path)
        raise KeyboardInterrupt

    save = Checkpoint.save
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Checkpoint, "save", save_then_stop)
        icdcode.fit(run_dir=tmp_path / "resumed", **flags)
    assert icdcode.fit(run_dir=tmp_path / "resumed", **flags)["resumed_from_epoch"] == 1

    whole, resumed = (
        keras.saving.load_model(tmp_path / x / "model.keras") for x in ("whole", "resumed")
    )
    assert whole.non_trainable_weights[0].numpy().any()  # Batch normalisation's mean has moved.
    for ours, theirs in zip(whole.weights, resumed.weights, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    (prediction,) = icdcode.load(tmp_path / "resumed").predict("Known hypertension.")
    assert prediction["codes"][0]["evidence"]


def test_a_model_that_is_not_installed_is_named():
    with pytest.raises(InputError, match="received 'small_cnn'.*install"):
        icdcode.fit(notes="demo", run_dir="unused", model="small_cnn")
