"""Writes stored.tar.xz and answers.json. Run it with commit 0447e28 of icdcode on the path."""

import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from unittest import mock

import icdcode
from icdcode.corpus.demo import generate
from icdcode.models import MODELS

TINY = {"embedding_dim": 8, "num_filters": 8, "epochs": 3, "batch_size": 8, "learning_rate": 0.02}
TEXTS = [
    *(note["text"] for note in generate(3, seed=5)),
    "Known atrial fibrillation. No pneumonia; her mother had diabetes.\nHypertensoin, CHF",
    "Acute appendicitis with peritonitis.",
    "",
]

folder = Path("stored")
folder.mkdir()
notes = folder / "notes.jsonl"
notes.write_text("".join(json.dumps(note) + "\n" for note in generate(40)))


def fit(name, model, **flags):
    tiny = {key: value for key, value in TINY.items() if key in MODELS[model].defaults}
    flags = {"notes": notes, "data_dir": folder / "data", **tiny, **flags}
    icdcode.fit(model=model, run_dir=folder / name, **flags)


def answer(name):
    return icdcode.load(folder / name).predict(TEXTS, top_k=5)


answers = {}
for model in MODELS:
    fit(model, model, top=6)
    answers[model] = answer(model)
fit("open_labels", "evidence_cnn", level="category", data_dir="open.data")
answers["open_labels"] = answer("open_labels")

from icdcode.training.checkpoint import Checkpoint  # noqa: E402

save = Checkpoint.save


def save_and_stop(self, path):
    save(self, path)
    raise KeyboardInterrupt


# Resumed, each of these must end as the finished run of its model did.
for model in ("attention_cnn", "evidence_cnn"):
    with mock.patch.object(Checkpoint, "save", save_and_stop):
        try:
            fit(f"unfinished_{model}", model, top=6)
        except KeyboardInterrupt:
            continue

search = "--model=attention_cnn --top=6 --embedding_dim=8 --epochs=1 --num_filters_range=4,8"
search += " --max_trials=2 --notes=notes.jsonl --run_dir=search --data_dir=data"
subprocess.run([sys.executable, "-m", "tuning.search", *search.split()], cwd=folder, check=True)
best = folder / "search/best.flags"
best.write_text(best.read_text().replace(f"{folder.resolve()}/", ""))
for logs in [*folder.rglob("tensorboard"), *folder.rglob("hparams")]:
    shutil.rmtree(logs)  # Their names hold the machine's.

Path("answers.json").write_text(json.dumps({"texts": TEXTS, "answers": answers}) + "\n")
with tarfile.open("stored.tar.xz", "w:xz") as archive:
    archive.add(folder, ".")
