"""Turns notes into padded TFRecords in --data_dir, and prints a summary to read before training.

It takes icdcode.train's flags, so that one flagfile serves both. Of the model's, only --model,
which picks the token rule, and --max_tokens matter here.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING

from icdcode.config import cli
from icdcode.config.models import MODELS
from icdcode.config.quiet import do_without_keras
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.storage import private
from icdcode.storage.errors import InputError

if TYPE_CHECKING:
    from icdcode.records.writing import Writer


def main(
    source: Source,
    task: Task,
    hyper: Hyperparameters,
    output: Output,
    writer: "Writer | None" = None,
) -> None:
    source.check()
    task.check()
    if not output.data_dir and not output.run_dir:
        raise InputError("Give --data_dir, a folder for the prepared notes.")
    data_dir = output.folders()[1] if output.run_dir else Path(output.data_dir).expanduser()
    private.check_folder(data_dir, "--data_dir")

    from icdcode.records.build import prepare
    from icdcode.records.data_folder import keep
    from icdcode.records.summary import cut_short, render

    if output.data_dir:
        keep(data_dir)
    summary = prepare(
        source, task, MODELS[hyper.model].rule, data_dir, writer, hyper.code_set
    ).summary
    with private.claim_folder(data_dir, "--data_dir", wait=True):
        path = data_dir / "summary.json"
        stored = json.loads(path.read_bytes())
        private.write_json(path, stored | {"cut_short": cut_short(stored, hyper.max_tokens)})
    print(render(summary, hyper.max_tokens))
    print(f"\n{data_dir} can be turned back into the notes. Guard it as you would them.")


if __name__ == "__main__":
    do_without_keras()
    cli.run(__doc__, main, Source, Task, Hyperparameters, Output)
