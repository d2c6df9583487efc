"""Searches dropout, learning rate, filter size and filter count for the best validation micro-F1.

Writes trials.json and best.flags, which icdcode.train takes as its --flagfile. Run it again to
resume, or with a higher --max_trials to go on. Test notes play no part.
"""

from dataclasses import asdict, dataclass

from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.storage import private
from icdcode.storage.errors import InputError
from tuning.flags import FOLDERS
from tuning.role import read_role
from tuning.space import Ranges, dimensions


@dataclass(frozen=True)
class Search(Options):
    """The search."""

    max_trials: int = option(20, "Settings to try, counting any that fail.", low=1, high=1000)


GROUPS = (Source, Task, Hyperparameters, Search, Ranges, FOLDERS)


def main(
    source: Source,
    task: Task,
    hyper: Hyperparameters,
    search: Search,
    ranges: Ranges,
    folders: Options,
) -> None:
    source.check()
    task.check()
    hyper.files()
    output = Output(**asdict(folders))
    private.check_folder(output.folders()[0], "--run_dir")
    space = dimensions(hyper, ranges)
    role = read_role()
    if role.address and output.overwrite:
        raise InputError("A chief and workers cannot use --overwrite. Give a new --run_dir.")

    from icdcode.records.data_folder import data_folder
    from tuning.trials import run_search

    with data_folder(output):
        print(run_search(source, task, hyper, space, search.max_trials, output, role))


if __name__ == "__main__":
    cli.run(__doc__, main, *GROUPS)
