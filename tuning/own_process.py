"""Calls a function in a process of its own.

TensorFlow never frees what XLA has compiled, so hundreds of fits in one process would use up the
machine's memory.
"""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from icdcode.config.quiet import take_over_process
from icdcode.storage.errors import InputError


def call_in_own_process(function: Callable[[], Any]) -> Any:
    """Returns its result, or raises its `InputError` or `OSError`. It ends if the caller does."""
    context = multiprocessing.get_context("spawn")
    answers, sender = context.Pipe(duplex=False)
    level = logging.getLogger("icdcode").getEffectiveLevel()
    child = context.Process(target=_answer, args=(function, sender, level))
    child.start()
    sender.close()
    try:
        result, error = answers.recv()
        child.join()
    except EOFError:
        raise InputError(
            "Training ended abruptly, perhaps for want of memory. Run again to resume."
        ) from None
    finally:
        child.kill()
        child.join()
    if error:
        raise error
    return result


def _answer(function: Callable[[], Any], sender: Connection, level: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The caller reports it, and ends this process.
    take_over_process()
    threading.Thread(target=_end_with_caller, daemon=True).start()
    logger = logging.getLogger("icdcode")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(level)
    logger.propagate = False
    try:
        sender.send((function(), None))
    except (InputError, OSError) as error:
        sender.send((None, error))


def _end_with_caller() -> None:
    if caller := multiprocessing.parent_process():
        caller.join()
        os._exit(1)
