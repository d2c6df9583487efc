"""Imports TensorFlow without the banner that its C++ prints before any log level applies."""

import os
import sys


def import_tensorflow() -> None:
    if "tensorflow" in sys.modules:
        return
    stderr = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            os.dup2(nowhere.fileno(), 2)
        import tensorflow as tf

        tf.config.list_physical_devices()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
    tf.get_logger().setLevel("ERROR")
