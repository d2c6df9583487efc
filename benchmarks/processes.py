"""Runs a command in its own process, and measures it from outside."""

import json
import os
import subprocess
import tempfile
import time
from typing import Any, NamedTuple


class Measured(NamedTuple):
    seconds: float
    gigabytes: float  # Peak resident memory.
    printed: str
    cpu_seconds: float

    @property
    def figures(self) -> dict[str, Any]:
        """The JSON on the last line that the command printed, with its memory."""
        return dict(json.loads(self.printed.splitlines()[-1]), gigabytes=self.gigabytes)


def measure(*command: object, fails: bool = False) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if bool(status) != fails:
            raise RuntimeError(f"{command} ended with status {status}:\n{errors.read()[-3000:]}")
        cpu = usage.ru_utime + usage.ru_stime
        return Measured(seconds, usage.ru_maxrss / 1e6, output.read(), cpu)
