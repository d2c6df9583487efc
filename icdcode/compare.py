"""Tells whether systems are better than the first, by a paired bootstrap over patients.

Runs are paired on the test notes that they share. With --notes they are scored anew, on those of
the notes that none of them learnt from, and other systems' --predictions can join them.

    python -m icdcode.compare --runs=runs/last_month,runs/this_month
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
from icdcode.reports.scope import Scope, require_predictions
from icdcode.storage.errors import InputError

BUILT_IN = "builtin"


@dataclass(frozen=True)
class Systems(Options):
    """The systems to compare."""

    runs: tuple[str, ...] = option(
        (), f"Folders that icdcode.train wrote; '{BUILT_IN}' is the built-in model."
    )
    predictions: tuple[str, ...] = option((), "Other systems' predictions, as JSON Lines.")

    def __post_init__(self) -> None:
        if len(self.runs) + len(self.predictions) < 2:
            raise InputError(
                "Give --runs two run folders or more, separated by commas, or add --predictions."
            )


GROUPS = (Systems, Source, Scope)


def compare(**flags: Any) -> dict[str, Any]:
    """The command from Python, with its flags as keywords. Returns what `--output` would hold."""
    with as_file(flags.get("notes")) as notes:
        return _comparison(*cli.from_keywords(flags | {"notes": notes}, *GROUPS))


def main(systems: Systems, source: Source, scope: Scope, output: FiguresOutput) -> None:
    output.check()
    comparison = _comparison(systems, source, scope)
    from icdcode.reports.comparison import describe

    output.deliver(comparison, describe(comparison))


def _comparison(systems: Systems, source: Source, scope: Scope) -> dict[str, Any]:
    folders = [
        "" if name == BUILT_IN and not Path(name).exists() else name for name in systems.runs
    ]
    for folder in filter(None, folders):
        read_run(folder)
    for name in systems.predictions:
        require_predictions(Path(name).expanduser())
    from icdcode.reports.comparison import compare_on_notes, compare_stored

    if all(folders) and not (systems.predictions or source.as_flags() or scope.as_flags()):
        return compare_stored(folders)
    source.check()
    models = [ModelChoice(folder) for folder in folders]
    named = list(zip(systems.runs, models, strict=True))
    return compare_on_notes(source, named, systems.predictions, scope)


if __name__ == "__main__":
    cli.run(__doc__, main, *GROUPS, FiguresOutput)
else:
    make_callable(__name__, compare)
