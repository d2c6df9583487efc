"""The folder of a series of runs: the folds of a cross-validation, a search or a grid."""

import dataclasses
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icdcode.corpus.source import Task
from icdcode.inference.run_folder import RUN
from icdcode.storage import private
from icdcode.storage.errors import InputError
from icdcode.storage.formats import read_stored, write_stored
from icdcode.training.identity import REMEDY, require_same


def continued(task: Task, run_dir: Path, overwrite: bool) -> Task:
    """The task, split as the work that is already in `run_dir` was, unless a flag says how."""
    if overwrite or task.split_method != Task.split_method:
        return task
    for kind in ("run", "folds", "seeds", "search", "grid"):
        if (record := run_dir / f"{kind}.json").is_file():
            stored = read_stored(record, "run" if kind == "run" else "series", REMEDY)
            data = stored["identity" if kind == "run" else "settings"].get("data", {})
            return dataclasses.replace(task, split_method=data.get("split_method", "stable"))
    return task


@contextmanager
def claim_series(
    run_dir: Path, kind: str, settings: dict[str, Any], outputs: Sequence[str], overwrite: bool
) -> Iterator[None]:
    """Holds `run_dir` for a series that is new, or was begun with the same settings.

    `overwrite` removes the series' own `outputs`, which are glob patterns, and nothing else.
    """
    record = run_dir / f"{kind}.json"
    with private.claim_folder(run_dir, "--run_dir"):
        if not record.exists():
            if any(not entry.name.startswith(".") for entry in run_dir.iterdir()):
                raise InputError(
                    f"{run_dir} holds the output of another command. Give --run_dir a new folder."
                )
        elif overwrite:
            for path in [path for pattern in outputs for path in run_dir.glob(pattern)]:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        else:
            check_series(run_dir, kind, settings)
        write_stored(record, {"settings": settings})
        yield


def check_series(run_dir: Path, kind: str, settings: dict[str, Any]) -> None:
    """Refuses to add to a series whose results came from other data or settings."""
    remedy = "Give --run_dir a new folder, or add --overwrite to start again."
    stored = read_stored(run_dir / f"{kind}.json", "series", remedy)["settings"]
    if inner := min(run_dir.glob(f"*/{RUN}"), default=None):  # It may know more of the data.
        stored["data"] = read_stored(inner, "run", remedy)["identity"]["data"] | stored["data"]
    wanted = json.loads(json.dumps(settings))
    require_same(f"The work in {run_dir}", stored, wanted)
