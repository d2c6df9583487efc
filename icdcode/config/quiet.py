"""Imports TensorFlow without the banner that its C++ prints before any log level applies."""

import gc
import os
import sys


def import_tensorflow() -> None:
    if "tensorflow" in sys.modules:
        return
    stderr, collecting = os.dup(2), gc.isenabled()
    gc.disable()
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        tf.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
        # The import makes a million lasting objects, which every full collection would walk.
        gc.freeze()
        if collecting:
            gc.enable()
    tf.get_logger().setLevel("ERROR")
