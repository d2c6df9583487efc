"""Runs the model on Beam, and hands its answers in input order to the usual outputs."""

import dataclasses
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from icdcode.beam.pipeline import for_each, read_lines, spool, write_lines
from icdcode.beam.settings import Engine
from icdcode.config.choice import ModelChoice
from icdcode.inference.builtin import resolved
from icdcode.inference.loading import load_coder
from icdcode.inference.run_folder import read_run
from icdcode.reports.predictions import pipeline
from icdcode.reports.predictions.answered import Answer
from icdcode.reports.predictions.destination import Destination
from icdcode.storage.errors import InputError
from icdcode.storage.private import make_folder
from icdcode.storage.scratch import scratch_folder
from icdcode.text.notes import Admission, Note

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

PART_EXAMPLES = 512


def predict_and_write(
    engine: Engine,
    notes: pipeline.InputNotes,
    use: ModelChoice,
    destination: Destination,
    top_k: int,
    stay: bool,
) -> None:
    """`pipeline.predict_and_write` on Beam. Its scratch folder lies beside the output."""
    assert destination.path
    use = resolved(use)
    use = dataclasses.replace(use, run_dir=str(Path(use.run_dir).expanduser().absolute()))
    version = str(read_run(use.run_dir).checksums)
    coder = _load(use, version)
    beside = destination.path.absolute().parent
    beside.mkdir(mode=0o700, parents=True, exist_ok=True)
    with scratch_folder(beside) as scratch:
        paths = spool(make_folder(scratch), "notes", notes.admissions, PART_EXAMPLES)
        for_each(engine, functools.partial(_predict_part, use, version, top_k, stay), paths)
        pipeline.write_answers(coder, notes, _gathered(paths), destination, stay)


@functools.lru_cache(maxsize=1)
def _load(use: ModelChoice, version: str) -> "Coder":
    """Once in each worker, not once for each file."""
    coder = load_coder(use)
    if str(coder.run.checksums) != version:
        raise InputError(f"The model in {use.run_dir} changed during the job. Run it again.")
    return coder


def _predict_part(use: ModelChoice, version: str, top_k: int, stay: bool, path: Path) -> None:
    answers = pipeline.answers(_load(use, version), _admissions(path), top_k, stay)
    write_lines(path.with_suffix(".answers"), ([x.prediction, x.steps] for x in answers))


def _gathered(paths: list[Path]) -> Iterator[Answer]:
    for path in paths:
        answers = read_lines(path.with_suffix(".answers"))
        for admission, (prediction, steps) in zip(_admissions(path), answers, strict=True):
            yield Answer(admission, steps[-1] if steps else prediction, steps)


def _admissions(path: Path) -> Iterator[Admission]:
    for stored in read_lines(path):
        yield Admission(**stored | {"notes": tuple(Note(**note) for note in stored["notes"])})
