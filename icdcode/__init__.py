"""Assigns ICD codes to clinical notes and shows the words behind each code."""

import os

from icdcode.api import fit, load
from icdcode.inference.results import Code, Prediction, Span, StayStep
from icdcode.storage.errors import InputError
from icdcode.text.notes import Admission, Note

__all__ = [
    "Admission",
    "Code",
    "InputError",
    "Note",
    "Prediction",
    "Span",
    "StayStep",
    "fit",
    "load",
]

# TensorFlow reads this when first imported, which nothing above does.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
