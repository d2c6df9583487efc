"""The settings of a model and of a run. Importing this loads no numerical library."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icdcode.config.models import MODELS
from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError

MOST_SEEDS = 100


@dataclass(frozen=True)
class Hyperparameters(Options):
    """The model. Each has its own defaults, and refuses a flag that it cannot use."""

    model: str = option(
        "evidence_cnn", f"The model to train: {', '.join(MODELS)}, or one from another package."
    )
    embedding: str | None = option(None, "The kind of word2vec.", choices=["cbow", "skipgram"])
    embedding_dim: int | None = option(None, "Size of a word vector.", low=1, high=4096)
    vectors: str | None = option(None, "A word2vec or GloVe file to use in place of training one.")
    dropout: float | None = option(None, "Share of values dropped in training.", low=0, high=0.95)
    learning_rate: float | None = option(None, "Adam's step size.", low=1e-8, high=1)
    l2: float | None = option(None, "Weight of the L2 penalty.", low=0, high=1)
    filter_size: tuple[int, ...] | None = option(
        None,
        "Words that a filter spans; kim_cnn and multirescnn take several, as in 3,4,5.",
        low=1,
        high=32,
    )
    num_filters: int | None = option(None, "Filters of each size.", low=1, high=4096)
    units: int | None = option(None, "LSTM units in each direction of laat.", low=1, high=4096)
    batch_size: int | None = option(None, "Examples in a training step.", low=1, high=4096)
    epochs: int | None = option(None, "Most passes over the training notes.", low=1)
    patience: int | None = option(None, "Epochs without improvement before stopping.", low=1)
    precision: str | None = option(
        None,
        "Arithmetic of large products in training; auto is bfloat16 where the processor has it.",
        choices=["auto", "float32"],
    )
    label_weights: str | None = option(
        None, "A table of codes and weights, or 'causes' to favour diseases over symptoms."
    )
    terms: str | None = option(
        None, "A table of your own abbreviations and phrases, with the meaning or code of each."
    )
    constants: tuple[str, ...] | None = option(
        None, "Changes constants of evidence_cnn, as in reach=6,mining=false."
    )
    code_set: str | None = option(
        None, "A folder or zip of the CDC's ICD-10-CM files for another year, which the run keeps."
    )
    rules: str | None = option(
        None,
        "The checks on the set of codes: those that the corpus keeps to (auto, the default), all,"
        " or none.",
        choices=["auto", "official", "none"],
    )
    max_tokens: int = option(0, "Cuts training notes to this many tokens; 0 cuts none.", low=0)
    target_precision: float | None = option(
        None, "Sets the threshold for this precision, in place of the best F1.", low=0.01, high=1
    )
    seed: int = option(0, "Seed of initial weights, batches and dropout.", low=0, high=2**31 - 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        usable = {"target_precision", "code_set", "rules", *MODELS[self.model].defaults}
        for field in dataclasses.fields(self):
            given = field.default is None and getattr(self, field.name) is not None
            if given and field.name not in usable:
                raise InputError(f"--model={self.model} cannot use --{field.name}. Leave it out.")
        if self.filter_size == ():
            raise InputError("--filter_size is empty. Give it a value, or leave it out.")
        if len(self.filter_size or ()) > 1 and not MODELS[self.model].several_widths:
            raise InputError(f"--model={self.model} takes one --filter_size.")

    def files(self) -> dict[str, Path]:
        """The files that these settings name, by flag. Each must exist."""
        named = {"vectors": self.vectors, "label_weights": self.label_weights, "terms": self.terms}
        files = {name: Path(path) for name, path in named.items() if path and path != "causes"}
        for name, path in files.items():
            if not path.is_file():
                raise InputError(f"{path} does not exist. Check --{name}.")
        if self.code_set:
            files["code_set"] = Path(self.code_set).expanduser()
            if not files["code_set"].exists():
                raise InputError(f"{self.code_set} does not exist. Check --code_set.")
        return files

    def resolved(self) -> dict[str, Any]:
        """Every setting that the model uses, with its default where none was given."""
        given = {k: v for k, v in dataclasses.asdict(self).items() if v is not None}
        return {"target_precision": None} | MODELS[self.model].defaults | given


@dataclass(frozen=True)
class Output(Options):
    """The run."""

    run_dir: str = option("", "Folder for the model, its metrics and TensorBoard's logs.")
    data_dir: str = option(
        "", "Keeps prepared notes here. Without it, they are deleted when the run has finished."
    )
    overwrite: bool = option(False, "Replaces a run that had other data or settings.")
    folds: int = option(0, "Cross-validates over this many folds, by patient.", low=0, high=100)
    seeds: tuple[int, ...] = option(
        (),
        "Repeats the run and reports the spread: a count of seeds from --seed on, or a list.",
        low=0,
        high=2**31 - 1,
    )
    tuned_on: str = option("", "Set by best.flags: a digest of the notes that a search saw.")
    distribute: bool = option(False, "Shares each batch among all of this machine's GPUs.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folds == 1:
            raise InputError("--folds must be at least 2, or 0 for a single split.")
        if self.seeds and self.folds:
            raise InputError("Give --seeds or --folds, not both.")
        count = self.seeds[0] if len(self.seeds) == 1 else len(set(self.seeds))
        if self.seeds and not 2 <= count <= MOST_SEEDS:
            raise InputError(f"--seeds must be a count from 2 to {MOST_SEEDS}, or list that many.")

    def seeds_from(self, first: int) -> list[int]:
        if len(self.seeds) == 1:
            return list(range(first, first + self.seeds[0]))
        return list(dict.fromkeys(self.seeds))

    def folders(self) -> tuple[Path, Path]:
        """The run folder and the data folder."""
        if not self.run_dir:
            raise InputError("Give --run_dir, a folder for the model.")
        run_dir = Path(self.run_dir).expanduser()
        data_dir = Path(self.data_dir or f"{run_dir.resolve()}.data").expanduser()
        run, data = run_dir.resolve(), data_dir.resolve()
        if data.is_relative_to(run) or run.is_relative_to(data):
            raise InputError(
                "--data_dir and --run_dir must lie outside each other: prepared data can be "
                "turned back into notes, and a run folder is made to be handed on."
            )
        return run_dir, data_dir
