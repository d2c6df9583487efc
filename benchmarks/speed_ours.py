"""Times the real training steps of one of our models, records to update, and saves the result.

Takes icdcode.train's flags, and prints seconds as JSON. `speed.py` runs it.
"""

import itertools
import json
import time
import timeit
from dataclasses import dataclass
from typing import Any

import numpy as np

from icdcode.config import cli
from icdcode.config.models import MODELS
from icdcode.config.options import Options, option
from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.corpus.splits import Partition
from icdcode.inference import run_folder
from icdcode.records.build import prepare
from icdcode.storage import private


@dataclass(frozen=True)
class Timing(Options):
    """The timing."""

    steps: int = option(200, "Steps to time, after as many to compile.", low=1)


def products_seconds(steps: Any) -> float:
    """How long a step's matrix products would take at the rate of one large, square product."""
    import tensorflow as tf

    def operations_a_second(dtype: Any) -> float:
        square = tf.ones((2048, 2048), dtype)
        return 2 * 2048**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=8))

    data, settings = steps.data, steps.data.settings
    batches = [slices[0] for _, slices in steps.batches_from(0).take(10)]
    words = np.mean([np.count_nonzero(batch["distinct"]) for batch in batches])
    tokens = np.mean([np.count_nonzero(batch["words"]) for batch in batches])
    filters = (
        2 * words * settings["embedding_dim"] * settings["filter_size"][0] * settings["num_filters"]
    )
    attention = 2 * tokens * settings["num_filters"] * 2 * data.trained
    # Each product has two more in its gradient, and attention's is made twice, in float32.
    rounded = operations_a_second(tf.bfloat16 if data.bfloat16 else tf.float32)
    return (3 * filters + 2 * attention) / rounded + 2 * attention / operations_a_second(tf.float32)


def main(
    source: Source, task: Task, hyper: Hyperparameters, output: Output, timing: Timing
) -> None:
    run_dir, data_dir = output.folders()
    dataset = prepare(source, task, MODELS[hyper.model].rule, data_dir)
    import_tensorflow()
    import tensorflow as tf

    from icdcode.training import fitting
    from icdcode.training.checks import Checker
    from icdcode.training.data import RunData
    from icdcode.training.steps import Steps

    whole = dataset.partition()
    data = RunData(
        dataset, Partition(whole.train, whole.dev[:64], whole.test[:0]), hyper.resolved()
    )
    started = time.perf_counter()
    built = data.architecture.build(data)
    figures = {"build": time.perf_counter() - started}
    if MODELS[hyper.model].neural:
        steps = Steps(built, data, tf.distribute.get_strategy(), np.ones(data.trained))
        losses, times = steps.run(0), []
        for _ in range(2):
            started = time.perf_counter()
            sum(itertools.islice(losses, timing.steps))
            times.append(time.perf_counter() - started)
        rate = timing.steps * data.settings["batch_size"] / times[1]
        figures |= {"rate": rate, "start": max(0, times[0] - times[1])}
        if hyper.model == "attention_cnn":
            figures["of_limit"] = products_seconds(steps) * timing.steps / times[1]
    else:
        figures |= {"rate": len(whole.train) / figures["build"], "start": 0}
    private.make_folder(run_dir / run_folder.PROGRESS)
    finished = fitting.finish(built, data)
    labels = [*data.labels, *built.untrained]
    settled = Checker(data, finished.network, labels).settle(finished)
    fitting.save_model(run_dir, finished, built.untrained, data, settled, {})
    print(json.dumps(figures))


if __name__ == "__main__":
    cli.run(__doc__, main, Source, Task, Hyperparameters, Output, Timing)
