"""Writes out how format 1 read text, where it left that to the code of its day."""

import json
from typing import Any

import numpy as np

_LACKED = ("rewrites", "compounds", "ligatures", "squeezes", "gaps", "cues", "headings")
_ROOTS = [
    (
        "^(.{4,}?)(?:acion|cion|ion|amient|imient|ament|ing|ated|ed|ad|id|idad|atic|ic|ical|al|ar"
        "|os|ativ|iv|ant|ent|enc|anc|in|at)$",
        r"\1",
    ),
    ("^(.{10}).+", r"\1"),
]


def vocabulary(arrays: dict[str, Any]) -> dict[str, Any]:
    """A run's `vocabulary.npz`."""
    return _token_rule(arrays)


def index(arrays: dict[str, Any]) -> dict[str, Any]:
    """The `index.npz` of prepared data."""
    return _token_rule(arrays)


def _token_rule(arrays: dict[str, Any]) -> dict[str, Any]:
    """Its tokens had no marks but their breaks, and it knew no cues or headings."""
    kept = dict(arrays)
    reading = json.loads(str(kept.pop("patterns"))) | {"roots": _ROOTS}
    reading |= {name: [] for name in _LACKED}
    return kept | {
        "shape": np.zeros(1, np.uint16),
        "reading": np.frombuffer(json.dumps(reading).encode(), np.uint8),
    }
