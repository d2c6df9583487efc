import signal
import stat
import subprocess
import sys
import time

import pytest

from icdcode.storage import private, scratch

WRITER = """
import sys
from pathlib import Path
from icdcode.storage import scratch
folder = Path(sys.argv[1])
if sys.argv[2] == "named":
    scratch._unnamed_file = lambda _: None
with scratch.scratch_folder(folder) as inner, scratch.scratch_file(folder / "codes.csv") as file:
    (inner / "sheet.xml").write_text("a note")
    file.write_text("a note")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(params=["unnamed", "named"])
def kind(request, monkeypatch):
    """Not every file system has unnamed files."""
    if request.param == "named":
        monkeypatch.setattr(scratch, "_unnamed_file", lambda _: None)
    return request.param


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGHUP", "SIGTERM", "SIGKILL"])
def test_a_process_that_is_stopped_leaves_no_note_behind(tmp_path, kind, stop):
    (tmp_path / "codes.csv").write_text("earlier")
    command = [sys.executable, "-c", WRITER, tmp_path, kind]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        assert list(tmp_path.glob(".partial-*/sheet.xml"))
        writer.send_signal(getattr(signal, stop))
        writer.wait()
    deadline = time.monotonic() + 20
    while list(tmp_path.glob(".partial-*")) and time.monotonic() < deadline:
        time.sleep(0.01)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_file_appears_whole_and_owner_only_or_not_at_all(tmp_path, kind):
    path = tmp_path / "codes.csv"
    private.write_text(path, "first")
    private.write_text(path, "second")
    with pytest.raises(OSError, match="codes.csv"), private.whole_file(path) as file:
        file.write_text("third")
        raise OSError(28, "No space left on device")
    assert list(tmp_path.iterdir()) == [path]
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("second", 0o600)
