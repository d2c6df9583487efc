"""A model's scores on labelled examples, beside the truth: all that any metric needs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.storage.arrays import read_arrays, write_arrays
from icdcode.storage.errors import InputError

_MATRICES = ("untrained", "gold", "changes")
_PARTS = ("data", "indices", "indptr")
_REMEDY = "Restore it, or train the run again."


@dataclass(frozen=True)
class Scored:
    """One row an example. Columns run: trained labels, untrained labels, labels the model lacks."""

    probabilities: np.ndarray  # (examples, trained)
    untrained: sparse.csr_array  # (examples, untrained); only the scores worth keeping
    gold: sparse.csr_array  # (examples, trained + untrained + lacking)
    patients: np.ndarray  # (examples,) group numbers, never ids
    # Like `gold`: -1 where a check withheld a code at the run's threshold, 1 where it added one.
    changes: sparse.csr_array | None = None
    numbers: np.ndarray | None = None  # Each example's number in the prepared data. Not saved.

    def __post_init__(self) -> None:
        tidy = {
            "probabilities": np.asarray(self.probabilities, np.float32),
            "untrained": _canonical(self.untrained, np.float32),
            "gold": _canonical(self.gold, bool),
            "patients": np.unique(self.patients, return_inverse=True)[1],
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)
        shapes = {name: value.shape for name, value in tidy.items()}
        if len({shape[0] for shape in shapes.values()}) > 1 or self.gold.shape[1] < self.emitted:
            raise ValueError(f"Scores and gold labels do not line up; received {shapes}.")

    @property
    def examples(self) -> int:
        return self.probabilities.shape[0]

    @property
    def trained(self) -> int:
        return self.probabilities.shape[1]

    @property
    def emitted(self) -> int:
        """The number of labels that the model can assign."""
        return self.trained + self.untrained.shape[1]

    def trained_only(self) -> "Scored":
        """The same examples, over the trained labels alone."""
        return self.columns(np.arange(self.trained))

    def columns(self, kept: np.ndarray) -> "Scored":
        """The same examples, over the labels with these rising numbers."""
        dense, rest, _ = np.split(kept, np.searchsorted(kept, [self.trained, self.emitted]))
        return Scored(
            self.probabilities if len(dense) == self.trained else self.probabilities[:, dense],
            self.untrained[:, rest - self.trained],
            self.gold[:, kept],
            self.patients,
            None if self.changes is None else self.changes[:, kept],
            self.numbers,
        )

    def rows(self, kept: np.ndarray) -> "Scored":
        """Some of the examples, in the order given."""
        if np.array_equal(kept, np.arange(self.examples)):
            return self
        parts = {name: part[kept] for name, part in vars(self).items() if part is not None}
        return Scored(**parts)

    def checked(self, changes: sparse.csr_array) -> "Scored":
        """With the checks' changes, which may have columns for codes that no example has."""
        gold = self.gold.copy()
        gold.resize(changes.shape)
        return replace(self, gold=gold, changes=changes)

    def gold_scores(self) -> np.ndarray:
        """The score of each entry of `gold`, row by row; -1 where the model gave none."""
        rows, columns = self.gold.nonzero()
        scores = np.full(len(rows), -1, np.float32)
        dense = columns < self.trained
        scores[dense] = self.probabilities[rows[dense], columns[dense]]
        rest = ~dense & (columns < self.emitted)
        if rest.any():
            kept = self.untrained[rows[rest], columns[rest] - self.trained]
            scores[rest] = np.where(kept > 0, kept, -1)
        return scores

    def reaching(self, threshold: float) -> sparse.csr_array:
        """Where the probability is at least `threshold`, which is above 0; shaped like `gold`."""
        reaching = sparse.hstack(
            [sparse.csr_array(self.probabilities >= threshold), self.untrained >= threshold],
            format="csr",
        )
        reaching.resize(self.gold.shape)
        return reaching

    def assigned(self, threshold: float) -> sparse.csr_array:
        """The codes that a user gets: those that reach the threshold, after the checks."""
        reaching = self.reaching(threshold)
        return reaching if self.changes is None else reaching.astype(np.int8) + self.changes > 0

    def save(self, path: Path) -> None:
        arrays = {
            f"{name}_{part}": getattr(matrix, part)
            for name in _MATRICES
            if (matrix := getattr(self, name)) is not None
            for part in (*_PARTS, "shape")
        }
        write_arrays(
            path, {"probabilities": self.probabilities, "patients": self.patients} | arrays
        )

    @classmethod
    def load(cls, path: Path) -> "Scored":
        stored = read_arrays(path, _REMEDY)
        try:
            matrices = {
                name: sparse.csr_array(
                    tuple(stored[f"{name}_{part}"] for part in _PARTS), shape=tuple(shape)
                )
                for name in _MATRICES
                if (shape := stored.get(f"{name}_shape")) is not None
            }
            return cls(stored["probabilities"], patients=stored["patients"], **matrices)
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. {_REMEDY}") from None


def gold_in_order(
    targets: sparse.csr_array, labels: Sequence[Label], model_labels: Sequence[Label]
) -> sparse.csr_array:
    """Moves the columns of `targets`, named by `labels`, so that the model's labels come first."""
    numbers = {label: number for number, label in enumerate(model_labels)}
    columns = np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int32)
    moved = (targets.data, columns[targets.indices], targets.indptr)
    return sparse.csr_array(moved, shape=(targets.shape[0], len(numbers)))


def _canonical(matrix: sparse.csr_array, dtype: type) -> sparse.csr_array:
    """A copy with sorted columns and no stored zeros, so that entries can be walked in order."""
    tidy = sparse.csr_array(matrix, dtype=dtype, copy=True)
    tidy.sum_duplicates()
    tidy.eliminate_zeros()
    return tidy
