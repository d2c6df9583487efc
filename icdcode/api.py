"""Training, as the command and `icdcode.fit` start it. Input is checked before TensorFlow loads."""

import json
import logging
import os
from typing import TYPE_CHECKING, Any

from icdcode.config.cli import from_keywords
from icdcode.config.models import MODELS
from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.in_memory import as_file
from icdcode.corpus.source import Source, Task
from icdcode.storage import private
from icdcode.storage.errors import InputError

if TYPE_CHECKING:
    from icdcode.records.dataset import Dataset

_log = logging.getLogger(__name__)


def fit(**flags: Any) -> dict[str, Any]:
    """`icdcode.train` from Python, with its flags as keywords. Returns `metrics.json`'s content.

    `notes` may also be dicts, as in JSON Lines, or a pandas or polars data frame.
    """
    with as_file(flags.get("notes")) as notes:
        groups = Source, Task, Hyperparameters, Output
        return train_model(*from_keywords(flags | {"notes": notes}, *groups))


def train_model(
    source: Source, task: Task, hyper: Hyperparameters, output: Output
) -> dict[str, Any]:
    run_dir, data_dir = output.folders()
    private.check_folder(run_dir, "--run_dir")
    hyper.files()
    from_prepared = output.data_dir and not source.notes
    if from_prepared and (unused := source.as_flags() + task.as_flags()):
        raise InputError(f"{unused[0]} applies when notes are prepared. Give --notes too.")
    if not from_prepared:
        source.check()
        task.check()
    if (role := _cluster_role()) in ("evaluator", "ps"):
        _log.info("TF_CONFIG gives this process the role of %s, which has nothing to do.", role)
        return {}
    strategy = _strategy(hyper, output)

    from icdcode.records.build import prepare
    from icdcode.records.data_folder import data_folder
    from icdcode.records.dataset import latest_dataset
    from icdcode.records.digest import inputs_digest
    from icdcode.training.run import finished_before
    from icdcode.training.series import continued

    rule = MODELS[hyper.model].rule
    if from_prepared:
        return _train(latest_dataset(data_dir, rule), hyper, output, strategy)
    task = continued(task, run_dir, output.overwrite)
    with data_folder(output):
        if run_dir.exists() and not (output.overwrite or output.folds and output.tuned_on):
            metrics = finished_before(inputs_digest(source, task), hyper, output)
            if metrics:
                return metrics
        return _train(
            prepare(source, task, rule, data_dir, code_set=hyper.code_set), hyper, output, strategy
        )


def _train(
    dataset: "Dataset", hyper: Hyperparameters, output: Output, strategy: Any
) -> dict[str, Any]:
    from icdcode.records.summary import render

    run_dir = output.folders()[0]
    _log.info("%s", render(dataset.summary, hyper.max_tokens))
    if output.folds:
        from icdcode.training.folds import cross_validate

        return cross_validate(
            dataset,
            hyper,
            run_dir,
            output.folds,
            overwrite=output.overwrite,
            tuned_on=output.tuned_on,
            split_seed=dataset.task["split_seed"],
        )
    if output.seeds:
        from icdcode.training.seeds import repeat

        return repeat(dataset, hyper, run_dir, output.seeds_from(hyper.seed), output.overwrite)
    from icdcode.training.run import train_run

    partition = dataset.partition()
    return train_run(
        dataset, partition, hyper, run_dir, overwrite=output.overwrite, strategy=strategy
    )


def _cluster_role() -> str:
    """TensorFlow would take an evaluator for a second chief, and let it write the run."""
    try:
        return str(json.loads(os.environ["TF_CONFIG"])["task"]["type"])
    except (ValueError, KeyError, TypeError):
        return "chief"  # There is no cluster, or TensorFlow will say what is wrong with it.


def _strategy(hyper: Hyperparameters, output: Output) -> Any:
    if not (output.distribute or os.environ.get("TF_CONFIG")):
        return None
    if output.folds or output.seeds or not MODELS[hyper.model].neural:
        raise InputError(
            "--distribute and TF_CONFIG apply to one neural model, without --folds or --seeds."
        )
    import_tensorflow()
    from icdcode.training.devices import choose_strategy

    return choose_strategy()
