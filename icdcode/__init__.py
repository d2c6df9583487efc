"""Assigns ICD codes to clinical notes and shows the words behind each code."""

import importlib
import os
from typing import TYPE_CHECKING, Any

from icdcode.api import fit
from icdcode.inference.loading import load
from icdcode.inference.results import Code, Prediction, Span, StayStep
from icdcode.storage.errors import InputError
from icdcode.text.notes import Admission, Note

if TYPE_CHECKING:
    from icdcode.compare import compare
    from icdcode.evaluate import evaluate
    from icdcode.text.context import context

__all__ = [
    "Admission",
    "Code",
    "InputError",
    "Note",
    "Prediction",
    "Span",
    "StayStep",
    "compare",
    "context",
    "evaluate",
    "fit",
    "load",
]

# TensorFlow reads this when first imported, which nothing above does.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def __getattr__(name: str) -> Any:
    """Imports some names when they are first asked for.

    `context` needs TensorFlow. `evaluate` and `compare` are modules that can be called, and
    `python -m` warns if it finds the module that it is to run already imported.
    """
    if name in ("compare", "evaluate"):
        return importlib.import_module(f"icdcode.{name}")
    if name != "context":
        raise AttributeError(f"module 'icdcode' has no attribute {name!r}")
    from icdcode.config.quiet import import_tensorflow

    import_tensorflow()
    from icdcode.text.context import context

    return context
