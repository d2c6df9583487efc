"""Codes notes with a trained model, and shows the words behind each code.

    python -m icdcode.predict --run_dir=runs/demo --notes=notes.jsonl --output=codes.xlsx
    python -m icdcode.predict --run_dir=runs/demo --text="Known atrial fibrillation."

Where the notes already have codes, each is marked agreed, suggested or unsupported.
"""

import os
from dataclasses import dataclass
from pathlib import Path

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


def main(use: ModelChoice, listing: Listing, destination: Destination, source: Source) -> None:
    if (listing.text is None) == (not source.notes):
        raise InputError("Give either --notes, a file or folder of notes, or --text, one note.")
    run = read_run(use.run_dir)
    destination.check(source.files() if source.notes else [], Path(use.run_dir).expanduser())

    from joblib import cpu_count

    from icdcode.reports.predictions import pipeline

    # Two batches are in TensorFlow at once. Given every core, each would wait on the other's work.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, cpu_count() // 2)))
    if listing.text is None:
        notes = pipeline.read_notes(source, run.systems)
    else:
        notes = pipeline.typed_note(listing.text)
    pipeline.predict_and_write(notes, use, destination, listing.top_k, listing.stay)


if __name__ == "__main__":
    cli.run(__doc__, main, ModelChoice, Listing, Destination, Source)
