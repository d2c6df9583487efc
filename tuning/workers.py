"""Runs an oracle's trials: alone, or as keras-tuner's chief or one of its workers.

Chief and workers speak keras-tuner's protocol and share the search's folder. Each worker holds a
lock there, by which the chief notices its death; keras-tuner's own chief would wait for ever.
"""

import hashlib
import logging
import math
import os
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from filelock import FileLock, Timeout
from keras_tuner.src import protos
from keras_tuner.src.distribute.oracle_chief import OracleServicer
from keras_tuner.src.distribute.oracle_client import OracleClient

from icdcode.storage.errors import InputError
from icdcode.training.series import check_series, claim_series
from tuning.ledger import RecordedOracle, number, trial_name
from tuning.oracle import Values
from tuning.role import Role

# A trial's values and its own folder, to its score.
Objective = Callable[[Values, Path], float]

_OUTPUTS = ("ledger.json", "trials.json", "best.flags", "hparams", "trial_[0-9]*")
_PAUSE = 0.2

_log = logging.getLogger(__name__)


def lead(
    oracle: RecordedOracle,
    objective: Objective,
    settings: dict[str, Any],
    role: Role,
    overwrite: bool = False,
) -> None:
    """Begins or resumes the search, and sees it to its end."""
    with claim_series(oracle.run_dir, "search", settings, _OUTPUTS, overwrite):
        if oracle.ledger.exists():
            oracle.reload()
            oracle.retry_if_all_failed()
            _log.info("Resuming with %d trials finished.", len(oracle.results()))
        oracle.save()
        if role.address:
            _serve(oracle, role.address)
        else:
            for worker in list(oracle.tuner_ids):
                oracle.release(worker)
            _run_trials(oracle, role.name, objective, oracle.run_dir)
    if not oracle.results():
        raise InputError("Every trial failed. Mend the cause given above, and run again.")


def work(
    oracle: RecordedOracle, objective: Objective, settings: dict[str, Any], role: Role
) -> None:
    """Runs the trials that the chief deals out, until it has no more."""
    _log.info("Worker %s: asking the chief of %s at %s.", role.name, oracle.run_dir, role.address)
    while not oracle.ledger.exists():
        time.sleep(_PAUSE)
    check_series(oracle.run_dir, "search", settings)
    oracle.reload()
    if oracle.finished() and oracle.results():
        return  # So has the chief.
    os.environ["no_grpc_proxy"] = role.address.rpartition(":")[0]  # noqa: SIM112
    try:
        with _presence(oracle.run_dir, role.name).acquire(timeout=1):
            _run_trials(OracleClient(oracle), role.name, objective, oracle.run_dir)
    except Timeout:
        raise InputError(
            f"A worker named {role.name} is running. Give each its own KERASTUNER_TUNER_ID."
        ) from None
    except grpc.RpcError:
        raise InputError(
            f"Lost the chief at {role.address}. Start it and this worker again to resume."
        ) from None


def _run_trials(oracle: Any, name: str, objective: Objective, run_dir: Path) -> None:
    while (trial := oracle.create_trial(name)).status != "STOPPED":
        if trial.status == "IDLE":
            time.sleep(_PAUSE)
            continue
        values = {  # Undoes the protocol's float32.
            flag: float(f"{value:.6g}") if isinstance(value, float) else value
            for flag, value in trial.hyperparameters.values.items()
        }
        score = _score(objective, values, run_dir / trial_name(number(trial)))
        if math.isfinite(score):
            oracle.update_trial(trial.trial_id, {"score": score})
        trial.status = "COMPLETED" if math.isfinite(score) else "FAILED"
        oracle.end_trial(trial)


def _score(objective: Objective, values: Values, folder: Path) -> float:
    """The trial's score, or NaN if it fails."""
    try:
        return objective(values, folder)
    except OSError:
        raise  # A full disk says nothing of these values: stop, and resume the trial later.
    except InputError as error:
        _log.warning("%s failed: %s", folder.name, error)
    except Exception as error:
        # Its message could quote data, so only its kind and place are shown.
        place = traceback.extract_tb(error.__traceback__)[-1]
        kind = type(error).__name__
        _log.warning("%s failed: %s at %s:%s", folder.name, kind, place.filename, place.lineno)
    return math.nan


def _serve(oracle: RecordedOracle, address: str) -> None:
    # One thread does everything to the oracle, so it needs no lock.
    with ThreadPoolExecutor(max_workers=1) as thread:
        # By default gRPC lets two chiefs share a port, and would deal their workers between them.
        server = grpc.server(thread, options=[("grpc.so_reuseport", 0)])
        protos.get_service_grpc().add_OracleServicer_to_server(OracleServicer(oracle), server)
        try:
            server.add_insecure_port(address)
        except RuntimeError:
            raise InputError(
                f"Cannot listen on {address}. Check KERASTUNER_ORACLE_IP, or choose a free "
                "KERASTUNER_ORACLE_PORT."
            ) from None
        server.start()
        _log.info("Chief: waiting for workers at %s.", address)
        try:
            while not thread.submit(_all_done, oracle).result():
                time.sleep(_PAUSE)
        finally:
            server.stop(grace=1).wait()


def _all_done(oracle: RecordedOracle) -> bool:
    for worker in list(oracle.tuner_ids):
        try:
            with _presence(oracle.run_dir, worker).acquire(timeout=0):
                oracle.release(worker)
        except Timeout:
            pass  # It holds its lock, so it lives.
    return oracle.finished() and not oracle.tuner_ids


def _presence(run_dir: Path, worker: str) -> FileLock:
    digest = hashlib.sha256(worker.encode()).hexdigest()[:16]
    return FileLock(run_dir / f".worker-{digest}", mode=0o600)
