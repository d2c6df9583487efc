"""Times icdcode.serve: one client's latency, many clients' throughput, and memory over a long run.

    python -m benchmarks.serving --run_dir=runs/top50 --notes=long_notes.jsonl

The notes are JSON Lines, taken in turn, one to a request. The clients share the machine with the
server, so they are raw sockets in one thread, sending bytes that were encoded beforehand.
"""

import itertools
import json
import re
import selectors
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.processes import measure
from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError

LONE_REQUESTS = 500
STAGES = 10  # Memory is read after each.
START_UP_NOTES = 200  # Enough for the command to compile what it needs.


@dataclass(frozen=True)
class Load(Options):
    """The load."""

    run_dir: str = option("", "The trained model.")
    notes: str = option("", "JSON Lines with a text on each line.")
    requests: int = option(20_000, "Requests from the concurrent clients.", low=1000)
    clients: int = option(16, "Concurrent clients.", low=1)


def main(load: Load) -> None:
    lines = Path(load.notes).read_bytes().splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    words = statistics.median(len(text.split()) for text in texts)
    print(f"{len(texts):,} notes with a median of {words:,.0f} words")

    command = [sys.executable, "-m", "icdcode.serve", f"--run_dir={load.run_dir}", "--port=0"]
    command.append("--reviews=none")
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ready = server.stdout and re.search(r":(\d+)/", server.stdout.readline())
            if not ready:
                raise InputError("The server did not start.")
            print(f"Ready after {time.perf_counter() - started:.1f} s")
            served = time_server(int(ready[1]), psutil.Process(server.pid), texts, load)
        finally:
            server.terminate()

    brief = time_file_to_file(load.run_dir, texts, START_UP_NOTES)
    whole = time_file_to_file(load.run_dir, texts, START_UP_NOTES + load.requests)
    steady = load.requests / (whole - brief)
    print(f"File to file: {steady:,.0f} notes a second after {brief:.1f} s of start-up")
    print(f"HTTP has {served / steady:.0%} of that throughput")


def time_server(port: int, server: psutil.Process, texts: list[str], load: Load) -> float:
    requests = itertools.cycle([encode(text) for text in texts])
    seconds, errors = send(port, requests, LONE_REQUESTS, clients=1)
    print(f"One client: {percentiles(seconds)}, {errors} errors")

    seconds, errors, memory = [], 0, []
    started = time.perf_counter()
    for _ in range(STAGES):
        more, failed = send(port, requests, load.requests // STAGES, load.clients)
        seconds, errors = seconds + more, errors + failed
        memory.append(f"{server.memory_info().rss / 2**20:,.0f}")
    rate = len(seconds) / (time.perf_counter() - started)
    print(f"{load.clients} clients: {rate:,.0f} notes a second, {percentiles(seconds)}")
    print(f"{errors} errors in {len(seconds):,} requests")
    print(f"Memory in MB after each {load.requests // STAGES:,}: {' '.join(memory)}")
    return rate


def encode(text: str) -> bytes:
    body = json.dumps({"notes": [{"id": "n", "text": text}]}).encode()
    return (
        b"POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    )


def send(port: int, requests: Iterator[bytes], count: int, clients: int) -> tuple[list[float], int]:
    """Each client asks again once it is answered. Gives every wait, and the number of errors."""
    waits: list[float] = []
    errors, unsent = 0, count
    open_requests: dict[int, tuple[socket.socket, float, bytearray]] = {}

    def ask(client: socket.socket) -> None:
        nonlocal unsent
        if unsent:
            unsent -= 1
            open_requests[client.fileno()] = client, time.perf_counter(), bytearray()
            client.sendall(next(requests))

    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        for _ in range(clients):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port)))
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            selector.register(client, selectors.EVENT_READ)
            ask(client)
        while len(waits) < count:
            for key, _ in selector.select():
                client, asked, answer = open_requests[key.fd]
                if not (part := client.recv(1 << 16)):
                    raise InputError("The server closed a connection.")
                answer += part
                head = re.search(rb"content-length: (\d+)\r\n(?:.+\r\n)*?\r\n", answer)
                if head and len(answer) == head.end() + int(head[1]):
                    waits.append(time.perf_counter() - asked)
                    errors += not answer.startswith(b"HTTP/1.1 200")
                    ask(client)
    return waits, errors


def percentiles(seconds: list[float]) -> str:
    cuts = statistics.quantiles(seconds, n=100)
    return f"median {1000 * cuts[49]:.1f} ms, 99th percentile {1000 * cuts[98]:.1f} ms"


def time_file_to_file(run_dir: str, texts: list[str], count: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "notes.jsonl").open("w") as file:
            for text in itertools.islice(itertools.cycle(texts), count):
                print(json.dumps({"text": text}), file=file)
        flags = [f"--run_dir={run_dir}", f"--notes={file.name}", f"--output={folder}/codes.jsonl"]
        return measure(sys.executable, "-m", "icdcode.predict", *flags).seconds


if __name__ == "__main__":
    cli.run(__doc__, main, Load)
