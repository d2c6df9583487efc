"""Looks up the many short slices of a long text in NumPy, making a string of hardly any."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np

_BASE = 0x9E3779B97F4A7C15  # Odd, so that it has an inverse modulo 2⁶⁴.
# Enough to spread the cost of each call to NumPy, and few enough to stay in the processor's cache.
_BATCH_CHARACTERS = 80_000

Item = TypeVar("Item")


class Hashed:
    """Characters or bytes, ready to give a 64-bit polynomial hash of any slice."""

    def __init__(self, points: np.ndarray) -> None:
        self.points = points
        powers, self._inverses = _powers(len(points).bit_length())
        self._sums = np.empty(len(points) + 1, np.uint64)  # Over the characters before each place.
        self._sums[0] = 0
        np.multiply(points + 1, powers[: len(points)], out=self._sums[1:])
        np.cumsum(self._sums, out=self._sums)

    def hashes(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        return np.asarray((self._sums[ends] - self._sums[starts]) * self._inverses[starts])


class Memo:
    """Remembers a number for each slice, by its hash. A later slice may take its slot."""

    def __init__(self, slot_bits: int) -> None:
        self._shift = 64 - slot_bits
        self._slots = np.zeros((1 << slot_bits, 2), np.int64)  # A hash and its number.

    def look_up(
        self,
        work_out: Callable[[np.ndarray, np.ndarray], np.ndarray | Sequence[int]],
        text: Hashed,
        starts: np.ndarray,
        ends: np.ndarray,
    ) -> np.ndarray:
        """`work_out` takes the starts and ends of the slices that are not remembered."""
        hashes = text.hashes(starts, ends)
        slots, keys = (hashes >> self._shift).view(np.int64), hashes.view(np.int64)
        rows = self._slots.take(slots, axis=0)
        if len(missed := np.flatnonzero(rows[:, 0] != keys)):
            rows[missed, 0], rows[missed, 1] = keys[missed], work_out(starts[missed], ends[missed])
            self._slots[slots[missed]] = rows[missed]
        return np.asarray(rows[:, 1])


def spans(starts: np.ndarray, ends: np.ndarray) -> Iterator[slice]:
    return map(slice, starts.tolist(), ends.tolist())


def runs(inside: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of True starts and ends. The first and last values must be False."""
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    return edges[::2] + 1, edges[1::2] + 1


def in_batches(
    items: Iterable[Item], texts_of: Callable[[Item], Iterable[str]]
) -> Iterator[list[Item]]:
    """Groups items, in order, so that each group has about as much text as is quickest to read."""
    batch, size = [], 0
    for item in items:
        batch.append(item)
        size += 1 + sum(map(len, texts_of(item)))
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


@functools.cache
def _powers(bits: int) -> list[np.ndarray]:
    """The inverses are one power short, so that even one character fills a hash's top bits."""
    powers, inverses = (
        np.cumprod(np.full(1 << bits, x, np.uint64)) for x in (_BASE, pow(_BASE, -1, 2**64))
    )
    return [powers, inverses * np.uint64(_BASE)]
