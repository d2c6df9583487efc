"""Joins the requests that arrive while the model is busy into its next batch."""

import asyncio
import itertools
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from icdcode.inference.results import Prediction
from icdcode.text.notes import Admission

BATCH_ADMISSIONS = 64  # Requests are joined up to this many; a larger one goes alone.
_AT_ONCE = 2  # One batch is in Python while another is in TensorFlow.
WORTH_ANOTHER = 6  # Fewer waiting requests would only make batches smaller.

Predict = Callable[[list[Admission], int], list[Prediction]]


class _Request(NamedTuple):
    admissions: list[Admission]
    top_k: int
    answer: asyncio.Future[list[Prediction]]


class Batcher:
    """Never waits for company, so a lone request is answered at once."""

    def __init__(self, predict: Predict) -> None:
        self._predict = predict
        self._waiting: deque[_Request] = deque()
        self._threads = ThreadPoolExecutor(_AT_ONCE, "model")
        self._working: list[asyncio.Task[None]] = []

    async def predict(self, admissions: list[Admission], top_k: int) -> list[Prediction]:
        request = _Request(admissions, top_k, asyncio.get_running_loop().create_future())
        self._waiting.append(request)
        self._working = [task for task in self._working if not task.done()]
        busy = len(self._working)
        if not busy or (busy < _AT_ONCE and len(self._waiting) >= WORTH_ANOTHER):
            self._working.append(asyncio.create_task(self._work()))
        return await asyncio.shield(request.answer)

    async def _work(self) -> None:
        while self._waiting:
            batch = [self._waiting.popleft()]
            size = len(batch[0].admissions)
            while self._waiting and self._waiting[0].top_k == batch[0].top_k:
                size += len(self._waiting[0].admissions)
                if size > BATCH_ADMISSIONS:
                    break
                batch.append(self._waiting.popleft())
            await self._answer(batch)

    async def _answer(self, batch: list[_Request]) -> None:
        admissions = [admission for request in batch for admission in request.admissions]
        try:
            running = self._threads.submit(self._predict, admissions, batch[0].top_k)
            predictions = iter(await asyncio.wrap_future(running))
        except Exception as error:
            if len(batch) == 1:
                batch[0].answer.set_exception(error)
                return
            for request in batch:  # One request's failure is not the others'.
                await self._answer([request])
            return
        for request in batch:
            request.answer.set_result(list(itertools.islice(predictions, len(request.admissions))))
