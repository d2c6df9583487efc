"""Codes notes with a trained model, and shows the words behind each code.

    python -m icdcode.predict --run_dir=runs/demo --notes=notes.jsonl --output=codes.xlsx
    python -m icdcode.predict --run_dir=runs/demo --text="Known atrial fibrillation."

Where the notes already have codes, each is marked agreed, suggested or unsupported.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from icdcode import cli
from icdcode.corpus.source import Source
from icdcode.errors import InputError
from icdcode.options import Options, option
from icdcode.outputs.destination import Destination
from icdcode.run_folder import read_run
from icdcode.settings import Use


@dataclass(frozen=True)
class Asked(Options):
    """The predictions."""

    top_k: int = option(
        10, "Lists this many best codes, and every assigned one in any case.", low=0
    )
    stay: bool = option(False, "Gives the codes as they stand after each note of an admission.")
    text: str | None = option(
        None, "One note, in place of --notes. Not for real notes: others can read a command line."
    )


def main(use: Use, asked: Asked, destination: Destination, source: Source) -> None:
    if (asked.text is None) == (not source.notes):
        raise InputError("Give either --notes, a file or folder of notes, or --text, one note.")
    run = read_run(use.run_dir)
    destination.check(source.files() if source.notes else [], Path(use.run_dir).expanduser())

    from joblib import cpu_count

    from icdcode.outputs import coding

    # Two batches are in TensorFlow at once. Given every core, each would wait on the other's work.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(max(1, cpu_count() // 2)))
    if asked.text is None:
        uncoded = coding.read_notes(source, run.systems)
    else:
        uncoded = coding.typed_note(asked.text)
    coding.code_and_write(uncoded, use, destination, asked.top_k, asked.stay)


if __name__ == "__main__":
    cli.run(__doc__, main, Use, Asked, Destination, Source)
