"""The version of all that icdcode stores, and the steps that bring older data up to it.

A migration is a function from data to data. It runs in memory each time that older data is opened,
so the rest of icdcode knows only the present format, and opening never changes a user's folder.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from icdcode.storage import private
from icdcode.storage.errors import InputError

FORMAT_VERSION = 2

Stored = dict[str, Any]


def _migrations(version: int) -> dict[str, Callable[[Stored], Stored]]:
    """What takes each kind of data to the next version. A kind that is absent did not change."""
    # Imported here, since they load NumPy and only older data needs them.
    from icdcode.storage.format_1 import documents, network, tokens

    from_1 = {
        "run": documents.run,
        "started": documents.started,
        "series": documents.series,
        "dataset": documents.dataset,
        "index": documents.index,
        "vocabulary": tokens.vocabulary,
        "network": network.config,
    }
    return {1: from_1}[version]


def upgrade(kind: str, stored: Stored, version: Any, path: Path) -> Stored:
    """What `path` would hold if it had been written in the present format."""
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}, and this icdcode reads versions up to "
            f"{FORMAT_VERSION}. Upgrade icdcode."
        )
    for step in range(int(version), FORMAT_VERSION):
        if migration := _migrations(step).get(kind):
            stored = migration(stored)
    return stored


def read_stored(path: Path, kind: str, remedy: str) -> Stored:
    """A JSON object in the present format. Its `format_version` is the one it was written in."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        return upgrade(kind, stored, stored["format_version"], path)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged. {remedy}") from None


def write_stored(path: Path, content: Stored) -> None:
    """Writes a JSON object with the present `format_version`."""
    stamp = {"format_version": FORMAT_VERSION}
    private.write_json(path, stamp | content | stamp)
