"""Runs a function over files on Beam.

Only paths travel through the runner. Notes stay in a private folder that every worker must see.
"""

import itertools
import logging
import os
import shlex
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import apache_beam as beam
import grpc
import orjson
from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.portability.fn_api_runner.worker_handlers import SubprocessSdkWorkerHandler
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from icdcode.beam.settings import Engine
from icdcode.storage import private
from icdcode.storage.errors import InputError


def spool(folder: Path, prefix: str, items: Iterable[Any], size: int) -> list[Path]:
    """Writes items to files of JSON Lines, `size` to a file."""
    paths = []
    for number, part in itertools.groupby(enumerate(items), lambda item: item[0] // size):
        paths.append(folder / f"{prefix}-{number:05}.jsonl")
        write_lines(paths[-1], (item for _, item in part))
    return paths


def write_lines(path: Path, items: Iterable[Any]) -> None:
    """Whole or not at all, since a runner may retry a step or run it twice at once."""
    options = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    with private.whole_file(path) as scratch, scratch.open("wb") as file:
        file.writelines(orjson.dumps(item, option=options) for item in items)


def read_lines(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        yield from map(orjson.loads, file)


def for_each(engine: Engine, step: Callable[[Path], None], paths: Sequence[Path]) -> None:
    """Calls `step` on each file, in no particular order, and waits for all."""
    pipeline = _named(engine.arguments()) if engine.pipeline_options else _local(engine.processes)
    names = [str(path.absolute()) for path in paths]
    with ExitStack() as stack:
        if engine.processes > 1:
            stack.enter_context(_on_loopback())
            stack.enter_context(_watching_workers())
        stack.enter_context(pipeline)
        _ = pipeline | beam.Create(names) | beam.Map(_attempt, step)
    for path in paths:
        if (problem := path.with_suffix(".problem")).exists():
            raise InputError(problem.read_text(encoding="utf-8"))


def _named(arguments: list[str]) -> beam.Pipeline:
    options = PipelineOptions(arguments)
    if not options.view_as(StandardOptions).runner:  # Beam would download one.
        raise InputError("--pipeline_options must name a --runner.")
    try:
        return beam.Pipeline(options=options)
    except ValueError as error:
        raise InputError(f"Beam cannot use --pipeline_options. {error}") from None


def _local(processes: int) -> beam.Pipeline:
    if processes == 1:
        return beam.Pipeline(FnApiRunner(), PipelineOptions([]))
    # Beam's own command line breaks on a path with spaces, and its workers print pages of chatter.
    # Their errors still arrive, through the runner.
    command = f"{shlex.quote(sys.executable)} -m apache_beam.runners.worker.sdk_worker_main"
    workers = SubprocessSDKEnvironment.from_command_string(f"{command} 2>{os.devnull}")
    logging.getLogger("apache_beam.runners.portability.local_job_service").setLevel(logging.ERROR)
    logging.getLogger("apache_beam.runners.worker.data_plane").setLevel(logging.CRITICAL)
    logging.getLogger(FnApiRunner.__module__).setLevel(logging.ERROR)
    return beam.Pipeline(FnApiRunner(workers), PipelineOptions([], direct_num_workers=processes))


def _attempt(name: str, step: Callable[[Path], None]) -> None:
    """Leaves a user's mistake beside its file: a runner would retry it, then print a traceback."""
    try:
        step(Path(name))
    except InputError as error:
        private.write_text(Path(name).with_suffix(".problem"), str(error))


@contextmanager
def _on_loopback() -> Iterator[None]:
    """Beam's local runner has no option for this, and would listen on every interface."""
    make_server = grpc.server

    def loopback_server(*arguments: Any, **keywords: Any) -> grpc.Server:
        server = make_server(*arguments, **keywords)
        listen = server.add_insecure_port
        server.add_insecure_port = lambda address: listen(address.replace("[::]", "localhost"))
        return server

    with mock.patch.object(grpc, "server", loopback_server):
        yield


@contextmanager
def _watching_workers() -> Iterator[None]:
    """Beam's local runner would wait for ever for a dead worker's answer. This answers for it."""
    start_worker, over, died = SubprocessSdkWorkerHandler.start_worker, threading.Event(), []

    def watch(handler: Any) -> None:
        handler.worker_thread.join()
        while not over.wait(0.1):
            for request, answer in list(handler.control_conn._futures_by_id.items()):
                died.append(handler.worker_id)
                answer.set(
                    beam_fn_api_pb2.InstructionResponse(instruction_id=request, error="Died.")
                )

    def start_and_watch(handler: Any) -> None:
        start_worker(handler)
        threading.Thread(target=watch, args=(handler,), daemon=True).start()

    try:
        with (
            mock.patch.object(SubprocessSdkWorkerHandler, "start_worker", start_and_watch),
            # Beam's own threads would each print a traceback of the lost connection.
            mock.patch.object(threading, "excepthook", died.append),
        ):
            yield
    except Exception:
        if not died:
            raise
        raise InputError(
            "A worker process died, most likely for lack of memory. Nothing was written. Run "
            "again with fewer --processes."
        ) from None
    finally:
        over.set()
