"""How much a missed label costs, beside the others."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icdcode.codes.catalogue import is_symptom
from icdcode.codes.label import Label
from icdcode.corpus.label_table import read_label_table
from icdcode.storage.errors import InputError

SYMPTOM_WEIGHT = 0.5
_LOWEST, _HIGHEST = 0.001, 1000


def label_weights(setting: str | None, labels: Sequence[Label]) -> np.ndarray:
    """`setting` is `causes`, or a table of codes and weights in which a code left out has 1."""
    if not setting:
        return np.ones(len(labels), np.float32)
    if setting == "causes":
        return np.array([SYMPTOM_WEIGHT if is_symptom(x) else 1 for x in labels], np.float32)
    systems = sorted({label.system for label in labels})
    table = read_label_table(Path(setting), systems, ("weight",))
    weights = {label: _number(cell, label, setting) for label, cell in table.items()}
    if weights.keys().isdisjoint(labels):
        raise InputError(f"{setting} lists no code of the training notes. Check it and --level.")
    return np.array([weights.get(label, 1) for label in labels], np.float32)


def _number(cell: str, label: Label, path: str) -> float:
    try:
        weight = float(cell.replace(",", "."))  # A decimal comma, as Spanish spreadsheets write.
    except ValueError:
        weight = math.nan
    if not _LOWEST <= weight <= _HIGHEST:
        raise InputError(
            f"In {path}, the weight of {label.code} is not a number from {_LOWEST} to {_HIGHEST}. "
            "Correct it, or leave the row out for a weight of 1."
        )
    return weight
