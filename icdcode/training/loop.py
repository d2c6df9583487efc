"""The one training loop: epochs, validation, early stopping and checkpoints."""

import itertools
import logging
import math
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tensorflow as tf
from tqdm import tqdm

from icdcode.metrics.figures import epoch_figures
from icdcode.metrics.scored import Scored
from icdcode.storage.errors import InputError
from icdcode.training.board import Board
from icdcode.training.checkpoint import Checkpoint
from icdcode.training.devices import from_each
from icdcode.training.steps import Steps

_CHECKPOINT_SECONDS = 300  # Within a long epoch.
_IMPROVEMENT = 1e-3  # A smaller gain is kept, but does not renew patience.

_log = logging.getLogger(__name__)


def train(steps: Steps, state: Checkpoint, path: Path | None, board: Board | None) -> None:
    """Carries on from `state`, and leaves the best weights in the network.

    Only the chief has a `path` for checkpoints and a `board`.
    """
    settings = steps.data.settings
    if len(set(from_each(steps.strategy, state.step))) > 1:
        raise InputError("The workers stand at different steps. To resume, all must see --run_dir.")
    if state.variables:
        _assign(steps.variables, state.variables)
    losses, saved = steps.run(state.step), time.perf_counter()

    def save() -> None:
        nonlocal saved
        state.seconds += time.perf_counter() - saved
        saved = time.perf_counter()
        if path:
            state.variables = _values(steps.variables)
            state.save(path)
            state.variables = []

    while len(state.history) < min(settings["epochs"], state.improved_epoch + settings["patience"]):
        epoch = len(state.history) + 1
        left = epoch * steps.per_epoch - state.step
        with _progress(epoch, settings["epochs"], steps.per_epoch, left, shown=bool(path)) as bar:
            for loss in itertools.islice(losses, left):
                if not math.isfinite(loss):
                    raise InputError(f"Training diverged in epoch {epoch}. Lower --learning_rate.")
                state.step, state.loss = state.step + 1, state.loss + loss
                bar.update()
                if time.perf_counter() - saved > _CHECKPOINT_SECONDS:
                    save()
        _end_epoch(steps, state, board)
        save()
    _assign([*steps.weights, *steps.state], state.best)


def _end_epoch(steps: Steps, state: Checkpoint, board: Board | None) -> None:
    data, epoch = steps.data, len(state.history) + 1
    scored, weights = _validate(steps)
    figures = epoch_figures(scored)
    loss = state.loss / (len(data.partition.train) * data.trained)
    state.history.append(
        {"epoch": epoch, "loss": loss} | {f"dev_{k}": v for k, v in figures.items()}
    )
    state.loss = 0

    # Average precision needs no threshold, so it is steadier than F1. The loss breaks its ties.
    score = from_each(steps.strategy, figures["average_precision"] - 0.01 * figures["loss"])[0]
    if state.best_score is None or score > state.best_score:
        if state.best_score is None or score - state.best_score > _IMPROVEMENT * abs(score):
            state.improved_epoch = epoch
        state.best_score, state.best_epoch, state.best = score, epoch, weights
    if board:
        board.record("train", epoch, {"loss": loss}, None)
        board.record("dev", epoch, figures, scored)
        best = ", the best so far" * (state.best_epoch == epoch)
        _log.info(
            "Epoch %d: loss %.4f, validation micro-F1 %.3f%s",
            epoch,
            loss,
            figures["micro_f1"],
            best,
        )


def _validate(steps: Steps) -> tuple[Scored, list[np.ndarray]]:
    """Scores the weights that would be saved: their average, if the model keeps one."""
    current = _values(steps.weights)
    candidate = _values(steps.averages) or current
    if steps.averages:
        _assign(steps.weights, candidate)
    scored = steps.data.score(steps.network, steps.data.partition.dev, steps.untrained)
    if steps.averages:
        _assign(steps.weights, current)
    return scored, candidate + _values(steps.state)


def _progress(epoch: int, epochs: int, total: int, left: int, shown: bool) -> tqdm:
    """A bar with the epoch's time left. In a log file it appears only once a minute."""
    interval = 0.2 if sys.stderr.isatty() else 60
    return tqdm(
        desc=f"Epoch {epoch} of at most {epochs}",
        total=total,
        initial=total - left,
        unit="step",
        leave=False,
        mininterval=interval,
        maxinterval=60,
        delay=interval,
        disable=not (shown and _log.isEnabledFor(logging.INFO)),
    )


def _values(variables: Sequence[tf.Variable]) -> list[np.ndarray]:
    return [variable.numpy() for variable in variables]


def _assign(variables: Sequence[tf.Variable], values: Sequence[np.ndarray]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.assign(value)
