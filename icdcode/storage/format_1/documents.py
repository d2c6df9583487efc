"""What describes a run, a series of runs and prepared data."""

from typing import Any

import numpy as np

from icdcode.storage.format_1 import tokens

_DIGEST = 64  # Characters of a SHA-256.
_CODE_SETS = {"icd9": "2015", "icd10": "2024"}  # The releases whose titles format 1 used.
_SPLIT = {"split_method": "stratified"}  # Format 1 had no other.


def run(stored: dict[str, Any]) -> dict[str, Any]:
    """`run.json`."""
    task, identity = stored["task"], _identity(stored["identity"])
    identity["data"] |= {
        "notes": stored["corpus_digest"],
        "labels": [task[name] for name in ("level", "top", "min_count", "require_label")],
    }
    system = stored["labels"][0][0]
    code_set = _CODE_SETS.get(system.partition("_")[0])
    return stored | {"identity": identity, "code_set": code_set, "task": task | _SPLIT}


def started(stored: dict[str, Any]) -> dict[str, Any]:
    """An unfinished run cannot go on, since its checkpoint has learnt words that name patients."""
    return stored | {"identity": None}


def series(stored: dict[str, Any]) -> dict[str, Any]:
    """`search.json`, `folds.json` and `grid.json`."""
    return stored | {"settings": _identity(stored["settings"])}


def dataset(stored: dict[str, Any]) -> dict[str, Any]:
    """`dataset.json`. With no reader on record, it is never taken for a cache of the notes."""
    return stored | {"reader_digest": "", "task": stored["task"] | _SPLIT}


def index(arrays: dict[str, Any]) -> dict[str, Any]:
    """The `index.npz` beside it. Format 1 did not keep the order of an example's codes."""
    return tokens.index(arrays) | {"first_labels": np.full(len(arrays["split"]), -1, np.int32)}


def _identity(identity: dict[str, Any]) -> dict[str, Any]:
    """Format 1 joined a digest of the tokens to one of the split; a grid had one of the notes.

    The first is dropped, because the same notes now give other tokens.
    """
    digests = identity.get("data", "")
    data = {"notes": digests} if len(digests) == _DIGEST else {"split": digests[_DIGEST:]}
    return identity | {"data": data | _SPLIT}
