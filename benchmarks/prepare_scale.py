"""Times icdcode.prepare on generated notes in gzipped CSV, at one size and at a tenth of it.

    python -m benchmarks.prepare_scale --count=330000

The notes have 1,500 words of a Zipf vocabulary and 12 ICD-10 codes each. At that count the input,
the temporary copy of the notes and the records need about 10 GB of disk together.
"""

import csv
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from icdcode.codes.catalogue import catalogue
from icdcode.config import cli
from icdcode.config.options import Options, option

WORDS, CODES = 1500, 12
_VOCABULARY, _LABELS, _POOL = 200_000, 8000, 2_000_000


@dataclass(frozen=True)
class Scale(Options):
    """The benchmark."""

    count: int = option(330_000, "Notes at the larger size.", low=100)
    layout: str = option(
        "mimic",
        "MIMIC-IV's tables, or one table with codes in a cell.",
        choices=["mimic", "export"],
    )
    model: str = option("attention_cnn", "The model whose token rule to use.")


def zipf(random: np.random.Generator, size: int, shape: int | tuple[int, int]) -> np.ndarray:
    weights = 1 / np.arange(1, size + 1)
    return random.choice(size, shape, p=weights / weights.sum())


def generate(folder: Path, count: int, layout: str) -> Path:
    """Each note is a different window on one long random text, which is cheap to cut."""
    random = np.random.default_rng(0)
    letters = random.integers(ord("a"), ord("z") + 1, (_VOCABULARY, 11), np.uint8)
    sizes = np.minimum(2 + np.log(np.arange(1, _VOCABULARY + 1)) * 0.6, 11).astype(int)
    words = [row[:size].tobytes().decode() for row, size in zip(letters, sizes, strict=True)]
    gaps = random.choice([" ", ", ", ". ", ".\n"], _POOL, p=[0.82, 0.07, 0.06, 0.05]).tolist()
    pieces = [words[w] + gap for w, gap in zip(zipf(random, _VOCABULARY, _POOL), gaps, strict=True)]
    pool, offsets = "".join(pieces), np.cumsum([0, *map(len, pieces)])
    known = random.permutation(sorted(catalogue("icd10_diagnosis")))[:_LABELS]
    codes = np.char.replace(known, ".", "")[zipf(random, _LABELS, (count, CODES))]
    starts = random.choice(_POOL - WORDS, count, replace=count > _POOL - WORDS)

    folder.mkdir()
    notes = folder / ("discharge.csv.gz" if layout == "mimic" else "notes.csv.gz")
    with gzip.open(notes, "wt", compresslevel=1, newline="") as file:
        file.write(
            "note_id,subject_id,hadm_id,charttime,text" + ",codes" * (layout != "mimic") + "\n"
        )
        for n, start in enumerate(starts):
            text = pool[offsets[start] : offsets[start + WORDS]]
            cell = "" if layout == "mimic" else "," + ";".join(codes[n])
            file.write(f'{n}-DS,{n // 2},{n},2180-05-07 00:00:00,"{text}"{cell}\n')
    if layout == "mimic":
        with gzip.open(folder / "diagnoses_icd.csv.gz", "wt", compresslevel=1, newline="") as file:
            table = csv.writer(file)
            table.writerow(["subject_id", "hadm_id", "icd_code", "icd_version"])
            table.writerows(
                (n // 2, n, code, 10) for n in range(count) for code in codes[n].tolist()
            )
    return notes


def measure(count: int, scale: Scale) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        notes, data = generate(Path(scratch, "notes"), count, scale.layout), Path(scratch, "data")
        flags = [f"--notes={notes}", f"--data_dir={data}", f"--model={scale.model}"]
        began = time.perf_counter()
        command = [sys.executable, "-m", "icdcode.prepare", *flags]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
        if status:
            sys.exit("icdcode.prepare failed.")
        summary = json.loads((data / "summary.json").read_text(encoding="utf-8"))
    assert sum(summary["notes"].values()) == count
    # A few random words look like German compounds, which the clinical rule cuts in two.
    assert 1 <= summary["tokens"] / (count * WORDS) < 1.01
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(
        f"{count:>9,} notes {seconds:7.1f} s {count / seconds:7,.0f} a second "
        f"{usage.ru_utime + usage.ru_stime:7.1f} processor s {peak:5.2f} GB peak"
    )
    return seconds


def main(scale: Scale) -> None:
    small, large = measure(scale.count // 10, scale), measure(scale.count, scale)
    print(f"Ten times the notes took {large / small:.1f} times as long, start-up included.")


if __name__ == "__main__":
    cli.run(__doc__, main, Scale)
