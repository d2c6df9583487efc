"""Trains the thesis's model and the four baselines on public corpora, and prints one table.

    python -m benchmarks.accuracy --codiesp=codiesp.zip --ohsumed=ohsumed.jsonl.gz

Every model has its defaults. Stopped and run again, it carries on and keeps counting time. Times
cover training, scoring and saving, but neither preparing the notes nor word2vec, which all share.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from icdcode.config import cli
from icdcode.config.models import MODELS
from icdcode.config.options import Options, option
from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.source import Source, Task
from icdcode.inference.run_folder import METRICS
from icdcode.storage import private
from icdcode.storage.errors import InputError

TASKS = {
    "codes": ("CodiEsp-D, top 50 codes", "codiesp", Task(top=50)),
    "categories": ("CodiEsp-D, top 50 categories", "codiesp", Task(top=50, level="category")),
    "ohsumed": ("Ohsumed", "ohsumed", Task()),
}
COMPARED = ("logistic", "sparse_linear", "kim_cnn", "ha_gru", "attention_cnn")
COLUMNS = ("Task", "Model", "Micro-F1", "Macro-F1", "Micro AUROC", "Macro AUROC", "Wall s", "CPU s")


@dataclass(frozen=True)
class Plan(Options):
    """The cells to fill."""

    codiesp: str = option("", "The path of codiesp.zip.")
    ohsumed: str = option("", "The path of ohsumed.jsonl.gz.")
    models: tuple[str, ...] = option(COMPARED, "The models.", choices=list(MODELS))
    tasks: tuple[str, ...] = option(tuple(TASKS), "The tasks.", choices=list(TASKS))
    run_dir: str = option("runs/accuracy", "Holds a run for each cell.")
    data_dir: str = option("data", "Holds a folder of prepared notes for each corpus.")


@contextmanager
def stopwatch(path: Path) -> Iterator[None]:
    """Adds the block's wall and CPU seconds to those in `path`, even if it is interrupted."""
    before = json.loads(path.read_text()) if path.exists() else [0, 0]
    wall, cpu = time.perf_counter() - before[0], time.process_time() - before[1]
    try:
        yield
    finally:
        private.write_json(path, [time.perf_counter() - wall, time.process_time() - cpu])


def train(plan: Plan, name: str, model: str, run_dir: Path) -> None:
    import_tensorflow()
    from icdcode.records.build import prepare
    from icdcode.training.data import RunData
    from icdcode.training.run import train_run

    _, corpus, task = TASKS[name]
    source, hyper = Source(notes=getattr(plan, corpus)), Hyperparameters(model)
    dataset = prepare(source, task, MODELS[model].rule, Path(plan.data_dir) / corpus)
    if "embedding" in hyper.resolved():
        RunData(dataset, dataset.partition(), hyper.resolved()).vectors()
    with stopwatch(run_dir.with_suffix(".seconds")):
        train_run(dataset, dataset.partition(), hyper, run_dir)


def row(title: str, model: str, run_dir: Path) -> list[str]:
    test = json.loads((run_dir / METRICS).read_text())["test"]
    low, high = test["intervals"]["micro_f1"]
    return [
        title,
        f"`{model}`",
        f"{test['micro_f1']:.3f} ± {(high - low) / 2:.3f}",
        *(f"{test[name]:.3f}" for name in ("macro_f1", "micro_auroc", "macro_auroc")),
        *(f"{seconds:.0f}" for seconds in json.loads(run_dir.with_suffix(".seconds").read_text())),
    ]


def main(plan: Plan) -> None:
    for corpus in {TASKS[name][1] for name in plan.tasks}:
        if not getattr(plan, corpus):
            raise InputError(f"Give --{corpus} its path, or leave it out of --tasks.")
    rows = [list(COLUMNS), ["---"] * len(COLUMNS)]
    for name in plan.tasks:
        for model in plan.models:
            run_dir = Path(plan.run_dir) / f"{name}-{model}"
            if not (run_dir / METRICS).exists():
                train(plan, name, model, run_dir)
            rows.append(row(TASKS[name][0] if model == plan.models[0] else "", model, run_dir))
    print("\n".join(f"| {' | '.join(cells)} |" for cells in rows))


if __name__ == "__main__":
    cli.run(__doc__, main, Plan)
