import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

from icdcode.web.batcher import BATCH_ADMISSIONS, WORTH_ANOTHER, Batcher


def ask_together(requests, meanwhile=lambda: None):
    """The answers, and the batches that the model saw."""
    batches = []

    def predict(admissions, top_k):
        batches.append(admissions)
        meanwhile()
        if "bad" in admissions:
            raise ValueError
        return [(admission, top_k) for admission in admissions]

    async def ask():
        batcher = Batcher(predict)
        asked = (batcher.predict(*request) for request in requests)
        return await asyncio.gather(*asked, return_exceptions=True)

    # In a thread of its own, since the browser tests keep a loop running in this one.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, ask()).result(), batches


def test_concurrent_requests_share_a_batch_and_get_their_own_answers():
    answers, batches = ask_together([(["a", "b"], 5), ([], 5), (["c"], 5), (["d"], 1)])
    assert answers == [[("a", 5), ("b", 5)], [], [("c", 5)], [("d", 1)]]
    assert sorted(batches) == [["a", "b", "c"], ["d"]]


def test_batches_are_bounded():
    _, batches = ask_together([(["a"], 5)] * (BATCH_ADMISSIONS + 1))
    assert sorted(map(len, batches)) == [1, BATCH_ADMISSIONS]


def test_a_queue_that_grows_is_worked_on_two_batches_at_a_time():
    requests = [(["a"], 5)] * WORTH_ANOTHER + [(["b"], 1)]
    answers, _ = ask_together(requests, meanwhile=threading.Barrier(2, timeout=10).wait)
    assert answers == [[("a", 5)]] * WORTH_ANOTHER + [[("b", 1)]]


def test_one_failing_request_does_not_fail_its_batch():
    (before, failed, after), _ = ask_together([(["a"], 5), (["bad"], 5), (["b"], 5)])
    assert (before, type(failed), after) == ([("a", 5)], ValueError, [("b", 5)])
