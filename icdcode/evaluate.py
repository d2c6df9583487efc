"""Scores a trained model on coded notes.

On the notes that it was trained from, it scores the run's own test split and agrees with
metrics.json. Where the notes mark evidence spans, it scores the model's evidence too.
"""

from dataclasses import dataclass

from icdcode import cli
from icdcode.corpus.source import Source
from icdcode.evaluation.destination import Destination
from icdcode.evaluation.summary import headline
from icdcode.options import Options, option
from icdcode.run_folder import read_run
from icdcode.settings import Use


@dataclass(frozen=True)
class Scope(Options):
    """The notes to score."""

    split: str = option(
        "auto",
        "The split; auto is test if there is one, else dev, else all.",
        choices=["auto", "test", "dev", "train", "all"],
    )


def main(source: Source, use: Use, scope: Scope, destination: Destination) -> None:
    source.check()
    destination.check()
    read_run(use.run_dir)
    from icdcode.evaluation.new_notes import evaluate_run

    metrics = evaluate_run(source, use, scope.split)
    destination.deliver(metrics, headline(metrics))


if __name__ == "__main__":
    cli.run(__doc__, main, Source, Use, Scope, Destination)
