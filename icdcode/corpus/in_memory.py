"""Notes that a Python program holds in memory, passed to the readers as a scratch file."""

import os
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from icdcode.storage.errors import InputError
from icdcode.storage.scratch import scratch_folder


@contextmanager
def as_file(notes: Any, name: str = "notes") -> Iterator[Any]:
    """A path for dicts or a data frame, which lasts as long as the block. A path stays as it is."""
    if isinstance(notes, str | os.PathLike) or not isinstance(notes, Iterable):
        yield notes
        return
    with scratch_folder() as folder:
        # The same notes must get the same digest, which covers the names of a file and its folder.
        path = folder / "memory" / f"{name}.jsonl"
        path.parent.mkdir()
        _write(notes, path)
        try:
            yield path
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from None


def _write(notes: Any, path: Path) -> None:
    import orjson

    if hasattr(notes, "write_ndjson"):  # polars
        notes.write_ndjson(path)
    elif hasattr(notes, "to_json"):  # pandas
        notes.to_json(path, orient="records", lines=True, date_format="iso", default_handler=str)
    else:
        with path.open("wb") as file:
            for number, note in enumerate(notes, 1):
                if not isinstance(note, Mapping):
                    raise InputError(
                        f"Item {number} of notes is a {type(note).__name__}. Give a path, a data "
                        "frame, or dicts with 'text' and 'codes'."
                    )
                file.write(orjson.dumps(dict(note), _plain, orjson.OPT_APPEND_NEWLINE))


def _plain(value: Any) -> Any:
    """What JSON should hold for a set, for one of NumPy's values, or for anything else."""
    if isinstance(value, Set):
        return sorted(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)
