"""Tells whether one run is better than another, by a paired bootstrap over patients.

Both must have been trained from the same notes with the same split.

    python -m icdcode.compare --runs=runs/first,runs/second
"""

from dataclasses import dataclass
from pathlib import Path

from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.inference.run_folder import read_run
from icdcode.reports.figures_destination import Destination
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class Pair(Options):
    """The runs."""

    runs: tuple[str, ...] = option((), "Two folders that icdcode.train wrote.")

    def __post_init__(self) -> None:
        if len(self.runs) != 2:
            raise InputError("Give --runs two run folders, separated by a comma.")


def main(pair: Pair, destination: Destination) -> None:
    folders = [Path(name).expanduser() for name in pair.runs]
    destination.check()
    for folder in folders:
        read_run(folder)
    from icdcode.reports.comparison import compare_runs, describe

    comparison = compare_runs(*folders)
    destination.deliver(comparison, describe(comparison))


if __name__ == "__main__":
    cli.run(__doc__, main, Pair, Destination)
