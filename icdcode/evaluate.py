"""Scores a trained model on coded notes.

On the notes that it was trained from, it scores the run's own test split and agrees with
metrics.json. Where the notes mark evidence spans, it scores the model's evidence too.
"""

from dataclasses import dataclass

from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.config.options import Options, option
from icdcode.corpus.source import Source
from icdcode.inference.run_folder import read_run
from icdcode.reports.figures_destination import Destination
from icdcode.reports.headline import headline


@dataclass(frozen=True)
class Scope(Options):
    """The notes to score."""

    split: str = option(
        "auto",
        "The split; auto is test if there is one, else dev, else all.",
        choices=["auto", "test", "dev", "train", "all"],
    )


def main(source: Source, use: ModelChoice, scope: Scope, destination: Destination) -> None:
    source.check()
    destination.check()
    read_run(use.run_dir)
    from icdcode.reports.evaluation import evaluate_run

    metrics = evaluate_run(source, use, scope.split)
    destination.deliver(metrics, headline(metrics))


if __name__ == "__main__":
    cli.run(__doc__, main, Source, ModelChoice, Scope, Destination)
