"""Codes notes, and shows the words behind each code.

    python -m icdcode.predict --text="Known atrial fibrillation."
    python -m icdcode.predict --run_dir=runs/demo --notes=notes.jsonl --output=codes.xlsx

Without --run_dir, the built-in ICD-10-CM model is used. Where the notes already have codes, each
is marked agreed, suggested or unsupported.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from icdcode.codes.label import CM
from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.config.options import Options, option
from icdcode.corpus.source import Source
from icdcode.inference.run_folder import read_run
from icdcode.reports.predictions.destination import Destination
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class Listing(Options):
    """The predictions."""

    top_k: int = option(
        10, "Lists this many best codes, and every assigned or withheld one.", low=0
    )
    stay: bool = option(False, "Gives the codes as they stand after each note of an admission.")
    text: str | None = option(
        None, "One note, in place of --notes. Not for real notes: others can read a command line."
    )


def check_choices(use: ModelChoice, destination: Destination, source: Source) -> Sequence[str]:
    """Refuses a bad model or output before any slow work, and gives the model's systems."""
    systems = read_run(use.run_dir).systems if use.run_dir else (CM,)
    inputs = source.files() if source.notes else []
    inputs = [*inputs, *(Path(path).expanduser() for path in (use.terms, use.code_set) if path)]
    destination.check(inputs, Path(use.run_dir).expanduser() if use.run_dir else None)
    return systems


def main(use: ModelChoice, listing: Listing, destination: Destination, source: Source) -> None:
    if (listing.text is None) == (not source.notes):
        raise InputError("Give either --notes, a file or folder of notes, or --text, one note.")
    systems = check_choices(use, destination, source)

    from joblib import cpu_count

    from icdcode.reports.predictions import pipeline

    # Two batches are in TensorFlow at once. Given every core, each would wait on the other's work.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, cpu_count() // 2)))
    if listing.text is None:
        notes = pipeline.read_notes(source, systems)
    else:
        notes = pipeline.typed_note(listing.text)
    pipeline.predict_and_write(notes, use, destination, listing.top_k, listing.stay)


if __name__ == "__main__":
    cli.run(__doc__, main, ModelChoice, Listing, Destination, Source)
