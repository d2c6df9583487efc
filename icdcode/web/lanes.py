"""Keeps long work out of the way of short requests."""

import asyncio
import bisect
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import TypeVar

from icdcode.inference.results import Prediction
from icdcode.text.notes import Admission
from icdcode.web.batcher import Batcher, Predict

T = TypeVar("T")

# The work, in characters, at which the second and the third lane begin.
LANE_STARTS = (60_000, 600_000)
_SLICE = 30_000  # Larger slices of a long request are quicker, and keep short ones waiting longer.
_WORK_PER_CODE = 50  # Listing one code takes about as long as reading this many characters.
_MOST_PAUSE = 0.25  # Seconds that long work waits at a time, so that it ends on a busy server too.


class Lanes:
    """A request queues only behind others of its own size."""

    def __init__(self, predict: Predict) -> None:
        lanes = range(len(LANE_STARTS) + 1)
        self._predict = predict
        self._batchers = [Batcher(self.predict_in_slices if lane else predict) for lane in lanes]
        self._threads = [ThreadPoolExecutor(1, "stay") for _ in lanes]
        self._short = 0
        self._quiet = threading.Condition()

    async def predict(self, admissions: list[Admission], top_k: int) -> list[Prediction]:
        lane = bisect.bisect(LANE_STARTS, _work(admissions, top_k))
        with nullcontext() if lane else self.short_request():
            return await self._batchers[lane].predict(admissions, top_k)

    def predict_in_slices(self, admissions: list[Admission], top_k: int) -> list[Prediction]:
        """Gives way between slices, so a short request shares the model with one at most."""
        predictions: list[Prediction] = []
        start = characters = 0
        for end, admission in enumerate(admissions, 1):
            characters += _work([admission], top_k)
            if characters >= _SLICE or end == len(admissions):
                self.give_way()
                predictions += self._predict(admissions[start:end], top_k)
                start, characters = end, 0
        return predictions

    async def run(self, characters: int, work: Callable[[], T]) -> T:
        """For work that cannot share a batch."""
        threads = self._threads[bisect.bisect(LANE_STARTS, characters)]
        return await asyncio.wrap_future(threads.submit(work))

    @contextmanager
    def short_request(self) -> Iterator[None]:
        with self._quiet:
            self._short += 1
        try:
            yield
        finally:
            with self._quiet:
                self._short -= 1
                self._quiet.notify_all()

    def give_way(self) -> None:
        """Pauses the calling thread while short requests are in progress."""
        with self._quiet:
            self._quiet.wait_for(lambda: not self._short, _MOST_PAUSE)

    def giving_way(self, items: Iterable[T], every: int = 10) -> Iterator[T]:
        for count, item in enumerate(items):
            if not count % every:
                self.give_way()
            yield item


def _work(admissions: list[Admission], top_k: int) -> int:
    characters = sum(len(note.text) for one in admissions for note in one.notes)
    return characters + _WORK_PER_CODE * top_k * len(admissions)
