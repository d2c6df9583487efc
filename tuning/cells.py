"""The cells of a grid, and the settings of each. This loads no numerical library."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from icdcode.config import cli
from icdcode.config.models import MODELS
from icdcode.config.options import Options, option
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.storage.errors import InputError
from tuning import thesis

EMBEDDINGS = {"cbow": "CBOW", "skipgram": "skip-gram"}
LEVELS = {"code": "codes", "category": "categories"}


@dataclass(frozen=True)
class Grid(Options):
    """The grid. Each axis takes a list, separated by commas."""

    model: tuple[str, ...] = option(
        thesis.MODELS,
        "Models.",
        choices=[name for name, entry in MODELS.items() if "embedding" in entry.defaults],
    )
    embedding: tuple[str, ...] = option(
        tuple(EMBEDDINGS), "Kinds of word2vec.", choices=list(EMBEDDINGS)
    )
    embedding_dim: tuple[int, ...] = option(thesis.SIZES, "Sizes of a vector.", low=1, high=4096)
    level: tuple[str, ...] | None = option(
        None, "Tasks; by default both, if the labels are ICD codes.", choices=list(LEVELS)
    )
    model_flags: tuple[str, ...] = option(
        (), "Flagfiles, such as a search's best.flags, each with the settings of one model."
    )
    folds: int = option(10, "Folds of cross-validation in each cell.", low=2, high=100)
    dry_run: bool = option(False, "Prints the number of fits and the time estimate, and stops.")

    def __post_init__(self) -> None:
        super().__post_init__()
        for axis in ("model", "embedding", "embedding_dim", "level"):
            if getattr(self, axis) == ():
                raise InputError(f"--{axis} is empty. Give it a value, or leave it out.")


@dataclass(frozen=True)
class Cell:
    level: str
    hyper: Hyperparameters
    tuned_on: str = ""

    @property
    def key(self) -> tuple[Any, ...]:
        return self.level, self.hyper.model, self.hyper.embedding, self.hyper.embedding_dim

    @property
    def name(self) -> str:
        return "-".join(map(str, self.key))


def plan(grid: Grid, shared: dict[str, Any]) -> list[Cell]:
    """Every cell, those that share word2vec next to each other.

    A setting in `shared` goes to each model that can use it, and outranks `--model_flags`.
    """
    own = _read_model_flags(grid)
    models = {}
    unused = set(shared)
    for model in grid.model:
        base, tuned_on = own.get(model, (Hyperparameters(model=model), ""))
        usable = {
            name: value for name, value in shared.items() if name in {*base.resolved(), "code_set"}
        }
        unused -= set(usable)
        models[model] = dataclasses.replace(base, **usable), tuned_on
    if unused:
        raise InputError(f"No model of this grid can use --{min(unused)}. Leave it out.")
    cells = (
        Cell(level, dataclasses.replace(hyper, embedding=embedding, embedding_dim=size), tuned_on)
        for level in grid.level or LEVELS
        for size in sorted(grid.embedding_dim)
        for embedding in grid.embedding
        for hyper, tuned_on in models.values()
    )
    return list(dict.fromkeys(cells))


def _read_model_flags(grid: Grid) -> dict[str, tuple[Hyperparameters, str]]:
    found = {}
    for path in grid.model_flags:
        hyper, output, *_ = cli.parse([f"--flagfile={path}"], Hyperparameters, Output, Source, Task)
        if hyper.model in found:
            raise InputError(f"--model_flags has two files for {hyper.model}. Leave one out.")
        if hyper.vectors:
            raise InputError(f"{path} has --vectors, but the grid trains its own. Leave it out.")
        found[hyper.model] = hyper, output.tuned_on
    return found
