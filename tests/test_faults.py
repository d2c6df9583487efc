"""Real processes, killed at a random moment or short of disk."""

import json
import random
import subprocess
import sys
import time

import keras
import numpy as np
import psutil
import pytest

import icdcode
from icdcode import InputError

resource = pytest.importorskip("resource")


def start(command, *flags, largest_file=None):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    return subprocess.Popen(
        [sys.executable, "-m", f"icdcode.{command}", *flags],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=limit if largest_file else None,
    )


def kill_soon_after(process, happened):
    while not happened():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    time.sleep(random.Random(0).uniform(0, 0.2))
    process.kill()
    process.communicate()


def assert_one_message(process):
    said = process.communicate()[1]
    assert process.returncode == 1
    assert "Traceback" not in said
    assert said.splitlines()[-1].startswith("Error: ")


@pytest.mark.parametrize("model", ["attention_cnn", "evidence_cnn"])
def test_training_that_is_killed_and_then_fills_the_disk_still_ends_with_the_same_model(
    model, trained_run, demo_notes, tiny_settings, shared_folder, tmp_path
):
    expected, run_dir = trained_run(model), tmp_path / "run"
    settings = {"notes": demo_notes, "data_dir": shared_folder / "demo_data", "run_dir": run_dir}
    settings |= {"model": model} | tiny_settings(model)
    flags = [f"--{name}={value}" for name, value in settings.items()]

    kill_soon_after(start("train", *flags), (run_dir / "progress/checkpoint.npz").exists)
    assert_one_message(start("train", *flags, largest_file=30_000))
    with pytest.raises(InputError, match="has not finished"):
        icdcode.load(run_dir)

    assert icdcode.fit(**settings)["resumed_from_epoch"] >= 1
    assert not list(run_dir.rglob(".partial-*"))
    both = [keras.saving.load_model(run / "model.keras").weights for run in (run_dir, expected)]
    for ours, theirs in zip(*both, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_prediction_that_is_killed_or_fills_the_disk_leaves_the_earlier_output(
    trained_run, tmp_path
):
    notes, output = tmp_path / "notes.jsonl", tmp_path / "codes.jsonl"
    notes.write_text("".join(json.dumps({"text": f"Fever {n}."}) + "\n" for n in range(20_000)))
    output.write_text("earlier")
    flags = [f"--run_dir={trained_run()}", f"--notes={notes}", f"--output={output}"]
    assert_one_message(start("predict", *flags, largest_file=2_000_000))
    assert sorted(tmp_path.iterdir()) == [output, notes]
    process = start("predict", *flags)
    kill_soon_after(process, lambda: psutil.Process(process.pid).io_counters().write_chars > 1e6)
    assert sorted(tmp_path.iterdir()) == [output, notes]
    assert output.read_text() == "earlier"
