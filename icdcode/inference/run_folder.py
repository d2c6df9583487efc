"""A run folder: all that prediction needs, and no word of a note. It opens without TensorFlow."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from icdcode.codes.label import Label
from icdcode.storage import private
from icdcode.storage.errors import InputError
from icdcode.storage.formats import FORMAT_VERSION, read_stored, write_stored

RUN, MODEL, VOCABULARY = "run.json", "model.keras", "vocabulary.npz"
METRICS, SCORES, TENSORBOARD, PROGRESS = "metrics.json", "scores.npz", "tensorboard", "progress"
CODE_SET = "code_set.json.gz"  # Only in a run that was trained with --code_set.
REMEDY = "Restore it from a copy, or train again with --overwrite."


@dataclass(frozen=True)
class RunInfo:
    model: str
    settings: dict[str, Any]
    labels: list[Label]  # In the order of the network's outputs: the trained ones first.
    descriptions: list[str]
    trained: int
    threshold: float
    precision_curve: dict[str, Any]  # On validation notes.
    synthetic: bool
    task: dict[str, Any]
    corpus_digest: str
    identity: dict[str, Any]  # What a repeated command must match.
    checksums: dict[str, str]
    code_set: str | None = None  # The release of the codes, as a year or as "2026-04".
    checks: list[str] = dataclasses.field(default_factory=list)  # Those that --rules=auto applies.
    first_listed: dict[str, float] = dataclasses.field(default_factory=dict)  # See `learn_order`.
    format_version: int = FORMAT_VERSION  # The one that the folder was written in.

    @property
    def level(self) -> str:
        return str(self.task["level"])

    @cached_property
    def systems(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(label.system for label in self.labels))


def write_run(run_dir: Path, run: RunInfo) -> None:
    fields = {field.name: getattr(run, field.name) for field in dataclasses.fields(run)}
    write_stored(run_dir / RUN, fields)


def read_run(run_dir: str | Path) -> RunInfo:
    """Checks that the folder holds a whole model."""
    folder = Path(run_dir).expanduser()
    if not (folder / RUN).is_file():
        raise InputError(_why_no_model(folder))
    stored = read_stored(folder / RUN, "run", REMEDY)
    try:
        stored["labels"] = list(map(Label._make, stored["labels"]))
        run = RunInfo(**stored)
    except (KeyError, TypeError):
        raise InputError(f"{folder / RUN} is damaged. {REMEDY}") from None
    for name, checksum in run.checksums.items():
        if not (folder / name).is_file() or private.file_digest(folder / name) != checksum:
            raise InputError(f"{folder / name} is damaged or missing. {REMEDY}")
    return run


def _why_no_model(folder: Path) -> str:
    if (folder / PROGRESS).exists():
        return f"Training in {folder} has not finished. Run icdcode.train again to resume it."
    if inner := sorted(folder.glob(f"*/{RUN}")):
        return f"{folder} holds several runs. Give --run_dir one, such as {inner[0].parent}."
    problem = "holds no trained model" if folder.exists() else "does not exist"
    return f"{folder} {problem}. Give --run_dir the folder that icdcode.train wrote."
