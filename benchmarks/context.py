"""Scores status against the ConText test kit and NUBes, and prints the tables of its page.

    python -m benchmarks.context --kit=context-kit.jsonl.gz --nubes=nubes.tar.gz

Each corpus has a part whose errors were read while the cues were written, and a held-out part.
"""

import gzip
import json
import tarfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_fscore_support

import icdcode
from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError
from icdcode.text.names import STATUSES

_NUBES_DEVELOPMENT = ("SAMPLE-001", "SAMPLE-002")
_NUBES_STATUS = {"Neg": "denied", "Unc": "uncertain"}  # By how a marker's type begins.


@dataclass(frozen=True)
class Plan(Options):
    """What to measure."""

    kit: str = option("", "The path of the ConText test kit, as gzipped JSON Lines.")
    nubes: str = option("", "The path of NUBes in BRAT format, as a .tar.gz.")


class Judged(NamedTuple):
    """A finding or a word, with its status by the corpus and by us."""

    development: bool
    right: str
    given: str
    sentence: str
    start: int


def kit_findings(path: str) -> Iterator[Judged]:
    """Split by a hash of the sentence, so that a repeated sentence stays in one half."""
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            holds = {
                "hypothetical": row["temporality"] == "Not particular",
                "denied": row["negation"] == "Negated",
                "historical": row["temporality"] == "Historical",
                "present": True,
            }
            right = next(status for status in holds if holds[status])
            text, start = row["text"], row["start"]
            given = icdcode.context(text, [(start, row["end"])])[0]["status"]
            yield Judged(zlib.crc32(text.lower().encode()) % 2 == 0, right, str(given), text, start)


def nubes_words(path: str) -> Iterator[Judged]:
    """Every word but those of the markers. Each line is read as a note of its own."""
    from icdcode.text.context import read_notes

    with tarfile.open(path) as archive:
        files = {
            member.name: file.read().decode()
            for member in archive
            if member.name.startswith("NUBes/") and (file := archive.extractfile(member))
        }
    for name in sorted(name for name in files if name.endswith(".ann")):
        text = files[name.removesuffix("ann") + "txt"]
        right = _status_of_characters(files[name], len(text))
        sentences = text.split("\n")
        tokens, context = read_notes(sentences)
        origins = np.cumsum([0, *(len(sentence) + 1 for sentence in sentences)])
        owners = np.repeat(np.arange(len(sentences)), tokens.lengths)
        development = name.split("/")[1] in _NUBES_DEVELOPMENT
        for owner, start, given in zip(owners, tokens.starts, context.status, strict=True):
            if status := right[origins[owner] + start]:
                yield Judged(development, status, STATUSES[given], sentences[owner], start)


def _status_of_characters(annotations: str, size: int) -> np.ndarray:
    """What a BRAT file says of each character: a status, or nothing for a marker's own."""
    rows = [line.split("\t") for line in annotations.splitlines()]
    entities = {row[0]: row[1].split() for row in rows if row[0].startswith("T")}
    status = np.full(size, "present", object)
    for row in rows:
        if row[0].startswith("R") and "Scope " in row[1]:
            marker, scope = (entities[part.split(":")[1]] for part in row[1].split()[1:])
            if marker[0][:3] in _NUBES_STATUS:
                status[int(scope[1]) : int(scope[2])] = _NUBES_STATUS[marker[0][:3]]
    for kind, start, end in entities.values():
        if kind.endswith("Marker") or kind == "CoordItem":
            status[int(start) : int(end)] = ""
    return status


def show(judged: list[Judged], statuses: list[str]) -> None:
    print("| Part | Status | Labelled | Precision | Recall | F1 |\n" + "| --- " * 6 + "|")
    for part, development in [("Development", True), ("Held out", False)]:
        right, given = zip(*(j[1:3] for j in judged if j.development == development), strict=True)
        figures = precision_recall_fscore_support(right, given, labels=statuses)
        for status, *shares, count in zip(statuses, *figures, strict=True):
            cells = " | ".join(f"{share:.3f}" for share in shares)
            print(f"| {part} | {status} | {count:,} | {cells} |")
    print()


def main(plan: Plan) -> None:
    if not plan.kit and not plan.nubes:
        raise InputError("Give --kit or --nubes its path.")
    if plan.kit:
        show(list(kit_findings(plan.kit)), ["denied", "historical", "hypothetical"])
    if plan.nubes:
        show(list(nubes_words(plan.nubes)), ["denied", "uncertain"])


if __name__ == "__main__":
    cli.run(__doc__, main, Plan)
