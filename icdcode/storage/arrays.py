"""Named arrays in one file, written whole and read without pickle."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from icdcode.storage.errors import InputError
from icdcode.storage.private import whole_file


def write_arrays(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    with whole_file(path) as scratch:
        (np.savez_compressed if compress else np.savez)(scratch, allow_pickle=False, **arrays)


def read_arrays(path: Path, remedy: str) -> dict[str, np.ndarray]:
    """The zip format's checksums find any damage."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            return dict(stored)
    except (FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged or missing. {remedy}") from None
