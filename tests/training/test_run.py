import gc
import json
import os
import shutil

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

import icdcode
from icdcode import InputError
from icdcode.corpus.demo import generate
from icdcode.storage import private
from icdcode.training import loop
from icdcode.training.checkpoint import Checkpoint


@pytest.fixture
def fit(tmp_path, demo_notes, tiny_settings, shared_folder):
    """With no changes, repeats `trained_run` in a folder of the test's own."""
    flags = {"notes": demo_notes, "model": "attention_cnn", "data_dir": shared_folder / "demo_data"}
    flags |= tiny_settings("attention_cnn") | {"run_dir": tmp_path / "run"}
    return lambda **changes: icdcode.fit(**flags | changes)


def weights(run_dir):
    return keras.saving.load_model(run_dir / "model.keras").get_weights()


def stop_after(monkeypatch, saves):
    save, count = Checkpoint.save, iter(range(saves - 1))

    def save_then_stop(self, path):
        save(self, path)
        if next(count, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_then_stop)


def test_stopped_within_an_epoch_it_resumes_to_the_same_model(
    fit, trained_run, tmp_path, monkeypatch
):
    expected = trained_run()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
        stop_after(patch, 40)
        fit()
    with pytest.raises(InputError, match="has not finished"):
        icdcode.load(tmp_path / "run")
    with pytest.raises(InputError, match="unfinished run .* different --dropout"):
        fit(dropout=0.1)
    shutil.copytree(tmp_path / "run", tmp_path / "cut")
    os.truncate(tmp_path / "cut/progress/checkpoint.npz", 1000)
    with pytest.raises(InputError, match="checkpoint.npz is damaged.*--overwrite"):
        fit(run_dir=tmp_path / "cut")

    metrics = fit()
    assert metrics["resumed_from_epoch"] == 2
    assert metrics["history"] == json.loads((expected / "metrics.json").read_text())["history"]
    for ours, theirs in zip(weights(tmp_path / "run"), weights(expected), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_finished_run_is_kept_until_its_replacement_is_whole(
    fit, trained_run, tmp_path, monkeypatch
):
    run_dir = shutil.copytree(trained_run(), tmp_path / "run")
    model = (run_dir / "model.keras").read_bytes()
    assert fit() == json.loads((run_dir / "metrics.json").read_text())
    with pytest.raises(InputError, match="finished run .* different --seed"):
        fit(seed=1)
    with pytest.raises(InputError, match="different notes, codes or splits"):
        fit(top=5)

    def full_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(keras.Model, "save", full_disk)
        fit(epochs=1, overwrite=True)
    assert (run_dir / "model.keras").read_bytes() == model
    assert icdcode.load(run_dir).run.settings["epochs"] == 6
    assert fit(epochs=1)["resumed_from_epoch"] == 1
    assert icdcode.load(run_dir).run.settings["epochs"] == 1


def test_it_stops_early_and_keeps_the_best_epoch(fit):
    metrics = fit(epochs=40, patience=1, learning_rate=0.2)
    assert metrics["best_epoch"] <= len(metrics["history"]) < 40
    best = metrics["history"][metrics["best_epoch"] - 1]
    assert metrics["dev"]["micro_auroc"] == pytest.approx(best["dev_micro_auroc"])


def test_a_second_process_and_a_folder_of_other_files_are_refused(fit, tmp_path):
    with (
        private.claim_folder(tmp_path / "run", "--run_dir"),
        pytest.raises(InputError, match="Another"),
    ):
        fit()
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/thesis.tex").touch()
    with pytest.raises(InputError, match="holds other files"):
        fit(run_dir=tmp_path / "mine", overwrite=True)
    with pytest.raises(InputError, match="outside each other"):
        fit(data_dir=tmp_path / "run/data")


def test_a_damaged_record_is_named_and_a_cut_shard_is_prepared_again(fit, tmp_path):
    data_dir = tmp_path / "data"
    fit(data_dir=data_dir, epochs=1)
    (shard,) = data_dir.glob("*/notes-*.tfrecord")
    whole = shard.read_bytes()
    shard.write_bytes(whole[:500] + b"\xff" * 8 + whole[508:])
    with pytest.raises(InputError, match="A record in .* is damaged"):
        fit(data_dir=data_dir, overwrite=True)
    shard.write_bytes(whole[:500])
    with pytest.raises(InputError, match="tfrecord is damaged"):
        fit(data_dir=data_dir, notes="", overwrite=True)
    fit(data_dir=data_dir, epochs=1, overwrite=True)
    assert shard.read_bytes() == whole


def test_test_notes_change_nothing_that_is_learnt(fit, tmp_path):
    def train(name, test_text):
        notes = [
            {"text": note["text"], "codes": note["codes"], "split": "train"}
            for note in generate(40)
        ]
        notes.insert(0, {"text": test_text, "codes": ["038.9", "V10.3"], "split": "test"})
        path = tmp_path / f"{name}.jsonl"
        path.write_text("\n".join(map(json.dumps, notes)))
        threshold = fit(notes=path, run_dir=tmp_path / name, data_dir="", epochs=1)["threshold"]
        return [threshold, *weights(tmp_path / name)]

    for one, other in zip(train("a", "zebra " * 50), train("b", "the pain " * 9), strict=True):
        np.testing.assert_array_equal(one, other)


def test_given_vectors_replace_word2vec(fit, tmp_path):
    (tmp_path / "glove.txt").write_text("Fever 1 0 2\nfever 9 9 9\nhome -1 4 0\nunseen 5 5 5\n")
    fit(vectors=tmp_path / "glove.txt", embedding_dim=None, epochs=1, learning_rate=1e-8)
    coder = icdcode.load(tmp_path / "run")
    table = coder.scorer.network.get_layer("table").get_layer("vectors").get_weights()[0]
    fever, home = table[coder.vocabulary.encode(np.array(["fever", "home"]))[:, 0]]
    np.testing.assert_allclose([fever, -home], 0.3 * np.array([[1, -1, 1]] * 2), atol=1e-4)


def test_tensorboard_has_figures_curves_and_settings(trained_run):
    events = EventAccumulator(str(trained_run() / "tensorboard")).Reload()
    assert {"train/loss", "dev/micro_f1"} <= events.PluginTagToContent("scalars").keys()
    assert [event.step for event in events.Tensors("dev/precision_recall")] == [1, 2, 3, 4, 5, 6]
    assert b"learning_rate" in b"".join(events.PluginTagToContent("hparams").values())


def test_a_finished_run_leaves_no_weights_in_memory(fit):
    def variables():
        gc.collect()
        return sum(issubclass(type(thing), tf.Variable) for thing in gc.get_objects())

    fit(epochs=1)
    before = variables()
    fit(epochs=1, overwrite=True)
    assert variables() <= before
