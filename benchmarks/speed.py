"""Times our models beside LibMultiLabel's CAML and plain Keras, and prints the table.

    python -m benchmarks.speed --ohsumed=ohsumed.jsonl.gz --peer_python=peer/bin/python

Each figure comes from its own process, one at a time. docs/speed.md gives the method.
"""

import functools
import itertools
import json
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.long_notes import write_long_notes
from benchmarks.processes import measure
from icdcode.config import cli
from icdcode.config.models import MODELS
from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError

Figures = dict[str, Any]
PYTHON = (sys.executable, "-m")
THESIS_SIZE = ["--num_filters=75", "--filter_size=10", "--dropout=0.3"]
PARTS = ("rates", "start", "workbook")


@dataclass(frozen=True)
class Plan(Options):
    """The measurement."""

    ohsumed: str = option("", "Ohsumed's abstracts as JSON Lines, gzipped.")
    peer_python: str = option("", "A Python with torch and LibMultiLabel.")
    work_dir: str = option("runs/speed", "Keeps generated notes and prepared data for reuse.")
    count: int = option(52_000, "Notes in the training corpus.", low=1000)
    labels: tuple[int, ...] = option((50, 8900), "Numbers of labels.", low=10, high=8900)
    models: tuple[str, ...] = option(("attention_cnn", "evidence_cnn"), "Ours.", choices=[*MODELS])
    parts: tuple[str, ...] = option(PARTS, "What to measure.", choices=PARTS)


class Bench:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.work = plan, Path(plan.work_dir)
        self.work.mkdir(parents=True, exist_ok=True)

    def notes(self, count: int, codes: int = 0, words: int = 1500) -> Path:
        path = self.work / f"notes-{count}-{codes}-{words}.jsonl"
        if not path.exists():
            scratch = path.with_suffix(".partial")
            write_long_notes(Path(self.plan.ohsumed), scratch, count, codes, words, seed=codes)
            scratch.rename(path)
        return path

    def file_to_file(self, command: Callable[[Path], list[Any]], expected: float) -> Figures:
        """Runs the whole command on few and on many notes. The difference gives the rate."""
        few = 32 * max(1, round(expected / 64))
        many = few + 32 * max(2, round(expected / 4))
        short, long = (measure(*command(self.notes(count))) for count in (few, many))
        rate = (many - few) / (long.seconds - short.seconds)
        return {"rate": rate, "start": short.seconds - few / rate, "gigabytes": long.gigabytes}

    def peer(self, labels: int) -> tuple[Figures, Figures]:
        script = [self.plan.peer_python, Path(__file__).with_name("speed_peer.py")]
        model, corpus = self.work / "peer.pt", self.notes(self.plan.count, 8900)
        train = measure(*script, "train", corpus, labels, 25 if labels < 1000 else 3, model).figures
        output = self.work / "peer.jsonl"
        return train, self.file_to_file(
            lambda notes: [*script, "predict", notes, output, model], 4 * train["rate"]
        )

    def ours(self, model: str, labels: int) -> tuple[Figures, Figures]:
        defaults, thesis = MODELS[model].defaults, model == "attention_cnn"
        flags = [f"--notes={self.notes(self.plan.count, 8900)}", f"--top={labels}"]
        flags += [f"--model={model}", f"--data_dir={self.work / 'data'}", *THESIS_SIZE * thesis]
        if "vectors" in defaults:
            flags += [f"--vectors={self.vectors(400 if thesis else defaults['embedding_dim'])}"]
        steps = (200 if labels < 1000 else 12) // (8 if model == "ha_gru" else 1)
        run = f"--run_dir={self.work / f'{model}-{labels}'}"
        measure(*PYTHON, "icdcode.prepare", *flags)
        train = measure(*PYTHON, "benchmarks.speed_ours", *flags, run, f"--steps={steps}").figures
        command = functools.partial(self.predict, run)
        return train, self.file_to_file(command, min(2500, 6 * train["rate"]))

    def predict(self, run: str, notes: Path) -> list[Any]:
        output = f"--output={self.work / 'ours.jsonl'}"
        return [*PYTHON, "icdcode.predict", run, f"--notes={notes}", output]

    def vectors(self, dimensions: int) -> Path:
        """Stands in for word2vec, as the peer's random vectors do. Other words get random ones."""
        path = self.work / f"vectors-{dimensions}.txt"
        rows = np.random.default_rng(0).random((2, dimensions)).astype(str)
        path.write_text(f"the {' '.join(rows[0])}\nof {' '.join(rows[1])}\n")
        return path


def print_rates(bench: Bench) -> None:
    print(
        "| Labels | Model | Work | Notes a second | Times the peer | Start-up | Memory | Of limit |"
    )
    print("| --- " * 8 + "|")
    for labels in bench.plan.labels:
        peer = bench.peer(labels)
        print_pair(labels, "LibMultiLabel's CAML", peer, peer)
        if labels == 50:
            plain = measure(*PYTHON, "benchmarks.speed_keras", bench.notes(bench.plan.count, 8900))
            pair = [plain.figures | plain.figures[work] for work in ("train", "predict")]
            print_pair(labels, "Plain Keras, model alone", pair, peer)
        for model in bench.plan.models:
            print_pair(labels, f"`{model}`", bench.ours(model, labels), peer)


def print_pair(labels: int, name: str, pair: Any, peer: Any) -> None:
    for work, ours, theirs in zip(("training", "prediction"), pair, peer, strict=True):
        rate = f"{ours['rate']:,.{int(ours['rate'] < 100)}f} | {ours['rate'] / theirs['rate']:.1f}"
        costs = f"{ours['start']:.1f} s | {ours['gigabytes']:.1f} GB"
        limit = f"{ours['of_limit']:.0%}" if "of_limit" in ours else ""
        print(f"| {labels:,} | {name} | {work} | {rate} | {costs} | {limit} |", flush=True)


def print_starts(bench: Bench) -> None:
    def median(*command: object, fails: bool = False) -> float:
        return statistics.median(measure(*command, fails=fails).seconds for _ in range(3))

    commands = [f"icdcode.{name}" for name in ("prepare", "train", "evaluate", "predict", "serve")]
    commands += ["icdcode.export", "tuning.search", "tuning.grid"]
    mistakes = ["--help", "--no_such_flag", "--notes=absent.csv"]
    slowest = max(
        median(*PYTHON, command, f"--run_dir={bench.work / 'absent'}", flag, fails=flag != "--help")
        for command, flag in itertools.product(commands, mistakes)
    )
    print("\n| From a cold start | Seconds |\n| --- | --- |")
    print(f"| `--help`, or a mistaken flag or path: the slowest command | {slowest:.2f} |")
    print(
        f"| `import tensorflow` alone | {median(sys.executable, '-c', 'import tensorflow'):.1f} |"
    )
    for run_dir in (bench.work / f"{model}-50" for model in bench.plan.models):
        if run_dir.exists():
            seconds = median(*bench.predict(f"--run_dir={run_dir}", bench.notes(1)))
            print(f"| One note through `{run_dir.name.removesuffix('-50')}` | {seconds:.1f} |")


def print_workbook(bench: Bench) -> None:
    import xlsxwriter

    path, run = bench.work / "export.xlsx", bench.work / "workbook"
    with xlsxwriter.Workbook(path) as book, bench.notes(20_000, 3000, 300).open() as lines:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "text", "codes"])
        for row, note in enumerate(map(json.loads, lines), 1):
            sheet.write_row(row, 0, [note["id"], note["text"], "; ".join(note["codes"])])
    flags = [f"--notes={path}", f"--run_dir={run}"]
    train = measure(*PYTHON, "icdcode.train", *flags, "--overwrite")
    predict = measure(*PYTHON, "icdcode.predict", *flags, f"--output={bench.work / 'codes.xlsx'}")
    print(
        f"\nA workbook of 20,000 rows of 300 words with 3,000 codes, all defaults: "
        f"{train.seconds / 60:.1f} minutes to train and {predict.seconds / 60:.1f} to code every "
        f"row, in {max(train.gigabytes, predict.gigabytes):.1f} GB and "
        f"{(train.cpu_seconds + predict.cpu_seconds) / 60:.1f} minutes of processor time."
    )


def main(plan: Plan) -> None:
    if not plan.ohsumed or ("rates" in plan.parts and not plan.peer_python):
        raise InputError("Give --ohsumed and --peer_python.")
    printers = dict(zip(PARTS, (print_rates, print_starts, print_workbook), strict=True))
    for part in plan.parts:
        printers[part](Bench(plan))


if __name__ == "__main__":
    cli.run(__doc__, main, Plan)
