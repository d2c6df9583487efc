"""The search's mechanics, on an objective that costs nothing."""

import json
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator
from tensorboard.plugins.hparams import metadata

from icdcode.storage.errors import InputError
from tuning.ledger import RecordedOracle
from tuning.role import Role, read_role
from tuning.space import Dimension
from tuning.workers import lead, work

SPACE = [Dimension("dropout", 0.0, 0.7, 0.5), Dimension("num_filters", 8, 64, 16, True, True)]
SETTINGS = {"data": {"notes": "digest"}, "epochs": 3}


def score(values, folder=None):
    return 1 - (values["dropout"] - 0.3) ** 2 - 1 / values["num_filters"]


def oracle(run_dir, trials, on_best=lambda values: None):
    return RecordedOracle(SPACE, trials, 0, run_dir, on_best)


def search(run_dir, trials, objective=score, settings=SETTINGS, **options):
    lead(oracle(run_dir, trials), objective, settings, Role(), **options)
    return results(run_dir)


def results(run_dir):
    return json.loads((run_dir / "trials.json").read_text())


def listening():
    return [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]


def in_background(function, *arguments):
    """A daemon thread, so that a test that fails cannot hang the suite."""
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread


@pytest.fixture
def address(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    monkeypatch.setenv("KERASTUNER_ORACLE_IP", "127.0.0.1")
    monkeypatch.setenv("KERASTUNER_ORACLE_PORT", str(port))
    monkeypatch.setenv("KERASTUNER_TUNER_ID", "chief")
    monkeypatch.setenv("no_grpc_proxy", "")
    return read_role().address


def test_the_best_values_are_those_of_the_highest_score(tmp_path):
    told = []
    lead(oracle(tmp_path, 6, told.append), score, SETTINGS, Role())
    trials = results(tmp_path)
    assert [trial["score"] for trial in trials] == [score(trial["values"]) for trial in trials]
    assert told[-1] == max(trials, key=lambda trial: trial["score"])["values"]


def test_a_search_that_runs_alone_opens_no_port(tmp_path):
    before, during = listening(), []
    search(tmp_path, 1, lambda values, folder: during.extend(listening()) or 1.0)
    assert during == before


def test_trials_show_in_the_hparams_view(tmp_path):
    search(tmp_path, 1)
    events = EventAccumulator(str(tmp_path / "hparams" / "trial_001"))
    events.Reload()
    (content,) = events.PluginTagToContent("hparams").values()
    shown = metadata.parse_session_start_info_plugin_data(content).hparams
    assert {name: shown[name].number_value for name in shown} == {"dropout": 0.5, "num_filters": 16}
    assert len(events.Tensors("score")) == 1


def test_failed_trials_are_passed_over_without_quoting_their_error(tmp_path, caplog):
    def unsteady(values, folder):
        if folder.name == "trial_001":
            raise ValueError("chest pain")
        return float("nan") if folder.name == "trial_003" else score(values)

    assert [trial["trial"] for trial in search(tmp_path, 6, unsteady)] == [2, 4, 5, 6]
    assert "ValueError" in caplog.text and "chest pain" not in caplog.text


def test_a_search_that_only_fails_stops_early_and_can_be_run_again(tmp_path):
    calls = []
    with pytest.raises(InputError, match="Every trial failed"):
        search(tmp_path, 30, lambda values, folder: calls.append(folder) or 1 / 0)
    assert len(calls) == 5
    assert len(search(tmp_path, 3)) == 3


@pytest.mark.parametrize("fault", [KeyboardInterrupt, OSError])
def test_an_interrupted_search_ends_as_if_it_had_not_been(tmp_path, fault):
    def interrupted(values, folder):
        if folder.name == "trial_005":
            raise fault
        return score(values)

    with pytest.raises(fault):
        search(tmp_path / "a", 6, interrupted)
    assert len(results(tmp_path / "a")) == 4
    ran = []
    resumed = search(tmp_path / "a", 6, lambda v, folder: ran.append(folder.name) or score(v))
    assert ran == ["trial_005", "trial_006"]
    assert resumed == search(tmp_path / "b", 6)


def test_a_finished_search_can_be_extended(tmp_path):
    first = search(tmp_path, 3)
    longer = search(tmp_path, 10)
    assert longer[:3] == first
    assert [trial["trial"] for trial in longer] == list(range(1, 11))


def test_other_settings_are_refused_unless_told_to_start_again(tmp_path):
    first = search(tmp_path, 2)
    (tmp_path / "mine.txt").write_text("kept")
    with pytest.raises(InputError, match="different --epochs"):
        search(tmp_path, 2, settings=SETTINGS | {"epochs": 4})
    assert results(tmp_path) == first
    assert len(search(tmp_path, 1, settings=SETTINGS | {"epochs": 4}, overwrite=True)) == 1
    assert (tmp_path / "mine.txt").exists()


@pytest.mark.parametrize(
    ("content", "message"), [('{"format_ver', "damaged"), ('{"format_version": 99}', "version 99")]
)
def test_an_unreadable_ledger_is_refused(tmp_path, content, message):
    search(tmp_path, 1)
    (tmp_path / "ledger.json").write_text(content)
    with pytest.raises(InputError, match=message):
        search(tmp_path, 2)


def test_two_workers_share_a_search_on_loopback(tmp_path, address):
    both = threading.Barrier(2, timeout=30)
    seen, hosts = {}, set()

    def meeting(values, folder):
        seen[folder.name] = values
        if folder.name in ("trial_001", "trial_002"):
            hosts.update(at.ip for at in listening() if str(at.port) in address)
            both.wait()
        return score(values)

    threads = [
        in_background(run, oracle(tmp_path, 6), meeting, SETTINGS, Role(name, address))
        for run, name in ((work, "one"), (work, "two"), (lead, "chief"))
    ]
    for thread in threads:
        thread.join(60)
        assert not thread.is_alive()
    assert [trial["values"] for trial in results(tmp_path)] == [seen[n] for n in sorted(seen)]
    assert len(seen) == 6
    assert hosts and hosts <= {"127.0.0.1", "::ffff:127.0.0.1"}

    late = in_background(work, oracle(tmp_path, 6), score, SETTINGS, Role("late", address))
    late.join(30)
    assert not late.is_alive()


def test_the_trial_of_a_killed_worker_goes_to_another(tmp_path, address):
    chief = in_background(lead, oracle(tmp_path, 4), score, SETTINGS, Role("chief", address))
    root = Path(__file__).parents[2]
    doomed = subprocess.run(
        [sys.executable, __file__, tmp_path, address],
        env=os.environ | {"PYTHONPATH": str(root)},
        timeout=200,
    )
    assert doomed.returncode == -9
    before = results(tmp_path)
    in_background(work, oracle(tmp_path, 4), score, SETTINGS, Role("heir", address))
    chief.join(60)
    assert len(before) == 2 and results(tmp_path)[:2] == before
    assert [trial["trial"] for trial in results(tmp_path)] == [1, 2, 3, 4]


def test_a_chief_refuses_a_port_in_use(tmp_path, address):
    with (
        socket.create_server(("127.0.0.1", int(address.split(":")[1])), reuse_port=True),
        pytest.raises(InputError, match="Cannot listen"),
    ):
        lead(oracle(tmp_path, 1), score, SETTINGS, Role("chief", address))


def test_a_missing_variable_is_named(address, monkeypatch):
    monkeypatch.delenv("KERASTUNER_ORACLE_PORT")
    with pytest.raises(InputError, match="KERASTUNER_ORACLE_PORT"):
        read_role()


if __name__ == "__main__":  # The worker that is killed in its third trial.

    def fatal(values, folder):
        if folder.name == "trial_003":
            psutil.Process().kill()
        return score(values)

    work(oracle(Path(sys.argv[1]), 4), fatal, SETTINGS, Role("doomed", sys.argv[2]))
