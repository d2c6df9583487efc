"""Keeps texts out of memory, in a private temporary file that has no name."""

import tempfile
import threading
import weakref
from typing import IO

from icdcode.storage.errors import InputError


class Spool:
    """Append texts and read them, in any order. The system removes the file, even after a kill."""

    def __init__(self, *, in_memory: bool = False) -> None:
        self._file: IO[bytes] = (
            tempfile.SpooledTemporaryFile()  # noqa: SIM115
            if in_memory
            else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        )
        self._end = 0
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, text: str) -> tuple[int, int]:
        """Returns the offset and size that `read` takes."""
        data, start = text.encode("utf-8", "surrogatepass"), self._end
        try:
            self._file.seek(start)
            written = self._file.write(data)
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            raise InputError(
                f"{tempfile.gettempdir()}: {error.strerror}. Reading needs room there for one "
                "copy of the notes. Free some, or set TMPDIR to another folder."
            ) from None
        self._end += len(data)
        return start, len(data)

    def read(self, start: int, size: int) -> str:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size).decode("utf-8", "surrogatepass")
