"""Writes on Beam the very records that `records.writing.write_records` writes.

Words are numbered in the order in which they first appear, which no worker can know alone. So each
shard is tokenised with numbers of its own, the word lists are merged in order, and each shard is
then renumbered and written.
"""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from icdcode.beam.pipeline import for_each, read_lines, spool, write_lines
from icdcode.beam.settings import Engine
from icdcode.records.writing import Coded, Tally, to_records
from icdcode.storage.arrays import read_arrays, write_arrays
from icdcode.storage.private import whole_file
from icdcode.storage.scratch import scratch_folder
from icdcode.text.rules import TokenRule
from icdcode.text.tokens import Tokeniser
from tfrecords import writer
from tfrecords.schema import Record

_REMEDY = "Check that every worker sees --data_dir, and run again."


def write_records(
    engine: Engine,
    folder: Path,
    rule: TokenRule,
    parts: Mapping[str, Iterable[Coded]],
    tally: Tally,
) -> tuple[list[str], list[list[Path]]]:
    """With `engine` bound, a `Writer` for `records.build.prepare`."""
    folder = folder.absolute()
    with scratch_folder(folder) as scratch:
        write_arrays(scratch / "rule.npz", rule.to_arrays())
        spooled = [
            spool(scratch, part, map(_plain, examples), writer.SHARD_RECORDS)
            for part, examples in parts.items()
        ]
        paths = [path for part in spooled for path in part]
        for_each(engine, _tokenise, paths)

        numbers: dict[str, int] = {}
        for path in paths:
            own = [numbers.setdefault(w, len(numbers)) for w in read_lines(_beside(path, "words"))]
            write_arrays(_beside(path, "npz"), {"numbers": np.array(own, np.int32)})
            for record in _renumbered(path):
                tally.add(record)
        for_each(engine, functools.partial(_write, folder), paths)
    return list(numbers), [[_shard(folder, path) for path in part] for part in spooled]


def _plain(coded: Coded) -> list:
    return list(coded._replace(labels=np.asarray(coded.labels).tolist()))


def _tokenise(path: Path) -> None:
    tokeniser = Tokeniser(TokenRule.from_arrays(read_arrays(path.parent / "rule.npz", _REMEDY)))
    records = to_records(tokeniser, (Coded(*fields) for fields in read_lines(path)))
    write_lines(_beside(path, "records"), records)
    write_lines(_beside(path, "words"), tokeniser.words)


def _renumbered(path: Path) -> Iterator[Record]:
    numbers = read_arrays(_beside(path, "npz"), _REMEDY)["numbers"]
    for stored in read_lines(_beside(path, "records")):
        arrays = {name: np.array(v, np.int64) for name, v in stored.items() if isinstance(v, list)}
        record = Record(**stored | arrays)
        yield dataclasses.replace(record, tokens=numbers[record.tokens])


def _write(folder: Path, path: Path) -> None:
    with whole_file(_shard(folder, path)) as scratch:
        writer.write_shard(scratch, _renumbered(path))


def _beside(path: Path, kind: str) -> Path:
    return path.with_suffix(f".{kind}")


def _shard(folder: Path, path: Path) -> Path:
    return folder / f"{path.stem}.tfrecord"
