"""Output that only its owner can read, and that appears whole or not at all."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from icdcode.storage.errors import InputError
from icdcode.storage.scratch import PARTIAL, is_scratch, scratch_file

MARK = ".icdcode"  # In every folder that icdcode has claimed.
FOLDER_FILES = {".gitignore", ".lock"}


def make_folder(path: Path) -> Path:
    """Creates an output folder that other users and git both keep out of."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    if not (path / ".gitignore").exists():
        (path / ".gitignore").write_text("*\n")
    return path


def check_folder(path: Path, flag: str) -> None:
    """Refuses an output folder that holds files which icdcode did not put there."""
    if path.is_file():
        raise InputError(f"{path} is a file. Give {flag} a folder.")
    names = {entry.name for entry in path.iterdir()} if path.exists() else set()
    if names - FOLDER_FILES and not names & {MARK, "run.json"}:
        raise InputError(f"{path} holds other files. Give {flag} a new or empty folder.")


@contextmanager
def claim_folder(path: Path, flag: str, wait: bool = False) -> Iterator[Path]:
    """Holds an output folder for this process alone."""
    check_folder(path, flag)
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path / MARK).touch(mode=0o600)
    lock = FileLock(make_folder(path) / ".lock", timeout=-1 if wait else 0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is writing to {path}. Wait for it, or give {flag} another folder."
        ) from None
    try:
        for left in path.glob(f"{PARTIAL}*"):  # Left by a power cut, for instance.
            # The watcher of a process that has just been killed may be removing it too.
            shutil.rmtree(left, ignore_errors=True) if left.is_dir() else left.unlink(
                missing_ok=True
            )
        yield path
    finally:
        lock.release()


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yields a scratch path to write, which takes the place of `path` only on success."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with scratch_file(path) as scratch:
            yield scratch
    except OSError as error:
        # A failed write does not say where, and the scratch path would mean nothing to a user.
        if not error.filename or is_scratch(str(error.filename)):
            error.filename, error.filename2 = str(path), None
        raise


def write_text(path: Path, text: str) -> None:
    with whole_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False, allow_nan=False) + "\n")


def file_digest(path: Path) -> str:
    """Of a file's content, or of the content of every file in a folder."""
    if path.is_dir():
        inner = sorted(file_digest(entry) for entry in path.rglob("*") if entry.is_file())
        return hashlib.sha256("".join(inner).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
