"""Cross-validates models x embeddings x sizes x tasks, and writes the thesis's tables.

Writes tables.md, a CSV file for each table and grid.html. Run it again to resume, or with longer
axes to add cells.
"""

import dataclasses
from typing import Any

from icdcode.config import cli
from icdcode.config.options import Options
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.files import STANDARD_INPUT
from icdcode.corpus.source import Source, Task
from icdcode.storage import private
from icdcode.storage.errors import InputError
from tuning.cells import Grid, plan
from tuning.flags import FOLDERS, without

GROUPS = (
    Source,
    without(Task, "level"),
    Grid,
    without(Hyperparameters, "model", "embedding", "embedding_dim", "vectors"),
    FOLDERS,
)


def main(source: Source, labels: Options, grid: Grid, settings: Options, folders: Options) -> None:
    task, output = Task(**_given(labels)), Output(**_given(folders))
    source.check()
    task.check()
    if source.notes == STANDARD_INPUT:
        raise InputError("A grid reads the notes more than once. Give --notes a file.")
    private.check_folder(output.folders()[0], "--run_dir")
    cells = plan(grid, _given(settings))
    for cell in cells:
        cell.hyper.files()

    from icdcode.records.data_folder import data_folder
    from tuning.sweep import run_grid

    with data_folder(output):
        for text in run_grid(source, task, grid, cells, output):
            print(text, flush=True)


def _given(group: Options) -> dict[str, Any]:
    values = ((field, getattr(group, field.name)) for field in dataclasses.fields(group))
    return {field.name: value for field, value in values if value != field.default}


if __name__ == "__main__":
    cli.run(__doc__, main, *GROUPS)
