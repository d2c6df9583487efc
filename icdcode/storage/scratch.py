"""Places for half-written files, which may hold notes and so must not outlive their process."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL = ".partial-"

# Reading returns when the process that holds the other end of the pipe has ended, however it did.
_WATCHER = "import sys; sys.stdin.read(); import shutil; shutil.rmtree(sys.argv[1], True)"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """An owner-only folder in `parent`, or else among the system's temporary files.

    It is removed on leaving. If this process is killed first, a small watcher process removes it.
    """
    folder = _scratch_name(parent or Path(tempfile.gettempdir()))
    with subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _WATCHER, folder],
        stdin=subprocess.PIPE,
        start_new_session=True,  # Out of reach of a closed terminal, and of Ctrl-C.
    ) as watcher:
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            watcher.kill()


@contextmanager
def scratch_file(destination: Path) -> Iterator[Path]:
    """A path to open and write, whose file replaces `destination` if the block succeeds.

    On Linux the file has no name until then, so even a power cut leaves nothing behind. Do not
    rename the path, or rely on its suffix.
    """
    handle = _unnamed_file(destination.parent)
    if handle is None:
        with scratch_folder(destination.parent) as folder:
            scratch = folder / destination.name
            scratch.touch(mode=0o600)
            yield scratch
            _flush(scratch)
            scratch.replace(destination)
        return
    # A link cannot replace a file, so the finished file has a scratch name for an instant.
    unnamed, named = Path(f"/proc/self/fd/{handle}"), _scratch_name(destination.parent)
    try:
        yield unnamed
        _flush(unnamed)
        os.link(
            unnamed, named, src_dir_fd=handle
        )  # With a descriptor, Python follows /proc's link.
        named.replace(destination)
    finally:
        os.close(handle)
        named.unlink(missing_ok=True)


def is_scratch(name: str) -> bool:
    return name.startswith("/proc/self/fd/") or PARTIAL in name


def _unnamed_file(folder: Path) -> int | None:
    """None where the system, or this file system, has no such thing."""
    if sys.platform == "linux" and Path("/proc/self/fd").is_dir():
        with suppress(OSError):
            return os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o600)
    return None


def _scratch_name(parent: Path) -> Path:
    return parent.absolute() / f"{PARTIAL}{secrets.token_hex(8)}"


def _flush(path: Path) -> None:
    path.chmod(0o600)
    with path.open("rb+") as written:
        os.fsync(written.fileno())
