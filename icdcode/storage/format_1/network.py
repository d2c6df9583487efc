"""Writes out the settings that the layers of format 1 left implicit."""

from typing import Any


def config(stored: dict[str, Any]) -> dict[str, Any]:
    """The `config.json` inside a run's `model.keras`."""
    return stored
