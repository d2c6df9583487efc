"""The table of models. It names each one without importing it, so flags are checked at once."""

from dataclasses import dataclass
from typing import Any

from icdcode.storage.errors import InputError

ENTRY_POINTS = "icdcode.models"


@dataclass(frozen=True)
class ModelEntry:
    """A model's token rule, and the default of each setting that it can use."""

    rule: str
    defaults: dict[str, Any]
    module: str = ""  # Defines its `ARCHITECTURE`. Ours are in `icdcode.models`, under their names.
    several_widths: bool = False  # Whether --filter_size may be a list.

    @property
    def neural(self) -> bool:
        return "learning_rate" in self.defaults


class _Models(dict[str, ModelEntry]):
    """Our own models. Any other name is looked for among installed packages' entry points."""

    def __missing__(self, name: str) -> ModelEntry:
        from importlib.metadata import entry_points

        installed = entry_points(group=ENTRY_POINTS)
        if name not in installed.names:
            raise InputError(
                f"--model must be one of {', '.join([*self, *sorted(installed.names)])}; "
                f"received {name!r}. If another package has this model, install it."
            )
        entry: ModelEntry = installed[name].load()
        return entry


_WORDS = {"embedding": "skipgram", "embedding_dim": 100, "vectors": None}
_LOOP = {"batch_size": 16, "epochs": 100, "patience": 8, "l2": 1e-6, "label_weights": None}
NEURAL = _WORDS | _LOOP | {"dropout": 0.2, "learning_rate": 1e-3}  # A start for any network.
_CNN = _WORDS | _LOOP | {"precision": "auto"}

_OURS = {
    "evidence_cnn": ModelEntry(
        "clinical",
        _CNN
        | {"dropout": 0.3, "learning_rate": 4e-3, "filter_size": (3,), "num_filters": 128}
        | {"epochs": 30, "patience": 5, "terms": None, "constants": ()},
    ),
    "attention_cnn": ModelEntry(
        "thesis",
        _CNN | {"dropout": 0.5, "learning_rate": 3e-3, "filter_size": (4,), "num_filters": 128},
    ),
    "kim_cnn": ModelEntry(
        "thesis",
        NEURAL | {"learning_rate": 3e-3, "filter_size": (4,), "num_filters": 500},
        several_widths=True,
    ),
    "ha_gru": ModelEntry("thesis", NEURAL | {"dropout": 0.3, "learning_rate": 3e-3, "patience": 4}),
    "laat": ModelEntry(
        "thesis", NEURAL | {"dropout": 0.3, "units": 256, "batch_size": 8, "patience": 5}
    ),
    "multirescnn": ModelEntry(
        "thesis",
        NEURAL | {"filter_size": (3, 5, 9, 15, 19, 25), "num_filters": 50},
        several_widths=True,
    ),
    "logistic": ModelEntry("thesis", _WORDS),
    "sparse_linear": ModelEntry("clinical", {}),
}
MODELS = _Models(_OURS)
