"""Builds a model, trains it, evaluates it and saves it."""

import logging
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.codes.catalogue import code_set_date, describe
from icdcode.codes.label import Label
from icdcode.codes.release import save_code_set
from icdcode.config.models import MODELS
from icdcode.corpus.fingerprints import FINGERPRINTS, Fingerprints
from icdcode.corpus.splits import Partition
from icdcode.inference import run_folder
from icdcode.inference.model_files import save_model_files
from icdcode.inference.run_folder import CODE_SET, MODEL, VOCABULARY, RunInfo
from icdcode.metrics.figures import measure
from icdcode.models.contract import Built, Finished
from icdcode.models.label_weights import label_weights
from icdcode.records.dataset import Dataset
from icdcode.reports.run_report import write_results
from icdcode.storage import private
from icdcode.storage.formats import FORMAT_VERSION
from icdcode.training import loop
from icdcode.training.board import Board
from icdcode.training.checkpoint import Checkpoint
from icdcode.training.checks import Checker, Settled
from icdcode.training.data import RunData
from icdcode.training.steps import Steps

_log = logging.getLogger(__name__)


def fit_and_save(
    dataset: Dataset,
    partition: Partition,
    settings: dict[str, Any],
    run_dir: Path,
    identity: dict[str, Any],
    resume: bool,
    strategy: tf.distribute.Strategy | None,
    chief: bool,
) -> dict[str, Any]:
    strategy = strategy or tf.distribute.get_strategy()
    path = run_dir / run_folder.PROGRESS / "checkpoint.npz"
    state = Checkpoint.load(path) if resume and path.exists() else Checkpoint()
    resumed_from, earlier_seconds = len(state.history), state.seconds
    if state.step:
        _log.info("Resuming after epoch %d", resumed_from)

    if strategy.num_replicas_in_sync > 1:
        _log.info("Sharing each batch among %d devices", strategy.num_replicas_in_sync)

    started = time.perf_counter()
    keras.utils.clear_session()
    keras.utils.set_random_seed(settings["seed"])
    data = RunData(dataset, partition, settings)
    weights = label_weights(settings.get("label_weights"), data.labels)
    with strategy.scope():
        built = data.architecture.build(data)
    board = Board(run_dir / run_folder.TENSORBOARD, settings) if chief else None
    if MODELS[settings["model"]].neural:
        loop.train(Steps(built, data, strategy, weights), state, path if chief else None, board)
    if board is None:
        return {}
    finished = finish(built, data)
    seconds = earlier_seconds + time.perf_counter() - started - data.embedding_seconds

    checker = Checker(data, finished.network, [*data.labels, *built.untrained])
    settled = checker.settle(finished)
    threshold = settled.threshold
    scores = {"dev": finished.dev}
    if len(partition.test):
        scores["test"] = data.score(finished.network, partition.test, built.untrained)
    scores = {split: checker.check(scored, settled) for split, scored in scores.items()}
    metrics = {
        "format_version": FORMAT_VERSION,
        "model": settings["model"],
        "settings": dict(data.settings),
        "synthetic": dataset.synthetic,
        "has_patients": dataset.has_patients,
        "threshold": threshold,
        "checks": list(settled.rules.checks),
        **{
            split: measure(scored, threshold, closed=dataset.closed)
            for split, scored in scores.items()
        },
        "history": state.history,
        "best_epoch": state.best_epoch,
        "resumed_from_epoch": resumed_from,
        "seconds": {"embedding": data.embedding_seconds, "training": seconds},
    }
    for split, scored in scores.items():
        board.record(f"final_{split}", state.best_epoch, metrics[split], scored)
    board.close()

    run = save_model(run_dir, finished, built.untrained, data, settled, identity)
    reported = scores.get("test", scores["dev"])
    reported.save(run_dir / run_folder.SCORES)
    counts = np.pad(data.counts, (0, len(built.untrained))).tolist()
    write_results(run_dir, metrics, reported, threshold, run.labels, run.descriptions, counts)
    private.write_json(run_dir / run_folder.METRICS, metrics)
    return metrics


def finish(built: Built, data: RunData) -> Finished:
    if data.architecture.finish:
        return data.architecture.finish(built, data)
    dev = data.score(built.network, data.partition.dev, built.untrained)
    return Finished(built.network, dev, dev)


def save_model(
    run_dir: Path,
    finished: Finished,
    untrained: Sequence[Label],
    data: RunData,
    settled: Settled,
    identity: dict[str, Any],
) -> RunInfo:
    """Writes every file aside first, so that a full disk spares a model already there."""
    staging, dataset = run_dir / run_folder.PROGRESS, data.dataset
    save_model_files(staging, finished.network, data.vocabulary)
    save_code_set(staging)
    files = [name for name in (MODEL, VOCABULARY, CODE_SET) if (staging / name).exists()]
    labels = [*data.labels, *untrained]
    run = RunInfo(
        model=data.settings["model"],
        settings=dict(data.settings),
        labels=labels,
        descriptions=[dataset.descriptions.get(label) or describe(label) for label in labels],
        trained=data.trained,
        threshold=settled.threshold,
        precision_curve=settled.precision_curve,
        synthetic=dataset.synthetic,
        task=dataset.task,
        corpus_digest=dataset.corpus_digest,
        identity=identity,
        checks=list(settled.rules.checks),
        first_listed=dict(settled.rules.first_listed),
        checksums={name: private.file_digest(staging / name) for name in files},
        code_set=code_set_date(labels[0].system),
    )
    run_folder.write_run(staging, run)
    if fingerprints := Fingerprints.load(dataset.folder):
        fingerprints.in_run(data.partition).save(staging)
        files.append(FINGERPRINTS)  # It has no checksum, since prediction does without it.
    for name in (CODE_SET, FINGERPRINTS):
        (run_dir / name).unlink(missing_ok=True)
    for name in (*files, run_folder.RUN):
        (staging / name).chmod(0o600)
        (staging / name).replace(run_dir / name)
    return run
