"""Chooses the labels that a run trains."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.corpus.splits import Partition
from icdcode.records.dataset import Dataset
from icdcode.storage.errors import InputError


@dataclass(frozen=True, eq=False)
class TrainedLabels:
    labels: list[Label]
    numbers: np.ndarray  # For each of the dataset's labels, its place in `labels`, or -1.
    targets: sparse.csr_array  # (all examples, labels)
    counts: np.ndarray  # Training examples with each label.


def choose_labels(dataset: Dataset, partition: Partition) -> TrainedLabels:
    """The labels that the user chose, or else those of the training and validation examples."""
    seen = dataset.targets[np.concatenate([partition.train, partition.dev])].sum(axis=0)
    columns = np.arange(dataset.chosen) if dataset.closed else np.flatnonzero(seen)
    targets = dataset.targets[:, columns]
    counts = targets[partition.train].sum(axis=0)
    if not counts.any():
        raise InputError("No training note has one of the chosen codes. Check the splits.")
    numbers = np.full(len(dataset.labels), -1, np.int32)
    numbers[columns] = np.arange(len(columns))
    return TrainedLabels([dataset.labels[column] for column in columns], numbers, targets, counts)
