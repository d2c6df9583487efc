"""Beam must give what the local path gives."""

import json
import os

import psutil
import pytest

pytest.importorskip("apache_beam")

from icdcode import predict, prepare
from icdcode.beam import answers
from icdcode.beam import predict as beam_predict
from icdcode.beam import prepare as beam_prepare
from icdcode.beam.pipeline import for_each
from icdcode.beam.settings import Engine
from icdcode.config import cli
from icdcode.storage.errors import InputError
from tfrecords import writer


@pytest.fixture(autouse=True)
def importable_by_workers(request, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(request.config.rootpath))


def test_records_are_the_local_ones_byte_for_byte(demo_notes, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "SHARD_RECORDS", 60)
    extra = tmp_path / "extra.jsonl"
    extra.write_text('{"text": "Zebra fièvre."}\n{"text": ""}\n', encoding="utf-8")
    flags = [f"--notes={demo_notes}", f"--unlabelled={extra}", "--data_dir"]
    prepare.main(*cli.parse([*flags, str(tmp_path / "local")], *beam_prepare.GROUPS[1:]))
    beam_prepare.main(*cli.parse([*flags, str(tmp_path / "beam")], *beam_prepare.GROUPS))
    local, beam = (
        {path.name: path.read_bytes() for path in (tmp_path / name).glob("*/*")}
        for name in ("local", "beam")
    )
    assert sum(name.endswith(".tfrecord") for name in local) >= 3
    assert local == beam


def test_two_processes_predict_what_one_does(demo_notes, trained_run, tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "PART_EXAMPLES", 5)
    notes = tmp_path / "notes.jsonl"
    notes.write_text("".join(demo_notes.read_text().splitlines(keepends=True)[:20]))
    flags = [f"--notes={notes}", f"--run_dir={trained_run()}", "--top_k=3", "--output"]
    predict.main(*cli.parse([*flags, str(tmp_path / "local.jsonl")], *beam_predict.GROUPS[1:]))
    flags += [str(tmp_path / "beam.jsonl"), "--processes=2"]
    beam_predict.main(*cli.parse(flags, *beam_predict.GROUPS))

    def figures_and_rest(name):
        figures = []
        lines = (tmp_path / name).read_text().splitlines()
        rest = [json.loads(x, parse_float=lambda f: figures.append(float(f))) for x in lines]
        return figures, rest

    local, beam = figures_and_rest("local.jsonl"), figures_and_rest("beam.jsonl")
    assert beam[1] == local[1] != []
    assert beam[0] == pytest.approx(local[0], abs=1e-3)
    assert {path.stem for path in tmp_path.iterdir()} == {"beam", "local", "notes"}


@pytest.mark.parametrize("processes", [1, 2])
def test_the_local_runner_listens_on_loopback_or_not_at_all(tmp_path, processes):
    driver = os.getpid()
    before = [c.laddr.port for c in psutil.Process().net_connections()]

    def look(path):
        ports = [c.laddr for c in psutil.Process(driver).net_connections() if c.status == "LISTEN"]
        path.write_text(json.dumps([os.getpid(), [ip for ip, port in ports if port not in before]]))

    paths = [tmp_path / f"{number}.json" for number in range(12)]
    for_each(Engine(processes=processes), look, paths)
    seen = [json.loads(path.read_text()) for path in paths]
    hosts = {host for _, found in seen for host in found}
    assert len({pid for pid, _ in seen}) == processes
    assert bool(hosts) == (processes > 1)
    assert hosts <= {"127.0.0.1", "::1", "::ffff:127.0.0.1"}


def test_a_mistake_found_by_a_worker_comes_back_as_one_message(tmp_path):
    def refuse(path):
        raise InputError("Split it.")

    with pytest.raises(InputError, match=r"^Split it\.$"):
        for_each(Engine(), refuse, [tmp_path / "part.jsonl"])


def test_beam_is_never_left_to_choose_a_runner():
    with pytest.raises(InputError, match="must name a --runner"):
        for_each(Engine(pipeline_options="--job_name=codes"), print, [])


def test_a_worker_that_dies_ends_the_job_with_a_message(tmp_path, capfd):
    def die(path):
        if path.name == "0":
            os._exit(9)

    with pytest.raises(InputError, match="worker process died"):
        for_each(Engine(processes=2), die, [tmp_path / str(number) for number in range(4)])
    assert "Traceback" not in capfd.readouterr().err
