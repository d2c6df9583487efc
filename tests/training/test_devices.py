import json
import os
import socket
import subprocess
import sys

import keras
import numpy as np
import pytest

import icdcode

TWO_LOGICAL_DEVICES = """
import runpy, tensorflow as tf
processor = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(processor, [tf.config.LogicalDeviceConfiguration()] * 2)
tf.config.set_visible_devices([], "GPU")
runpy.run_module("icdcode.train", run_name="__main__")
"""


@pytest.fixture(scope="module", params=["attention_cnn", "evidence_cnn"])
def alone(request, tmp_path_factory, demo_notes, shared_folder):
    """Flags for one epoch of 20 steps, whose last batch is one example, and their weights."""
    folder = tmp_path_factory.mktemp("alone")
    notes = [json.loads(line) for line in demo_notes.read_text().splitlines()]
    splits = ["train"] * (19 * 5 + 1) + ["dev"] * 20
    marked = [
        {"text": n["text"], "codes": n["codes"], "split": s}
        for n, s in zip(notes, splits, strict=False)
    ]
    (folder / "notes.jsonl").write_text("\n".join(map(json.dumps, marked)))
    flags = {"notes": folder / "notes.jsonl", "data_dir": folder / "data", "model": request.param}
    flags |= {"embedding_dim": 16, "num_filters": 16, "batch_size": 5, "epochs": 1}
    icdcode.fit(run_dir=folder / "run", **flags)
    return [f"--{name}={value}" for name, value in flags.items()], folder / "run"


def assert_same_weights(*run_dirs):
    both = [keras.saving.load_model(run / "model.keras").trainable_weights for run in run_dirs]
    for ours, theirs in zip(*both, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_two_logical_devices_train_the_same_model_as_one(alone, tmp_path):
    flags = [*alone[0], f"--run_dir={tmp_path / 'run'}", "--distribute"]
    done = subprocess.run(
        [sys.executable, "-c", TWO_LOGICAL_DEVICES, *flags], capture_output=True, text=True
    )
    assert "among 2 devices" in done.stderr
    assert done.returncode == 0, done.stderr
    assert_same_weights(tmp_path / "run", alone[1])


def test_two_workers_train_the_same_model_as_one_and_only_the_chief_writes(alone, tmp_path):
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        cluster = {"worker": [f"127.0.0.1:{held.getsockname()[1]}" for held in (one, two)]}
    workers = [
        subprocess.Popen(
            [
                sys.executable,
                "-m",
                "icdcode.train",
                *alone[0],
                f"--run_dir={tmp_path / str(index)}",
            ],
            env=os.environ
            | {
                "TF_CONFIG": json.dumps(
                    {"cluster": cluster, "task": {"type": "worker", "index": index}}
                )
            },
        )
        for index in range(2)
    ]
    try:
        assert [worker.wait(300) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
    assert not (tmp_path / "1").exists()
    assert_same_weights(tmp_path / "0", alone[1])
