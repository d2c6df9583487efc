"""Trains `evidence_cnn` with its defaults on public corpora, and prints the tables of its page.

    python -m benchmarks.evidence --codiesp=codiesp.zip --ohsumed=ohsumed.jsonl.gz

Stopped and run again, it carries on. Seconds cover the lexicon, training, calibration, scoring
and saving, and word2vec unless an earlier row has left the same vectors in the cache.
"""

import gzip
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.accuracy import stopwatch
from icdcode import load
from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.config.models import MODELS
from icdcode.config.options import Options, option
from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source, Task
from icdcode.storage import private
from icdcode.storage.errors import InputError

ROWS = {
    "spans": ("CodiEsp-D, with spans", "codiesp", Source(), Task()),
    "codes": ("CodiEsp-D, codes only", "codiesp", Source(evidence=False), Task()),
    "english": ("CodiEsp-D, English", "codiesp", Source(evidence=False, language="en"), Task()),
    "procedures": ("CodiEsp-P, with spans", "codiesp", Source(kinds=("procedure",)), Task()),
    "top": ("CodiEsp-D, top 50, codes only", "codiesp", Source(evidence=False), Task(top=50)),
    "ohsumed": ("Ohsumed", "ohsumed", Source(), Task()),
    "long": ("Ohsumed, joined", "long", Source(), Task()),
}
PARTS = ("table", "long", "ablation")
# The row to try it on, and the constant that takes a part out.
ABLATIONS = {
    "the tree and our phrases": ("codes", "index=false"),
    "mined terms": ("codes", "mining=false"),
    "synonyms": ("codes", "synonyms=false"),
    "the convolution": ("ohsumed", "most_labels=0"),
}
FIGURES = ("micro_f1", "map", "calibration_error", "evidence_f1", "deleted", "random")


@dataclass(frozen=True)
class Plan(Options):
    """What to measure."""

    codiesp: str = option("", "The path of codiesp.zip.")
    ohsumed: str = option("", "The path of ohsumed.jsonl.gz.")
    parts: tuple[str, ...] = option(PARTS, "The tables to print.", choices=list(PARTS))
    seeds: int = option(3, "Seeds to average the first table over.", low=1)
    run_dir: str = option("runs/evidence", "Holds a run for each cell.")
    data_dir: str = option("data", "Holds a folder of prepared notes for each corpus.")


def join_abstracts(ohsumed: Path, output: Path, words: int = 1500) -> None:
    """Long notes with their abstracts' labels. No abstract is used twice, or leaves its split."""
    with gzip.open(ohsumed, "rt", encoding="utf-8") as lines:
        abstracts = [json.loads(line) for line in lines]
    notes: list[dict[str, Any]] = []
    for split in ("train", "test"):
        own = [a for a in abstracts if a.get("split", "train") == split]
        size = round(words / np.mean([len(a["text"].split()) for a in own]))
        order = np.random.default_rng(0).permutation(len(own))
        for group in order[: len(own) // size * size].reshape(-1, size):
            text = "\n".join(own[i]["text"] for i in group)
            codes = sorted({code for i in group for code in own[i]["codes"]})
            notes.append({"id": str(len(notes)), "text": text, "codes": codes, "split": split})
    output.write_text("".join(json.dumps(note) + "\n" for note in notes), encoding="utf-8")


def deletion(source: Source, run_dir: Path) -> dict[str, float]:
    """The mean fall of an assigned code's probability without its evidence, or as many words."""
    from icdcode.text.notes import Admission, Note

    coder = load(run_dir)
    corpus = read_corpus(source, labelled=True, systems=coder.run.systems)
    tests = [i for i, example in enumerate(corpus.examples) if example.split == "test"]
    texts = [corpus.admission(i).notes[0].text for i in tests[:250]]
    numbers = {label: number for number, label in enumerate(coder.run.labels)}
    random, cut, columns, before = np.random.default_rng(0), [], [], []
    for text, prediction in zip(texts, coder.predict(texts, top_k=0), strict=True):
        words = np.array([match.span() for match in re.finditer(r"\w+", text)])
        for code in prediction["codes"]:
            shown = np.zeros(len(words), bool)
            for span in code["evidence"]:
                shown |= (words[:, 0] < span["end"]) & (words[:, 1] > span["start"])
            for deleted in (shown, random.permutation(shown)):
                edges = [0, *words[deleted].ravel(), len(text)]
                cut.append("".join(text[a:b] for a, b in np.reshape(edges, (-1, 2))))
                columns.append(numbers[code["system"], code["code"]])  # type: ignore[index]
                before.append(code["probability"])
    trained, untrained = coder.score(Admission("", (Note("", text),)) for text in cut)
    after = [
        trained[row, at] if at < coder.run.trained else untrained[row, at - coder.run.trained]
        for row, at in enumerate(columns)
    ]
    falls = np.subtract(before, after).reshape(-1, 2).mean(axis=0)
    return {"deleted": float(falls[0]), "random": float(falls[1])}


def measured(plan: Plan, row: str, hyper: Hyperparameters) -> dict[str, float]:
    """One run's figures, trained and stored unless they already are."""
    folder = Path(plan.run_dir)
    without = hyper.constants or ()
    run_dir = folder / "-".join([row, hyper.model, str(hyper.seed), *without])
    if run_dir.with_suffix(".json").exists():
        return dict(json.loads(run_dir.with_suffix(".json").read_text()))
    import_tensorflow()
    from icdcode.records.build import prepare
    from icdcode.reports.evaluation import evaluate_run
    from icdcode.training.data import RunData
    from icdcode.training.run import train_run

    _, corpus, source, task = ROWS[row]
    path = folder / "long.jsonl" if corpus == "long" else Path(getattr(plan, corpus))
    if corpus == "long" and not path.exists():
        join_abstracts(Path(plan.ohsumed), path)
    source = replace(source, notes=str(path))
    dataset = prepare(source, task, MODELS[hyper.model].rule, Path(plan.data_dir) / corpus)
    data = RunData(dataset, dataset.partition(), hyper.resolved())
    clocks = [folder / f"{row}-{hyper.model}-word2vec.seconds", run_dir.with_suffix(".seconds")]
    if not clocks[0].exists():
        with stopwatch(clocks[0]):
            if "embedding" in hyper.resolved():
                data.vectors()
    with stopwatch(clocks[1]):
        test = train_run(dataset, dataset.partition(), hyper, run_dir)["test"]
    test = test if task.top else test.get("all_codes", test)
    if source.evidence and corpus == "codiesp":
        test |= evaluate_run(source, ModelChoice(str(run_dir)))["test"]["all_codes"]
    if row in ("spans", "ohsumed") and not hyper.seed and not without:
        test |= deletion(source, run_dir)
    wall, cpu = np.sum([json.loads(clock.read_text()) for clock in clocks], axis=0).tolist()
    figures = {name: test[name] for name in FIGURES if name in test} | {"wall": wall, "cpu": cpu}
    private.write_json(run_dir.with_suffix(".json"), figures)
    return figures


def show(rows: dict[str, list[dict[str, float]]]) -> None:
    """Means over the runs that have each figure, and the range of F1."""
    print(f"| | {' | '.join(FIGURES)} | F1 range | Wall s | CPU s |\n|{' --- |' * 10}")
    for title, runs in rows.items():
        found = {x: [run[x] for run in runs if x in run] for x in (*FIGURES, "wall", "cpu")}
        cells = [f"{np.mean(found[name]):.3f}" if found[name] else "" for name in FIGURES]
        cells.append(f"{min(found['micro_f1']):.3f}–{max(found['micro_f1']):.3f}")
        cells += [f"{np.mean(found[name]):.0f}" for name in ("wall", "cpu")]
        print(f"| {title} | {' | '.join(cells)} |")
    print(flush=True)


def main(plan: Plan) -> None:
    if not plan.codiesp or not plan.ohsumed:
        raise InputError("Give --codiesp and --ohsumed their paths.")
    private.make_folder(Path(plan.run_dir))
    ours = Hyperparameters("evidence_cnn")
    if "table" in plan.parts:
        seeds = [replace(ours, seed=seed) for seed in range(plan.seeds)]
        rows = [row for row in ROWS if row != "long"]
        show({ROWS[row][0]: [measured(plan, row, hyper) for hyper in seeds] for row in rows})
    if "long" in plan.parts:
        models = ("evidence_cnn", "sparse_linear", "attention_cnn")
        show({model: [measured(plan, "long", Hyperparameters(model))] for model in models})
    if "ablation" in plan.parts:
        runs = {}
        for part, (row, change) in ABLATIONS.items():
            runs[ROWS[row][0]] = [measured(plan, row, ours)]
            runs[f"Without {part}"] = [measured(plan, row, replace(ours, constants=(change,)))]
        show(runs)


if __name__ == "__main__":
    cli.run(__doc__, main, Plan)
