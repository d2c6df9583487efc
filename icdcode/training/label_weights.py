"""How much a missed label costs in training, beside the others."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from icdcode.codes.catalogue import is_symptom
from icdcode.codes.label import Label
from icdcode.corpus.label_table import read_label_table


def label_weights(setting: str | None, labels: Sequence[Label]) -> np.ndarray:
    if not setting:
        return np.ones(len(labels), np.float32)
    if setting == "causes":
        return np.array([0.5 if is_symptom(label) else 1 for label in labels], np.float32)
    systems = sorted({label.system for label in labels})
    table = read_label_table(Path(setting), systems, ("weight",))
    return np.array([float(table.get(label, 1)) for label in labels], np.float32)
