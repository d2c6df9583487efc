"""The SQLite file of a reviews folder: its tables, its format version and its transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from icdcode.storage import private
from icdcode.storage.errors import InputError

FORMAT_VERSION = 1
FILE = "reviews.sqlite"
_BUSY_SECONDS = 30  # How long to wait for another process's transaction.

# `admissions` stays narrow, so that a worklist reads one small index. Whatever is long is JSON in
# a table of its own. Triggers keep each batch's counts, so that no request has to count rows.
_TABLES = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS batches (
    number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, added TEXT NOT NULL,
    total INT NOT NULL DEFAULT 0, done INT NOT NULL DEFAULT 0, flagged INT NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS admissions (
    number INTEGER PRIMARY KEY AUTOINCREMENT, batch INT NOT NULL REFERENCES batches,
    id TEXT NOT NULL UNIQUE, given_id TEXT NOT NULL, numbered INT NOT NULL, patient TEXT,
    searched TEXT NOT NULL, edition INT NOT NULL DEFAULT 0, model TEXT NOT NULL DEFAULT '',
    priority REAL NOT NULL DEFAULT 2, done INT NOT NULL DEFAULT 0, flagged INT NOT NULL DEFAULT 0,
    coder TEXT, changed TEXT
);
CREATE INDEX IF NOT EXISTS worklist
    ON admissions (priority, number, batch, done, flagged, searched);
CREATE INDEX IF NOT EXISTS by_batch ON admissions (batch);
CREATE INDEX IF NOT EXISTS by_given_id ON admissions (given_id);
CREATE TABLE IF NOT EXISTS contents (
    admission INTEGER PRIMARY KEY REFERENCES admissions ON DELETE CASCADE,
    recorded BLOB NOT NULL, notes BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS reviews (
    admission INTEGER PRIMARY KEY REFERENCES admissions ON DELETE CASCADE, review BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS advice (
    admission INTEGER PRIMARY KEY REFERENCES admissions ON DELETE CASCADE, advice BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS digests (
    admission INT NOT NULL REFERENCES admissions ON DELETE CASCADE, digest BLOB NOT NULL,
    PRIMARY KEY (admission, digest)
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_digest ON digests (digest);
CREATE TABLE IF NOT EXISTS history (
    admission INT NOT NULL REFERENCES admissions ON DELETE CASCADE,
    time TEXT NOT NULL, coder TEXT NOT NULL, model TEXT NOT NULL, change BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS history_by_admission ON history (admission);
CREATE TABLE IF NOT EXISTS tally (
    batch INT NOT NULL REFERENCES batches ON DELETE CASCADE, code TEXT NOT NULL,
    outcome TEXT NOT NULL, count INT NOT NULL, PRIMARY KEY (batch, code, outcome)
) WITHOUT ROWID;
CREATE TRIGGER IF NOT EXISTS count_added AFTER INSERT ON admissions BEGIN
    UPDATE batches SET total = total + 1 WHERE number = new.batch;
END;
CREATE TRIGGER IF NOT EXISTS count_changed AFTER UPDATE OF done, flagged ON admissions
WHEN new.done != old.done OR new.flagged != old.flagged BEGIN
    UPDATE batches
    SET done = done + new.done - old.done, flagged = flagged + new.flagged - old.flagged
    WHERE number = new.batch;
END;
CREATE TRIGGER IF NOT EXISTS count_deleted AFTER DELETE ON admissions BEGIN
    UPDATE batches SET total = total - 1, done = done - old.done, flagged = flagged - old.flagged
    WHERE number = old.batch;
END;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


def is_reviews_folder(path: Path) -> bool:
    return (path / FILE).is_file()


class Database:
    """One connection, which threads take in turn for short transactions.

    The folder is made by the first write, and until then an empty database in memory answers.
    With no folder, everything stays in memory.
    """

    def __init__(
        self, folder: Path | None, on_opening: Callable[[Path], None] = lambda _: None
    ) -> None:
        self.folder, self._on_opening = folder, on_opening
        self._lock = threading.RLock()
        self._on_disk = False
        self._connection = _connect(":memory:")
        if folder and is_reviews_folder(folder):
            self._open(folder)
        elif folder:
            private.check_folder(folder, "--reviews")

    def make(self) -> Path | None:
        """The folder, which is made now if it is not there yet."""
        with self._lock:
            if self.folder and not self._on_disk:
                (private.make_folder(self.folder) / ".icdcode").touch(mode=0o600)
                if not is_reviews_folder(self.folder):
                    (self.folder / FILE).touch(mode=0o600)  # SQLite's side files copy this mode.
                self._open(self.folder)
        return self.folder

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """What is written is on the disk once the block ends."""
        self.make()
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    def forget_deleted(self) -> None:
        """Empties the write-ahead log, which would otherwise keep copies of deleted notes."""
        with self._lock:
            self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection as connection:
            connection.execute(begin)
            yield connection

    def _open(self, folder: Path) -> None:
        try:
            connection = _connect(folder / FILE)
        except sqlite3.DatabaseError as error:
            raise InputError(
                f"{folder / FILE} cannot be opened: {error}. Check its permissions, or restore "
                "the folder from a copy."
            ) from None
        self._connection.close()
        self._connection, self._on_disk = connection, True
        self._on_opening(folder)


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT_VERSION:
        connection.close()
        raise InputError(
            f"{path} has format version {version}, and this icdcode reads version "
            f"{FORMAT_VERSION}. Upgrade icdcode."
        )
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
        "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536;"
    )
    if not version:
        connection.executescript(_TABLES)
    return connection
