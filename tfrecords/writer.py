"""Writes records to shards."""

import errno
import itertools
from collections.abc import Iterable
from pathlib import Path

import tensorflow as tf

from tfrecords.schema import Record, serialise

SHARD_RECORDS = 2048


def write_shard(path: Path, records: Iterable[Record]) -> None:
    path.touch(mode=0o600)
    try:
        with tf.io.TFRecordWriter(str(path)) as writer:
            for record in records:
                writer.write(serialise(record))
    except tf.errors.OpError as error:
        raise OSError(errno.EIO, f"cannot be written ({error.message})", str(path)) from None


def write_shards(folder: Path, prefix: str, records: Iterable[Record]) -> list[Path]:
    """Writes `prefix-00000.tfrecord` and so on, holding one record in memory at a time."""
    paths: list[Path] = []
    for number, shard in itertools.groupby(enumerate(records), lambda r: r[0] // SHARD_RECORDS):
        paths.append(folder / f"{prefix}-{number:05}.tfrecord")
        write_shard(paths[-1], (record for _, record in shard))
    return paths
