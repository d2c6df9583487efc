"""Trains a model on coded notes, evaluates it, and saves it in --run_dir.

Run again after an interruption, it resumes.
"""

import shlex

from icdcode.api import train_model
from icdcode.config import cli
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.inference import run_folder


def main(source: Source, task: Task, hyper: Hyperparameters, output: Output) -> None:
    metrics = train_model(source, task, hyper, output)
    run_dir = output.folders()[0]
    if not metrics:  # A worker other than the chief.
        return
    if output.folds or output.seeds:
        from icdcode.training.folds import describe_folds
        from icdcode.training.seeds import describe_seeds

        print(describe_folds(metrics) if output.folds else describe_seeds(metrics))
        logs = run_dir
    else:
        from icdcode.reports.headline import headline

        quoted = shlex.quote(str(run_dir))
        print(f"{headline(metrics)}\nReport:  {run_dir / 'report.html'}")
        print(f"Predict: python -m icdcode.predict --run_dir={quoted} --notes=NOTES")
        logs = run_dir / run_folder.TENSORBOARD
    print(f"Curves:  tensorboard --logdir {shlex.quote(str(logs))}")


if __name__ == "__main__":
    cli.run(__doc__, main, Source, Task, Hyperparameters, Output)
