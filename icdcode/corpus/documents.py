"""A PDF, Word, RTF or HTML document as the text of one note."""

import atexit
import io
import logging
import os
import pickle
import re
import subprocess
import sys
import threading
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Any

from icdcode.corpus.files import decoding, unpacked_size
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS

MAX_BYTES = 50 << 20
MAX_UNPACKED_BYTES = 100 << 20
SCANNED_PAGES = "PDF pages that are pictures without text"

_NAMES = {"pdf": "PDF", "docx": "Word", "rtf": "RTF", "html": "HTML"}
_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", re.I)
_one_at_a_time = threading.Lock()


class Scan(InputError):
    """A PDF has no text."""


def document_text(content: bytes, form: str, name: str, codec: str, left_out: Counter[str]) -> str:
    """`form` is "pdf", "docx", "rtf" or "html". `codec` is for HTML that does not name its own."""
    if len(content) > MAX_BYTES or unpacked_size(io.BytesIO(content)) > MAX_UNPACKED_BYTES:
        raise _too_large(name)
    given: bytes | str = content
    if form == "rtf":
        given = content.decode("cp1252", "replace")  # RTF escapes all but ASCII.
    elif form == "html":
        if own := _CHARSET.search(content[:4096]):
            with suppress(LookupError):
                "".encode(own[1].decode())
                codec = own[1].decode()
        with decoding(name, codec):
            given = content.decode(codec)
    text, scanned_pages, fault = _extracted(form, given)
    if fault == "too large":
        raise _too_large(name)
    if fault:
        raise InputError(
            f"{name} is not a readable {_NAMES[form]} document. If it is damaged, cut short or "
            "has a password, save it again."
        )
    if form == "pdf" and not text:
        raise Scan(
            f"{name} has no text layer: it is a scan, or blank. Run text recognition (OCR) on it "
            "first, or leave it out."
        )
    if scanned_pages:
        left_out[SCANNED_PAGES] += scanned_pages
        logging.getLogger(__name__).warning(
            f"{name}: {scanned_pages:,} of its pages are scans, and are not read. Run text "
            "recognition (OCR) on it if they belong to the note."
        )
    return str(text)


def _extracted(form: str, content: bytes | str) -> Any:
    with _one_at_a_time:
        process = _process(os.getpid())
        assert process.stdin and process.stdout
        try:
            pickle.dump((form, content), process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except BaseException as error:
            _process.cache_clear()
            _stop(process)
            if isinstance(error, EOFError | BrokenPipeError):  # A limit ended it.
                return "", 0, "too large"
            raise


@cache
def _process(owner: int) -> subprocess.Popen[bytes]:
    """One process serves every document. A fork has another `owner`, and starts its own."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "icdcode.corpus.extraction"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OMP_NUM_THREADS": "1"},
    )
    atexit.register(_stop, process)
    return process


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _too_large(name: str) -> InputError:
    return InputError(
        f"{name} is past a limit for one document: {MAX_BYTES >> 20} MB as a file, "
        f"{MAX_UNPACKED_BYTES >> 20} MB unpacked, {MAX_CHARACTERS:,} characters of text, or the "
        "memory and time that reading it may take. Save it as plain text, or split it."
    )
