"""A model's scores on labelled examples, beside the truth: all that any metric needs."""

import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.storage.errors import InputError
from icdcode.storage.private import whole_file

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Scored:
    """One row an example. Columns run: trained labels, untrained labels, labels the model lacks."""

    probabilities: np.ndarray  # (examples, trained)
    untrained: sparse.csr_array  # (examples, untrained); only the scores worth keeping
    gold: sparse.csr_array  # (examples, trained + untrained + lacking)
    patients: np.ndarray  # (examples,) group numbers, never ids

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

    def chosen(self) -> "Scored":
        """The same examples, over the trained labels alone."""
        gold = self.gold[:, : self.trained]
        return Scored(self.probabilities, self.untrained[:, :0], gold, self.patients)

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

    def assigned(self, threshold: float) -> sparse.csr_array:
        """Where the probability is at least `threshold`, which is above 0; shaped like `gold`."""
        assigned = sparse.hstack(
            [sparse.csr_array(self.probabilities >= threshold), self.untrained >= threshold],
            format="csr",
        )
        assigned.resize(self.gold.shape)
        return assigned

    def save(self, path: Path) -> None:
        arrays = {
            f"{name}_{part}": getattr(getattr(self, name), part)
            for name in ("untrained", "gold")
            for part in ("data", "indices", "indptr", "shape")
        }
        with whole_file(path) as scratch, scratch.open("wb") as file:
            np.savez(
                file,
                format_version=FORMAT_VERSION,
                probabilities=self.probabilities,
                patients=self.patients,
                **arrays,
            )

    @classmethod
    def load(cls, path: Path) -> "Scored":
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                if (found := stored["format_version"]) != FORMAT_VERSION:
                    raise InputError(f"{path} has format version {found}. Upgrade icdcode.")
                untrained, gold = (
                    sparse.csr_array(
                        tuple(stored[f"{name}_{part}"] for part in ("data", "indices", "indptr")),
                        shape=tuple(stored[f"{name}_shape"]),
                    )
                    for name in ("untrained", "gold")
                )
                return cls(stored["probabilities"], untrained, gold, stored["patients"])
        except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"{path} is damaged. Restore it, or train the run again.") from None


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
