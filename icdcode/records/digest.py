"""Digests that tell whether prepared data still stands for its notes."""

import dataclasses
import functools
import hashlib
from pathlib import Path
from typing import Any

import tfrecords
from icdcode.corpus.files import STANDARD_INPUT
from icdcode.corpus.layout import DEMO
from icdcode.corpus.read import Corpus
from icdcode.corpus.source import Source, Task
from icdcode.storage.private import file_digest
from icdcode.text.rules import TokenRule

_READING_PACKAGES = ("codes", "text", "review", "corpus", "records")


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def flags_without_paths(source: Source, task: Task) -> list[str]:
    settings = dataclasses.replace(source, notes=DEMO if source.notes == DEMO else "", codes="")
    return [*settings.as_flags(), *task.as_flags()]


def inputs_digest(source: Source, task: Task) -> str:
    """Covers the files and the flags. It is empty for a pipe, which can be read only once."""
    files = [*source.files(), *task.files()]
    if source.notes == STANDARD_INPUT or not all(path.is_file() for path in files):
        return ""
    # A file's name can be a note's id, and its folder's a split.
    names = ["/".join(path.resolve().parts[-2:]) for path in files]
    return digest_of(flags_without_paths(source, task), names, *map(file_digest, files))


def reader_digest(rule: TokenRule, code_set: str | None) -> str:
    """Changes with any edit to the code or the word lists that turn files into records."""
    return digest_of(
        rule.digest, _source_digest(), code_set and file_digest(Path(code_set).expanduser())
    )


@functools.cache
def _source_digest() -> str:
    folders = [Path(__file__).parents[1] / package for package in _READING_PACKAGES]
    paths = (x for folder in [*folders, Path(tfrecords.__file__).parent] for x in folder.rglob("*"))
    files = [path for path in paths if path.is_file() and "__pycache__" not in path.parts]
    return digest_of(*sorted(map(file_digest, files)))


def corpus_digest(corpus: Corpus) -> str:
    """Covers texts, codes, patients and splits, in order: all that decides a split."""
    digest = hashlib.sha256()
    for index, example in enumerate(corpus.examples):
        about = (example.id, example.patient, example.split, sorted(example.labels or ()))
        digest.update(ascii(about).encode())
        for note in corpus.admission(index).notes:
            digest.update(note.text.encode("utf-8", "surrogatepass") + b"\0")
    return digest.hexdigest()
