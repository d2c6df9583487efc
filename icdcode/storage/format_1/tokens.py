"""Writes out how format 1 read text, where it left that to the code of its day."""

from typing import Any


def vocabulary(arrays: dict[str, Any]) -> dict[str, Any]:
    """A run's `vocabulary.npz`."""
    return _token_rule(arrays)


def index(arrays: dict[str, Any]) -> dict[str, Any]:
    """The `index.npz` of prepared data."""
    return _token_rule(arrays)


def _token_rule(arrays: dict[str, Any]) -> dict[str, Any]:
    return arrays
