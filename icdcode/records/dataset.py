"""Prepared data as it lies on disk: shards of records, their words, and an index of examples."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.corpus.splits import Partition
from icdcode.storage.arrays import read_arrays
from icdcode.storage.errors import InputError
from icdcode.storage.formats import read_stored
from icdcode.text.rules import TokenRule

MANIFEST, INDEX = "dataset.json", "index.npz"
SUMMARY, VECTORS = "summary.json", "vectors"  # Beside the subfolders of a data folder.


@dataclass(frozen=True, eq=False)
class Dataset:
    """Examples are numbered as the rows of `targets`, and labels as its columns."""

    folder: Path
    rule: TokenRule
    words: list[str]  # By the numbers in the records; 0 is padding.
    shards: list[Path]
    unlabelled_shards: list[Path]
    unlabelled_tokens: int
    labels: list[Label]  # All of the corpus's, the chosen ones first.
    descriptions: dict[Label, str]  # The user's own.
    chosen: int
    closed: bool  # Whether a model must keep to the chosen labels.
    targets: sparse.csr_array
    first_labels: np.ndarray  # The label that each example lists first; -1 if order means nothing.
    patients: np.ndarray
    split: np.ndarray  # 0 train, 1 dev, 2 test
    lengths: np.ndarray
    task: dict[str, Any]
    summary: dict[str, Any]
    synthetic: bool
    has_patients: bool
    format: str
    inputs_digest: str  # Of the files that were read, and the flags.
    reader_digest: str  # Of the code and the rule that read them.
    corpus_digest: str  # Of the notes, whatever the file, rule or task.
    text_digest: str  # Of the tokens.
    fingerprint: str  # Of all that training reads.

    def partition(self) -> Partition:
        return Partition(*(np.flatnonzero(self.split == split) for split in range(3)))

    def mask(self, examples: np.ndarray) -> np.ndarray:
        return np.isin(np.arange(len(self.split)), examples)


def remedy(folder: Path) -> str:
    return f"Delete {folder} and run again with --notes, to prepare the notes anew."


def open_dataset(folder: Path) -> Dataset:
    stored = read_stored(folder / MANIFEST, "dataset", remedy(folder))
    for name, size in (stored["shards"] | stored["unlabelled_shards"]).items():
        if not (folder / name).is_file() or (folder / name).stat().st_size != size:
            raise InputError(f"{folder / name} is damaged or missing. {remedy(folder)}")
    index = read_arrays(folder / INDEX, remedy(folder), "index")
    labels = [Label(*label) for label in stored["labels"]]
    targets = (np.ones(len(index["indices"]), bool), index["indices"], index["indptr"])
    del stored["format_version"]
    stored |= {name: index[name] for name in ("patients", "split", "lengths", "first_labels")}
    for shards in ("shards", "unlabelled_shards"):
        stored[shards] = [folder / name for name in stored[shards]]
    stored |= {
        "rule": TokenRule.from_arrays(index),
        "words": index["words"].tobytes().decode().split(" "),
        "labels": labels,
        "descriptions": {Label(*label): text for *label, text in stored["descriptions"]},
        "targets": sparse.csr_array(targets, shape=(len(index["split"]), len(labels))),
    }
    return Dataset(folder, **stored)


def latest_dataset(data_dir: Path, rule: str) -> Dataset:
    """What was last prepared in a data folder, which must have this token rule."""
    summary = data_dir / SUMMARY
    if not summary.is_file():
        raise InputError(f"{data_dir} holds no prepared notes. Give --notes.")
    dataset = open_dataset(data_dir / read_stored(summary, "summary", remedy(summary))["records"])
    if dataset.rule.name != rule:
        raise InputError(f"{data_dir} was prepared for a model with other tokens. Give --notes.")
    return dataset
