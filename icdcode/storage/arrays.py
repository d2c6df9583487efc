"""Named arrays in one file, written whole and read without pickle."""

import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from icdcode.storage.errors import InputError
from icdcode.storage.formats import FORMAT_VERSION, upgrade
from icdcode.storage.private import whole_file


def write_arrays(path: Path, arrays: Mapping[str, Any], compress: bool = False) -> None:
    save = np.savez_compressed if compress else np.savez
    with whole_file(path) as scratch, scratch.open("wb") as file:
        save(file, allow_pickle=False, **{**arrays, "format_version": FORMAT_VERSION})


def read_arrays(path: Path, remedy: str, kind: str = "") -> dict[str, np.ndarray]:
    """The arrays in the present format. The zip format's checksums find any damage."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            arrays = dict(stored)
    except (FileNotFoundError, ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged or missing. {remedy}") from None
    version = int(arrays.pop("format_version", 1))  # Format 1 marked only some files.
    return upgrade(kind, arrays, version, path)
