"""Times the review server for a team at work, and small requests beside a large one.

    python -m benchmarks.review

It fills a temporary reviews folder with synthetic notes, and serves it on loopback. The model has
read none of them, so it reads ahead throughout: the server is at its busiest.
"""

import itertools
import json
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.corpus.demo import generate
from icdcode.review import batches
from icdcode.review.case import StoredNote
from icdcode.review.database import Database
from icdcode.storage.errors import InputError

PHRASES = ["CHF", "heart attack", "left knee OA", "acute kidney injury", "copd exacerbation"]
SMALL = {"notes": [{"text": "Known atrial fibrillation."}]}
LARGE_NOTES, LARGE_CHARACTERS = 1000, 9000  # Just under the server's default limit of 10 MB.

Waits = dict[str, list[float]]


@dataclass(frozen=True)
class Team(Options):
    """The load."""

    run_dir: str = option("", "The model; by default the built-in one.")
    admissions: int = option(100_000, "Admissions stored.", low=100, high=1_000_000)
    coders: int = option(20, "Coders at work.", low=1, high=100)
    seconds: int = option(25, "How long they work.", low=2, high=600)
    pause: float = option(0.5, "A coder's mean seconds between two actions.", low=0.01, high=60)


class Client:
    """Records how long each kind of request took."""

    def __init__(self, port: int, token: str, waits: Waits) -> None:
        self.connection = HTTPConnection("127.0.0.1", port, timeout=300)
        self.headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        self.waits = waits

    def ask(self, kind: str, path: str, body: Any = None) -> Any:
        data = body and json.dumps(body)
        started = time.perf_counter()
        self.connection.request("POST" if body else "GET", f"/v1/{path}", data, self.headers)
        answer = self.connection.getresponse()
        content = answer.read()
        self.waits[kind].append(time.perf_counter() - started)
        if answer.status != 200:
            raise InputError(f"{path} answered {answer.status}: {content[:200]!r}")
        return json.loads(content)


def main(team: Team) -> None:
    texts = [note["text"] for note in generate(500)]
    words = statistics.median(len(text.split()) for text in texts)
    with tempfile.TemporaryDirectory() as scratch:
        folder, started = Path(scratch, "reviews"), time.perf_counter()
        fill(folder, texts, team.admissions)
        size = sum(path.stat().st_size for path in folder.iterdir()) / 2**20
        print(f"Stored {team.admissions:,} admissions of about {words:,.0f} words", end=" ")
        print(f"in {time.perf_counter() - started:.0f} s and {size:,.0f} MB")

        flags = [f"--run_dir={team.run_dir}", f"--reviews={folder}", "--port=0"]
        command = [sys.executable, "-m", "icdcode.serve", *flags]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                ready = server.stdout and re.search(
                    r":(\d+)/#token=(\S+)", server.stdout.readline()
                )
                if not ready:
                    raise InputError("The server did not start, or ICDCODE_TOKEN is set.")
                waits: Waits = defaultdict(list)
                clients = [Client(int(ready[1]), ready[2], waits) for _ in range(team.coders + 1)]
                with ThreadPoolExecutor(team.coders) as pool:
                    list(pool.map(work, clients, range(team.coders), itertools.repeat(team)))
                beside_a_large_request(clients[0], clients[-1], texts)
            finally:
                server.terminate()

    print("\n| Request | Count | Median, ms | 95th percentile, ms | Longest, ms |")
    print("| --- | --- | --- | --- | --- |")
    for kind, seconds in waits.items():
        ranked = sorted(1000 * wait for wait in seconds)
        figures = (ranked[len(ranked) // 2], ranked[int(0.95 * len(ranked))], ranked[-1])
        print(f"| {kind} | {len(ranked):,} | {' | '.join(f'{ms:,.0f}' for ms in figures)} |")


def fill(folder: Path, texts: list[str], count: int) -> None:
    arrivals = (
        batches.Arrival(f"A{n:07}", [StoredNote(id="n", text=f"{text}\n{n}", time=None)], f"P{n}")
        for n, text in zip(range(count), itertools.cycle(texts))
    )
    with closing(Database(folder)) as database:
        batches.add(database, "benchmark", arrivals)


def work(client: Client, seat: int, team: Team) -> None:
    """Sends what the page sends: takes an admission, decides, types a search, and finishes."""
    chance, end = random.Random(seat), time.monotonic() + team.seconds
    me = {"coder": f"Coder {seat}"}

    def pause(share: float = 1) -> None:
        time.sleep(chance.uniform(0, 2 * team.pause * share))

    def save(sheet: Any, before: Any, after: Any) -> None:
        number = sheet["number"]
        change = me | {"edition": sheet["edition"], "before": before, "after": after}
        client.ask("Save a decision", f"reviews/admissions/{number}/changes", change)
        client.ask("List the worklist", "reviews/worklist", me | {"open": number})

    pause(8)
    while time.monotonic() < end:
        # One that the model has not read yet must be read as it is opened.
        far = me | {"search": f"{chance.randrange(team.admissions):07}", "show": "all"}
        (found, *_) = client.ask("Search by id", "reviews/worklist", far)["admissions"]
        kind = "Open an admission" + ("" if found["advised"] else " that the model has not read")
        client.ask(kind, f"reviews/admissions/{found['number']}")
        pause()

        number = client.ask("Take the next admission", "reviews/next", me)["number"]
        sheet = client.ask("Open an admission", f"reviews/admissions/{number}")
        keys = [code["key"] for code in sheet["codes"] if code["assigned"]]
        for key in keys:
            pause()
            decision = {"verdict": "accepted", "evidence": [], "lost": False}
            save(sheet, {"codes": {key: None}}, {"codes": {key: decision}})
        phrase = chance.choice(PHRASES)
        for length in range(1, len(phrase) + 1):
            pause(0.3)
            client.ask("Search for a code", "codes/search", {"query": phrase[:length], "limit": 12})
        save(sheet, {"order": [], "done": False}, {"order": keys, "done": True})
        pause()


def beside_a_large_request(small: Client, large: Client, texts: list[str]) -> None:
    for _ in range(50):
        small.ask("Predict one sentence", "predict", SMALL)
    long = [" ".join(texts[n % 400 :][:30])[:LARGE_CHARACTERS] for n in range(LARGE_NOTES)]
    body = {"notes": [{"text": text} for text in long]}
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(large.ask, f"Predict {LARGE_NOTES:,} long notes", "predict", body)
        while not running.done():
            small.ask("Predict one sentence beside those", "predict", SMALL)
            time.sleep(0.05)
        running.result()


if __name__ == "__main__":
    cli.run(__doc__, main, Team)
