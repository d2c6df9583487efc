"""Files sent from the page: one line of JSON that lists them, and then their bytes in turn."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from icdcode.config.cli import from_keywords
from icdcode.corpus.source import Source
from icdcode.storage.errors import InputError
from icdcode.storage.scratch import scratch_folder

_LONGEST_LISTING = 2**24
# The reader's flags that the page offers, each under the name of its field there.
FIELDS = {
    "text_column": "Text column",
    "code_columns": "Code columns",
    "id_column": "Note id column",
    "admission_column": "Admission column",
    "patient_column": "Patient column",
    "time_column": "Time column",
    "line_column": "Line number column",
    "sheet": "Sheet of notes",
    "codes_sheet": "Sheet of codes",
    "encoding": "Encoding",
    "date_order": "Date order",
    "code_system": "Code system",
    "note_categories": "MIMIC note categories",
}
_WORDING = {name: f"“{field}”" for name, field in FIELDS.items()}
_WORDING |= {"notes": "this page", "codes": "“Table of codes”"}
_FLAG = re.compile(r"(?<![\w-])--([a-z_]+)(?:=([\w*-]+(?:,[\w*-]+)*))?")


class File(BaseModel):
    name: Annotated[str, Field(max_length=1000)]
    size: Annotated[int, Field(ge=0)]
    holds: Literal["notes", "codes"] = "notes"


class Listing(BaseModel):
    batch: Annotated[str, Field(min_length=1, max_length=300)]
    files: Annotated[list[File], Field(min_length=1)]
    options: dict[str, str] = {}


@contextmanager
def unpacked(body: IO[bytes], parent: Path | None) -> Iterator[tuple[str, Source, Path]]:
    """The batch's name, its source, and the owner-only folder that holds the files meanwhile.

    The readers need files with names. They go when the block ends, or the server is killed.
    """
    try:
        listing = Listing.model_validate_json(body.readline(_LONGEST_LISTING))
    except ValidationError:
        raise InputError("The upload must begin with a line of JSON listing its files.") from None
    with scratch_folder(parent) as scratch:
        paths: dict[str, list[Path]] = {"notes": [], "codes": []}
        for file in listing.files:
            paths[file.holds].append(_write(scratch / file.holds, file, body))
        options = {name: listing.options.get(name, "").strip() or None for name in FIELDS}
        places = {holds: os.path.commonpath(own) for holds, own in paths.items() if own}
        try:
            (source,) = from_keywords(options | places, Source)
            yield listing.batch, source, scratch
        except InputError as error:
            raise InputError(for_the_page(str(error), scratch)) from None


def for_the_page(message: str, scratch: Path) -> str:
    """Words a reader's message with the user's own file names and the page's fields.

    A sentence about a flag that the page lacks is dropped.
    """
    folder = re.escape(f"{scratch}{os.sep}") + "(notes|codes)"
    message = re.sub(folder, "the upload", re.sub(folder + re.escape(os.sep), "", message))
    kept = []
    for sentence in re.split(r"(?<=\.) (?=[A-Z])", message):
        if all(name in _WORDING for name, _ in _FLAG.findall(sentence)):
            kept.append(_FLAG.sub(_field, sentence))
    return " ".join(kept) or "These files cannot be read as they are."


def _field(flag: re.Match[str]) -> str:
    return f"{flag[2]} for {_WORDING[flag[1]]}" if flag[2] else _WORDING[flag[1]]


def _write(folder: Path, file: File, body: IO[bytes]) -> Path:
    parts = PurePosixPath(file.name.replace("\\", "/")).parts
    path = folder.joinpath(*parts)
    if ".." in parts or "\0" in file.name or folder not in path.parents:
        raise InputError("A file's name must be a plain name, or a path within the chosen folder.")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600, exist_ok=False)
        with path.open("wb") as written:
            left = file.size
            while left and (data := body.read(min(left, 2**20))):
                left -= written.write(data)
    except OSError as error:
        raise InputError(f"{file.name} cannot be received: {error.strerror}.") from None
    if left:
        raise InputError(f"{file.name} arrived cut short. Choose it again.")
    return path
