"""The folder of a series of runs: the folds of a cross-validation, a search or a grid."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icdcode.storage import private
from icdcode.storage.errors import InputError
from icdcode.training.run import require_same

FORMAT_VERSION = 1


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
        private.write_json(record, {"format_version": FORMAT_VERSION, "settings": settings})
        yield


def check_series(run_dir: Path, kind: str, settings: dict[str, Any]) -> None:
    """Refuses to add to a series whose results came from other data or settings."""
    remedy = "Give --run_dir a new folder, or add --overwrite to start again."
    stored = private.read_json(run_dir / f"{kind}.json", FORMAT_VERSION, remedy)["settings"]
    wanted = json.loads(json.dumps(settings))
    require_same(f"The work in {run_dir}", stored, wanted)
