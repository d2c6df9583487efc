"""The oracle's memory: one file, replaced whole after every change.

keras-tuner keeps its state in several files that it rewrites in place, so a kill at the wrong
moment leaves them cut short or at odds with each other. The ledger takes their place.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras_tuner
import tensorflow as tf
from keras_tuner.engine.trial import Trial
from tensorboard.plugins.hparams import api as hparams

from icdcode.storage import private
from icdcode.storage.formats import read_stored, write_stored
from tuning.oracle import ExpectedImprovementOracle, Values
from tuning.space import Dimension

# Failures, with no success among them, after which the fault is unlikely to lie in the settings.
HOPELESS = 5

_log = logging.getLogger(__name__)


class RecordedOracle(ExpectedImprovementOracle):
    """Records its trials in `run_dir`, and tells `on_best` the best values after each."""

    def __init__(
        self,
        dimensions: list[Dimension],
        max_trials: int,
        seed: int,
        run_dir: Path,
        on_best: Callable[[Values], None],
    ) -> None:
        space = keras_tuner.HyperParameters()
        for axis in dimensions:
            declare = space.Int if axis.whole else space.Float
            scale = "log" if axis.logarithmic else "linear"
            declare(axis.name, axis.low, axis.high, sampling=scale)
        super().__init__(space, max_trials, seed, {axis.name: axis.start for axis in dimensions})
        self.run_dir = run_dir
        self.ledger = run_dir / "ledger.json"
        self.on_best = on_best
        self.exhausted = False

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        if not self.exhausted and not self.hopeless():
            response = super().populate_space(trial_id)
            if response["values"]:
                return response
            self.exhausted = True
            self.save()
        return {"status": "STOPPED"}

    def create_trial(self, tuner_id: str) -> Trial:
        trial = super().create_trial(tuner_id)
        if trial.status == "STOPPED" and self.ongoing_trials:
            trial.status = "IDLE"  # This worker stays, to take over if another dies.
            self.tuner_ids.add(tuner_id)
        return trial

    def end_trial(self, trial: Trial) -> None:
        ended = self.trials[trial.trial_id]
        trial.hyperparameters = ended.hyperparameters  # A worker's copy has been through float32.
        values = ended.hyperparameters.values
        if trial.status == "COMPLETED":
            self.score_trial(ended)
            self._show_in_tensorboard(ended)
        super().end_trial(trial)
        outcome = f"{ended.score:.4f}" if ended.status == "COMPLETED" else "failed"
        _log.info("Trial %d of %d, %s: %s", number(ended), self.max_trials, spell(values), outcome)

    def release(self, tuner_id: str) -> None:
        """Forgets a worker that has ended, and offers any trial that it held to the next."""
        self.tuner_ids.discard(tuner_id)
        if trial := self.ongoing_trials.pop(tuner_id, None):
            _log.info("Trial %d was interrupted; the next free worker resumes it.", number(trial))
            self._retry_queue.append(trial.trial_id)

    def finished(self) -> bool:
        if any(trial.status == "RUNNING" for trial in self.trials.values()):
            return False
        return len(self.trials) >= self.max_trials or self.exhausted or self.hopeless()

    def hopeless(self) -> bool:
        statuses = [trial.status for trial in self.trials.values()]
        return "COMPLETED" not in statuses and statuses.count("FAILED") >= HOPELESS

    def save(self) -> None:
        workers = {trial.trial_id: tuner_id for tuner_id, trial in self.ongoing_trials.items()}
        records = [
            _record(trial) | {"status": trial.status, "worker": workers.get(trial.trial_id)}
            for trial in self.trials.values()
        ]
        write_stored(self.ledger, {"exhausted": self.exhausted, "trials": records})
        results = self.results()
        private.write_json(self.run_dir / "trials.json", results)
        if results:
            self.on_best(max(results, key=lambda result: result["score"])["values"])

    def reload(self) -> None:
        remedy = "Add --overwrite to start again."
        state = read_stored(self.ledger, "ledger", remedy)
        self.exhausted = state["exhausted"]
        for index, record in enumerate(state["trials"]):
            trial_id = f"{index:0{len(str(self.max_trials))}}"
            trial = self.trials[trial_id] = Trial(self.get_space(), trial_id, record["status"])
            trial.hyperparameters.values, trial.score = record["values"], record["score"]
            if trial.status == "RUNNING" and record["worker"]:
                self.ongoing_trials[record["worker"]] = trial
                self.tuner_ids.add(record["worker"])
            elif trial.status == "RUNNING":
                self._retry_queue.append(trial_id)

    def retry_if_all_failed(self) -> None:
        """Gives a search that achieved nothing another chance, as its fault may be mended."""
        if all(trial.status == "FAILED" for trial in self.trials.values()):
            self.trials.clear()
            self.exhausted = False

    def results(self) -> list[dict[str, Any]]:
        """The content of `trials.json`: the trials that have a score."""
        return [_record(trial) for trial in self.trials.values() if trial.status == "COMPLETED"]

    def _save_trial(self, trial: Trial) -> None:
        """The ledger holds every trial."""

    def _show_in_tensorboard(self, trial: Trial) -> None:
        name = trial_name(number(trial))
        writer = tf.summary.create_file_writer(str(self.run_dir / "hparams" / name))
        with writer.as_default():
            hparams.hparams(trial.hyperparameters.values, trial_id=name)
            tf.summary.scalar("score", trial.score, step=0)
        writer.close()


def number(trial: Trial) -> int:
    return int(trial.trial_id) + 1


def trial_name(number: int) -> str:
    return f"trial_{number:03}"


def spell(values: Values) -> str:
    return " ".join(f"--{name}={value}" for name, value in values.items())


def _record(trial: Trial) -> dict[str, Any]:
    return {"trial": number(trial), "values": trial.hyperparameters.values, "score": trial.score}
