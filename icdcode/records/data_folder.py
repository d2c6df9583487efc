"""The life of a data folder. It can be turned back into notes, so only a named one is kept."""

import logging
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from icdcode.config.settings import Output
from icdcode.records.dataset import MANIFEST, SUMMARY, VECTORS
from icdcode.storage import private

_NAMED, _USER = ".named", ".user-"

_log = logging.getLogger(__name__)


def keep(data_dir: Path) -> None:
    """Marks a folder that the user named, so that it stays even if it is another run's default."""
    with private.claim_folder(data_dir, "--data_dir", wait=True):
        (data_dir / _NAMED).touch(mode=0o600)


@contextmanager
def data_folder(output: Output) -> Iterator[Path]:
    """The folder to prepare notes in. The last process to leave a default one deletes it.

    It stays while a run is unfinished, so that resuming need not prepare the notes again.
    """
    run_dir, data_dir = output.folders()
    if output.data_dir:
        keep(data_dir)
        yield data_dir
        return
    presence = FileLock(data_dir / f"{_USER}{secrets.token_hex(8)}", mode=0o600)
    with private.claim_folder(data_dir, "--data_dir", wait=True):
        presence.acquire()
    try:
        yield data_dir
    except BaseException:
        presence.release()
        if any(run_dir.glob("**/progress/started.json")):
            _log.warning("%s holds the notes until this run has finished.", data_dir)
        else:
            _delete(data_dir)
        raise
    presence.release()
    _delete(data_dir)


def _delete(data_dir: Path) -> None:
    """Removes what icdcode put there, and the folder itself if nothing else is in it."""
    with private.claim_folder(data_dir, "--data_dir", wait=True):
        users = list(data_dir.glob(f"{_USER}*"))
        if (data_dir / _NAMED).exists() or any(map(_is_held, users)):
            return
        for folder in [*(x.parent for x in data_dir.glob(f"*/{MANIFEST}")), data_dir / VECTORS]:
            shutil.rmtree(folder, ignore_errors=True)
        for path in [*users, data_dir / SUMMARY]:
            path.unlink(missing_ok=True)
    marks = {*private.FOLDER_FILES, private.MARK}
    with suppress(FileNotFoundError):  # Another process may be leaving too.
        if {entry.name for entry in data_dir.iterdir()} <= marks:
            shutil.rmtree(data_dir)


def _is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0, mode=0o600):
            return False
    except Timeout:
        return True
