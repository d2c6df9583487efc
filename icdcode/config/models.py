"""The table of models. It names each one without importing it, so flags are checked at once."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ModelEntry:
    """A model's token rule, and the default of each setting that it can use.

    The module of the same name in this package defines its `ARCHITECTURE`.
    """

    rule: str
    defaults: dict[str, Any]

    @property
    def neural(self) -> bool:
        return "learning_rate" in self.defaults


_WORDS = {"embedding": "skipgram", "embedding_dim": 100, "vectors": None}
_LOOP = {"batch_size": 16, "epochs": 100, "patience": 8, "l2": 1e-6, "label_weights": None}
_CNN = _WORDS | _LOOP | {"precision": "auto"}

MODELS = {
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
        _WORDS
        | _LOOP
        | {"dropout": 0.2, "learning_rate": 3e-3, "filter_size": (4,), "num_filters": 500},
    ),
    "ha_gru": ModelEntry(
        "thesis", _WORDS | _LOOP | {"dropout": 0.3, "learning_rate": 3e-3, "patience": 4}
    ),
    "logistic": ModelEntry("thesis", _WORDS),
    "sparse_linear": ModelEntry("clinical", {}),
}
