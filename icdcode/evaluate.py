"""Scores a model, or another system's predictions, on coded notes.

Notes that the model learnt from are left out and counted. On the very corpus that it was trained
from, the figures are those of its metrics.json. Where the notes mark evidence spans, evidence is
scored too. Without --run_dir or --predictions, the model is the built-in one.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icdcode.config import cli
from icdcode.config.callable_module import make_callable
from icdcode.config.choice import ModelChoice
from icdcode.config.options import Options, option
from icdcode.corpus.in_memory import as_file
from icdcode.corpus.source import Source
from icdcode.inference.run_folder import read_run
from icdcode.reports.figures_output import FiguresOutput
from icdcode.reports.headline import headline
from icdcode.reports.scope import Scope, require_predictions
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class OtherSystem(Options):
    """Another system."""

    predictions: str = option(
        "",
        "Its predictions as JSON Lines, which are scored in place of a model. A --run_dir then "
        "lends its split and labels.",
    )


GROUPS = (Source, ModelChoice, OtherSystem, Scope)


def evaluate(**flags: Any) -> dict[str, Any]:
    """The command from Python, with its flags as keywords. Returns what `--output` would hold.

    `notes` may also be dicts or a data frame, and `predictions` what `Coder.predict` returns.
    """
    with (
        as_file(flags.get("notes")) as notes,
        as_file(flags.get("predictions"), "predictions") as predictions,
    ):
        files = {"notes": notes, "predictions": predictions}
        return _figures(*cli.from_keywords(flags | files, *GROUPS))


def main(
    source: Source, use: ModelChoice, other: OtherSystem, scope: Scope, output: FiguresOutput
) -> None:
    output.check()
    figures = _figures(source, use, other, scope)
    output.deliver(figures, headline(figures))


def _figures(source: Source, use: ModelChoice, other: OtherSystem, scope: Scope) -> dict[str, Any]:
    source.check()
    if use.run_dir:
        read_run(use.run_dir)
    if not other.predictions:
        from icdcode.reports.evaluation import evaluate_run

        return evaluate_run(source, use, scope)
    if unused := [x for x in use.as_flags() if not x.startswith(("--run_dir=", "--threshold="))]:
        raise InputError(f"{unused[0]} applies to a model, not to --predictions. Leave it out.")
    path = Path(other.predictions).expanduser()
    require_predictions(path)
    from icdcode.reports.evaluation import evaluate_predictions

    return evaluate_predictions(source, path, scope, use.run_dir, use.threshold)


if __name__ == "__main__":
    cli.run(__doc__, main, *GROUPS, FiguresOutput)
else:
    make_callable(__name__, evaluate)
