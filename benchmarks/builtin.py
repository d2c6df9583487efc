"""Scores the built-in model, and models that start from it, and prints the tables of its page.

    python -m benchmarks.builtin --aci_bench=aci-bench.jsonl.gz

The notes and statements in benchmarks/data are invented, and a language model labelled them.
"""

import gzip
import json
import os
import random
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import icdcode
from benchmarks.processes import measure
from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM
from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.reports.charts import Axis, Chart, Series, render
from icdcode.storage.errors import InputError

DATA = Path(__file__).with_name("data")
PARTS = ("table", "titles", "curve", "speed")
FOLDS = 5
BANDS = (0.1, 0.3, 0.5, 0.7, 0.9, 1.01)

Notes = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Plan(Options):
    """What to measure."""

    aci_bench: str = option("", "The path of aci-bench.jsonl.gz.")
    parts: tuple[str, ...] = option(PARTS, "The tables to print.", choices=list(PARTS))
    sizes: tuple[int, ...] = option((10, 25, 53), "Numbers of coded notes to train on.", low=10)
    chart: str = option(
        "", "An HTML page for the chart of accuracy against the number of coded notes."
    )


def figures(notes: Notes, answers: Sequence[icdcode.Prediction]) -> dict[str, float]:
    given = [{code["code"] for code in own["codes"] if code["assigned"]} for own in answers]
    pairs = list(zip(given, (set(note["codes"]) for note in notes), strict=True))
    right, size = np.array([(len(a & b), len(a) + len(b)) for a, b in pairs]).T
    return {
        "Micro-F1": 2 * right.sum() / size.sum(),
        "F1 by note": np.mean(np.where(size, 2 * right / np.maximum(size, 1), 1)),
        "Exactly right": np.mean([a == b for a, b in pairs]),
        "All its codes given": np.mean([a >= b for a, b in pairs]),
    }


def show(rows: dict[str, dict[str, float]]) -> None:
    names = list(next(iter(rows.values())))
    print(f"| | {' | '.join(names)} |\n|{' --- |' * (len(names) + 1)}")
    for title, row in rows.items():
        print(f"| {title} | {' | '.join(f'{row[name]:.3f}' for name in names)} |")
    print(flush=True)


def calibration(notes: Notes, answers: Sequence[icdcode.Prediction]) -> None:
    pairs = zip(notes, answers, strict=True)
    probability, right = np.array(
        [
            (x["probability"], x["code"] in note["codes"])
            for note, own in pairs
            for x in own["codes"]
        ]
    ).T
    print("| Probability | Codes | Mean probability | Share right |\n| --- | --- | --- | --- |")
    for low, high in zip(BANDS, BANDS[1:], strict=False):
        band = (probability >= low) & (probability < high)
        cells = f"{band.sum()} | {probability[band].mean():.2f} | {right[band].mean():.2f}"
        print(f"| {low} to {min(high, 1)} | {cells} |")
    print(flush=True)


def cross_validated(notes: Notes, size: int) -> dict[str, float]:
    """Each note is scored by a model that learnt from `size` notes of the other folds."""
    scored: list[dict[str, Any]] = []
    answers = []
    for fold in range(FOLDS):
        test = notes[fold::FOLDS]
        others = [note for note in notes if note not in test]
        random.Random(fold).shuffle(others)
        with tempfile.TemporaryDirectory() as folder:
            flags = {"run_dir": f"{folder}/run", "test_share": 0, "code_system": CM}
            icdcode.fit(notes=others[:size], **flags)
            answers += icdcode.load(f"{folder}/run").predict(test, top_k=0)
        scored += test
    return figures(scored, answers)


def draw(path: Path, curve: dict[int, dict[str, float]]) -> None:
    sizes = list(curve)
    lines = [
        Series(name, sizes, [curve[size][name] for size in sizes])
        for name in ("Micro-F1", "F1 by note")
    ]
    across, up = Axis.up_to("Coded notes", max(sizes)), Axis("F1", (0.5, 0.6, 0.7, 0.8))
    chart = Chart("ACI-Bench, cross-validated", across, up, lines)
    path.write_text(render("chart_page.html", title="Learning from coded notes", charts=[chart]))


def speed(notes: Notes) -> None:
    """The whole command, from an empty cache. Four visits joined make a note of 1,700 words."""
    with tempfile.TemporaryDirectory() as folder:
        runs = {}
        for name, count in [
            ("One note, first use", 1),
            ("One note", 1),
            ("few", 100),
            ("many", 2100),
        ]:
            joined = (random.Random(n).sample([x["text"] for x in notes], 4) for n in range(count))
            path = Path(folder, "notes.jsonl")
            path.write_text("".join(json.dumps({"text": "\n".join(x)}) + "\n" for x in joined))
            command = ["-m", "icdcode.predict", f"--notes={path}", f"--output={folder}/codes.jsonl"]
            runs[name] = measure("env", f"XDG_CACHE_HOME={folder}", sys.executable, *command)
    few, many = runs.pop("few"), runs.pop("many")
    for name, run in runs.items():
        print(f"{name}: {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of processor time")
    rate = 2000 / (many.seconds - few.seconds)
    print(f"{rate:.0f} notes a second on {os.cpu_count()} cores, in {many.gigabytes:.1f} GB\n")


def main(plan: Plan) -> None:
    if not plan.aci_bench:
        raise InputError("Give --aci_bench its path.")
    with gzip.open(plan.aci_bench, "rt", encoding="utf-8") as lines:
        real = [note for note in map(json.loads, lines) if note.get("codes")]
    if "speed" in plan.parts:
        speed(real)
    coder = icdcode.load()
    answers = coder.predict(real, top_k=50)
    if "table" in plan.parts:
        rows = (DATA / "statements.tsv").read_text(encoding="utf-8").splitlines()
        cells = (row.partition("\t") for row in rows if not row.startswith("#"))
        invented: dict[str, Notes] = {
            "Statements": [{"text": text, "codes": codes.split()} for text, _, codes in cells],
            "Notes": list(map(json.loads, (DATA / "notes.jsonl").read_text().splitlines())),
        }
        table = {title: figures(own, coder.predict(own)) for title, own in invented.items()}
        show({"ACI-Bench": figures(real, answers)} | table)
        calibration(real, answers)
    if "titles" in plan.parts:
        titles: Notes = [{"text": title, "codes": [code]} for code, title in catalogue(CM).items()]
        show({"Every billable code's title": figures(titles, coder.predict(titles, top_k=0))})
    if "curve" in plan.parts:
        curve = {0: figures(real, answers)} | {n: cross_validated(real, n) for n in plan.sizes}
        show({f"{size} coded notes": row for size, row in curve.items()})
        if plan.chart:
            draw(Path(plan.chart), curve)


if __name__ == "__main__":
    cli.run(__doc__, main, Plan)
