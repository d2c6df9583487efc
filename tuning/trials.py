"""A search on notes: each trial is an ordinary run that has been given no test notes."""

import dataclasses
import logging
import shlex
from pathlib import Path

from icdcode.config.models import MODELS
from icdcode.config.quiet import import_tensorflow
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.source import Source, Task
from icdcode.records.build import prepare
from icdcode.storage import private
from icdcode.training.identity import identity_of
from icdcode.training.run import train_run
from icdcode.training.series import continued
from icdcode.training.spread import SYNTHETIC
from tuning.role import Role
from tuning.space import Dimension, with_values

_log = logging.getLogger(__name__)


def run_search(
    source: Source,
    task: Task,
    hyper: Hyperparameters,
    space: list[Dimension],
    max_trials: int,
    output: Output,
    role: Role,
) -> str:
    """Plays this process's role in the search, and returns a summary for the user."""
    run_dir, data_dir = output.folders()
    task = continued(task, run_dir, output.overwrite)
    dataset = prepare(source, task, MODELS[hyper.model].rule, data_dir, code_set=hyper.code_set)
    partition = dataset.partition()
    partition = partition._replace(test=partition.test[:0])
    settings = identity_of(dataset, partition, hyper)
    for axis in space:
        del settings[axis.name]
        settings[f"{axis.name}_range"] = (axis.low, axis.high)

    def objective(values: dict[str, float], folder: Path) -> float:
        _log.info("Starting %s with %s", folder.name, spell(values))
        return train_run(dataset, partition, with_values(hyper, values), folder)["dev"]["micro_f1"]

    def write_best(values: dict[str, float]) -> None:
        lines = _flags(source, task, with_values(hyper, values), dataset.corpus_digest)
        private.write_text(run_dir / "best.flags", "\n".join(lines) + "\n")

    import_tensorflow()
    from tuning import workers
    from tuning.ledger import RecordedOracle, spell

    oracle = RecordedOracle(space, max_trials, hyper.seed, run_dir, write_best)
    if role.is_worker:
        workers.work(oracle, objective, settings, role)
        return f"The chief has no more trials. Its results are in {run_dir}."
    workers.lead(oracle, objective, settings, role, output.overwrite)

    results = oracle.results()
    best = max(results, key=lambda result: result["score"])
    lines = [f"{len(results)} of {len(oracle.trials)} trials finished. Validation micro-F1:"]
    lines += [
        f"  {title} {result['score']:.3f}  trial {result['trial']}: {spell(result['values'])}"
        for title, result in (("First", results[0]), ("Best ", best))
    ]
    lines += ["Every setting within the ranges has been tried."] * oracle.exhausted
    lines += [SYNTHETIC] * dataset.synthetic
    flagfile = shlex.quote(str(run_dir / "best.flags"))
    lines += [
        f"Train:  python -m icdcode.train --flagfile={flagfile} --run_dir=FOLDER",
        f"Trials: tensorboard --logdir {shlex.quote(str(run_dir / 'hparams'))}",
    ]
    return "\n".join(lines)


def _flags(source: Source, task: Task, hyper: Hyperparameters, digest: str) -> list[str]:
    """All that icdcode.train needs but `--run_dir`, from any working directory."""
    paths: dict = {name: str(path.absolute()) for name, path in hyper.files().items()}
    chosen = [f"--model={hyper.model}", *dataclasses.replace(hyper, **paths).as_flags()]
    return [
        "# The best trial of a search, for python -m icdcode.train --flagfile",
        *source.absolute().as_flags(),
        *task.absolute().as_flags(),
        *dict.fromkeys(chosen),
        f"--tuned_on={digest}",
    ]
