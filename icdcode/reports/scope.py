"""The flags that `evaluate` and `compare` share. Importing this loads no numerical library."""

from dataclasses import dataclass
from pathlib import Path

from icdcode.config.options import Options, option
from icdcode.corpus.files import STANDARD_INPUT
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class Scope(Options):
    """What to score."""

    split: str = option(
        "auto",
        "The split; auto is test if there is one, else dev, else all.",
        choices=["auto", "test", "dev", "train", "all"],
    )
    level: str | None = option(
        None,
        "Scores --predictions as codes, the default, or as categories. A model has its own level.",
        choices=["code", "category"],
    )


def require_predictions(path: Path) -> None:
    if str(path) != STANDARD_INPUT and not path.exists():
        raise InputError(f"{path} does not exist. Check the path given to --predictions.")
