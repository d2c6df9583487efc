"""Imports TensorFlow: quietly and quickly in a command, and with no side effects in a library."""

import gc
import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from icdcode.storage.errors import InputError

_BACKEND = "KERAS_BACKEND"
_process_is_ours = False
_needs_keras = True

_log = logging.getLogger(__name__)


def take_over_process() -> None:
    """Says that this process is one of icdcode's commands, and not some other program's."""
    global _process_is_ours
    _process_is_ours = True
    os.environ[_BACKEND] = "tensorflow"
    # Code sets and traced graphs are many lasting objects, which every collection would walk.
    gc.set_threshold(100_000)


def do_without_keras() -> None:
    """Says that this command builds no model, which makes importing TensorFlow a third quicker."""
    global _needs_keras
    _needs_keras = False
    # TensorFlow imports Keras at once, unless it is told to look for the old one.
    os.environ["TF_USE_LEGACY_KERAS"] = "1"


def import_tensorflow() -> None:
    """Imports Keras too, which takes its backend from the environment once and for all."""
    if not _needs_keras:
        with _hushed():
            import tensorflow  # noqa: F401
        return
    if "keras" not in sys.modules:
        with _backend_set(), _hushed() if _process_is_ours else nullcontext():
            import keras  # noqa: F401
    if (backend := sys.modules["keras"].backend.backend()) != "tensorflow":
        raise InputError(
            f"This program has loaded Keras for {backend}, and icdcode needs it for TensorFlow. "
            "Use icdcode in a process of its own, or through icdcode.serve."
        )


@contextmanager
def _backend_set() -> Iterator[None]:
    before = os.environ.get(_BACKEND)
    if before and before != "tensorflow":
        _log.warning("icdcode loads Keras for TensorFlow, though %s is %s.", _BACKEND, before)
    os.environ[_BACKEND] = "tensorflow"
    try:
        yield
    finally:
        if before is None:
            del os.environ[_BACKEND]
        else:
            os.environ[_BACKEND] = before


@contextmanager
def _hushed() -> Iterator[None]:
    """Hides the banner that TensorFlow's C++ prints before any log level applies."""
    stderr = os.dup(2)
    gc.disable()
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
        import tensorflow as tf

        tf.config.list_physical_devices()
        tf.get_logger().setLevel("ERROR")
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        # The import makes a million lasting objects, which every full collection would walk.
        gc.freeze()
        gc.enable()
