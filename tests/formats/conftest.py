import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path) -> Path:
    """A fresh copy of what the first release wrote, from synthetic notes."""
    with tarfile.open(Path(__file__).parent / "version_1/stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path
