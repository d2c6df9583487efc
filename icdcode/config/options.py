"""Settings as frozen dataclasses whose fields double as flags, checked wherever they are made."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

from icdcode.storage.errors import InputError


def option(
    default: Any,
    help: str,
    *,
    choices: Sequence[str] = (),
    low: float = -math.inf,
    high: float = math.inf,
) -> Any:
    """Declares a field of type str, int, float, bool or a tuple of one of them, or that `| None`.

    On the command line a tuple is comma-separated. `low` and `high` are inclusive.
    """
    limits = {"help": help, "choices": tuple(choices), "low": low, "high": high}
    return dataclasses.field(default=default, metadata=limits)


@dataclasses.dataclass(frozen=True)
class Options:
    """Base of every group of settings. A subclass adds its own checks in `__post_init__`."""

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            for item in value if isinstance(value, tuple) else [value]:
                if item is not None:
                    _check(field.name, item, **field.metadata)

    def as_flags(self) -> list[str]:
        """The settings that differ from their defaults, as lines of a flagfile."""
        lines = []
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value != field.default:
                text = ",".join(map(str, value)) if isinstance(value, tuple) else value
                lines.append(f"--{field.name}={text}")
        return lines


def _check(
    name: str, value: Any, help: str, choices: tuple[str, ...], low: float, high: float
) -> None:
    if choices and value not in choices:
        raise InputError(f"--{name} must be one of {', '.join(choices)}; received {value!r}.")
    if isinstance(value, int | float) and not low <= value <= high:
        allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"--{name} must be {allowed}; received {value}.")
