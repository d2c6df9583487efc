"""Lets one name be both a command, as in `python -m icdcode.evaluate`, and a function."""

import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any


def make_callable(module: str, function: Callable[..., Any]) -> None:
    """Makes calling the module call the function.

    Importing a module binds it to its name in the package, which would replace a plain function
    of that name.
    """
    members = {"__call__": staticmethod(function)}
    sys.modules[module].__class__ = type("CallableModule", (ModuleType,), members)
