"""Where training runs: one device, all of this machine's, or the workers that TF_CONFIG lists."""

import functools
import os
from pathlib import Path

import tensorflow as tf

from icdcode.storage.errors import InputError


def choose_strategy() -> tf.distribute.Strategy:
    """Call this before any TensorFlow op. Only TF_CONFIG opens a port."""
    if os.environ.get("TF_CONFIG"):
        try:
            return tf.distribute.MultiWorkerMirroredStrategy()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise InputError(f"TF_CONFIG does not describe a cluster of workers: {error}") from None
    devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    return tf.distribute.MirroredStrategy([device.name for device in devices])


def from_each(strategy: tf.distribute.Strategy, value: float) -> list[float]:
    """Every replica's `value`, the chief's first."""
    if strategy.num_replicas_in_sync == 1:
        return [value]
    own = strategy.experimental_distribute_values_from_function(
        lambda _: tf.constant([value], tf.float64)
    )
    return strategy.gather(own, axis=0).numpy().tolist()


@functools.cache
def has_bfloat16() -> bool:
    """Whether products run on a processor with bfloat16 instructions, as Linux reports them."""
    report = Path("/proc/cpuinfo")
    flags = set(report.read_text().split()) if report.exists() else set()
    return bool(flags & {"avx512_bf16", "amx_bf16"}) and not tf.config.get_visible_devices("GPU")
