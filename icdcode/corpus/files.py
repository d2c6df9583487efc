"""Opens a user's text file, gzipped or not, and words what can go wrong in reading it."""

import gzip
import io
import itertools
import logging
import sys
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS

STANDARD_INPUT = "-"

# Room for the longest note with every character escaped as \uXXXX, and for its other fields.
_MAX_LINE = 8 * MAX_CHARACTERS
_BLOCK = 1 << 15
_MAX_JSON_LINE = 250_000_000  # An array or a FHIR bundle may be one line.


class MissingColumn(InputError):
    """A file is sound, but lacks a column or key that is needed."""


class NoNotes(MissingColumn):
    """A table or JSON file holds something other than notes."""


def name_of(path: Path) -> str:
    return "standard input" if str(path) == STANDARD_INPUT else str(path)


@contextmanager
def decoding(name: str, codec: str | None) -> Iterator[None]:
    """`codec` is that of `--encoding`, or None for a file that must be UTF-8 whatever that says."""
    try:
        yield
    except UnicodeError:
        if codec is None:
            raise InputError(
                f"{name} is not UTF-8 text. Save it as UTF-8, which Excel calls CSV UTF-8."
            ) from None
        raise InputError(
            f"{name} is not {codec.removesuffix('-sig')} text. Name its encoding, as in "
            "--encoding=cp1252 (Windows) or --encoding=utf-16, or save it as UTF-8."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{name} is damaged or cut short. Download or copy it again.") from None


def open_bytes(path: Path) -> io.BufferedReader:
    raw: Any
    if str(path) == STANDARD_INPUT:
        raw = io.FileIO(sys.stdin.fileno(), closefd=False)
    else:
        raw = gzip.open(path) if path.suffix.lower() == ".gz" else io.FileIO(path)  # noqa: SIM115
    return io.BufferedReader(raw, 1 << 18)


def text_lines(path: Path, codec: str | None = None) -> Iterator[str]:
    """Lines with their own line ends, so that offsets count the file's characters."""
    blocks = _text_blocks(path, codec)
    return itertools.chain.from_iterable(io.StringIO(block, newline="") for block in blocks)


def _text_blocks(path: Path, codec: str | None) -> Iterator[str]:
    """Many whole lines at a time, which is quicker than asking a gzipped file for each."""
    name = name_of(path)
    limit = _MAX_JSON_LINE if path.suffix.lower() == ".json" else _MAX_LINE
    with (
        decoding(name, codec),
        io.TextIOWrapper(open_bytes(path), codec or "utf-8-sig", newline="") as stream,
    ):
        block = stream.read(_BLOCK)
        if block.count("\0") * 4 > len(block):  # UTF-16 without its mark passes for UTF-8.
            raise UnicodeError
        while block:
            if len(rest := stream.readline(limit)) == limit:
                raise too_long(name)
            yield block + rest
            block = stream.read(_BLOCK)


def unpacked_size(file: Path | IO[bytes]) -> int:
    """The bytes that a zip archive, such as a Word or Excel file, holds; 0 for any other file."""
    try:
        with zipfile.ZipFile(file) as archive:
            return sum(member.file_size for member in archive.infolist())
    except zipfile.BadZipFile:
        return 0


def count_and_warn(left_out: Counter[str], reason: str, warning: str, count: int = 1) -> None:
    """Only the first of its kind gets the warning."""
    if not left_out[reason]:
        logging.getLogger(__name__).warning(warning)
    left_out[reason] += count


def too_long(place: str) -> InputError:
    return InputError(
        f"{place}: more than {MAX_CHARACTERS:,} characters, the limit for the notes of one "
        "admission. Check that the file holds one note to a row, or shorten the notes."
    )
