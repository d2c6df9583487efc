"""Where a run stands, saved whole or not at all."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from icdcode.storage.arrays import read_arrays, write_arrays

_REMEDY = "Add --overwrite to train from the start."


@dataclass
class Checkpoint:
    step: int = 0
    loss: float = 0  # Summed over the epoch so far.
    seconds: float = 0
    best_score: float | None = None
    best_epoch: int = 0
    improved_epoch: int = 0  # The last to improve by enough to renew patience.
    history: list[dict[str, Any]] = field(default_factory=list)
    best: list[np.ndarray] = field(default_factory=list)  # The best epoch's weights.
    variables: list[np.ndarray] = field(default_factory=list)  # All weights and optimiser state.

    def save(self, path: Path) -> None:
        plain = {name: value for name, value in vars(self).items() if name not in _ARRAYS}
        arrays = {f"{name}_{i}": x for name in _ARRAYS for i, x in enumerate(getattr(self, name))}
        write_arrays(path, arrays | {"plain": json.dumps(plain)})

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        stored = read_arrays(path, _REMEDY)
        arrays: dict[str, Any] = {
            name: [x for key, x in stored.items() if key.startswith(f"{name}_")] for name in _ARRAYS
        }
        return cls(**json.loads(str(stored["plain"])), **arrays)


_ARRAYS = ("best", "variables")
