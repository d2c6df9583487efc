import os
import stat
import threading

import pytest

from icdcode.storage.errors import InputError

NOTES = [{"id": "a", "text": "Sepsis."}, {"id": "b", "text": "Hypertension."}]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.mark.parametrize("name", ["out.jsonl", "out.csv", "out.xlsx", "out.html"])
def test_a_failure_leaves_the_earlier_output_and_no_partial_one(run_predict, coder, tmp_path, name):
    earlier = run_predict(NOTES, name).read_bytes()
    stream = coder.stream

    def interrupted(admissions, top_k):
        yield next(stream(admissions, top_k))
        raise KeyboardInterrupt

    coder.stream = interrupted
    with pytest.raises(KeyboardInterrupt):
        run_predict(NOTES, name)
    assert (tmp_path / name).read_bytes() == earlier
    assert {path.name for path in tmp_path.iterdir()} == {name, "notes.jsonl"}


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("notes.jsonl", "is an input"),
        ("run/out.jsonl", "in the run folder"),
        (".", "is a folder"),
        ("out.parquet", "Cannot write a .parquet file"),
        ("notes.jsonl/out.csv", "Cannot write in"),
    ],
)
def test_a_harmful_or_impossible_output_is_refused(run_predict, output, message):
    with pytest.raises(InputError, match=message):
        run_predict(NOTES, output)


@posix
def test_a_link_to_the_input_is_refused(run_predict, tmp_path):
    (tmp_path / "link.jsonl").symlink_to(tmp_path / "notes.jsonl")
    with pytest.raises(InputError, match="is an input"):
        run_predict(NOTES, "link.jsonl")


@posix
def test_only_the_owner_can_read_the_output(run_predict):
    assert stat.S_IMODE(run_predict(NOTES, "new/out.xlsx").stat().st_mode) == 0o600


@posix
def test_a_pipe_is_written_to_and_not_replaced(run_predict, tmp_path):
    pipe, received = tmp_path / "pipe", []
    os.mkfifo(pipe)
    reader = threading.Thread(target=lambda: received.append(pipe.read_bytes()), daemon=True)
    reader.start()
    run_predict(NOTES, "pipe")
    reader.join(10)
    assert pipe.is_fifo()
    assert received[0].count(b"\n") == 2
