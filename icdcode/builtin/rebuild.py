"""Rebuilds the built-in model's weights, from the code set, our word lists and invented notes.

Run it after changing any of those, or a feature of hits. It takes a few minutes.
"""

import json
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.config.quiet import import_tensorflow

if TYPE_CHECKING:
    from icdcode.builtin.lessons import Lesson

_HELD_OUT = 5  # One whole note in this many sets the threshold.
_NOTE_CHARACTERS = 400  # A shorter text is a statement.

_log = logging.getLogger("icdcode")


@dataclass(frozen=True)
class Rebuild(Options):
    """The rebuild."""

    output: str = option("", "The file to write. Default: the one in the installed package.")
    seed: int = option(0, "Seed of the generated statements and of training.", low=0)


def main(rebuild: Rebuild) -> None:
    import_tensorflow()
    from icdcode.builtin import lessons
    from icdcode.builtin.teaching import Teacher
    from icdcode.metrics.thresholds import choose_threshold, precision_curve
    from icdcode.models.evidence.guidelines import SHIPPED
    from icdcode.storage.arrays import write_arrays

    teacher, draw = Teacher(), random.Random(rebuild.seed)
    written, generated = list(lessons.written()), list(lessons.generated(rebuild.seed))
    notes = [lesson for lesson in written if len(lesson.text) >= _NOTE_CHARACTERS]
    held_out: Sequence[Lesson] = notes[::_HELD_OUT]
    rest = [lesson for lesson in written if lesson not in held_out] + generated
    draw.shuffle(rest)
    _log.info("Reading %d invented texts and %d statements", len(written), len(generated))
    training, checking = teacher.read(rest), teacher.read(held_out)

    scored = teacher.score(teacher.fit(training, rebuild.seed), checking)
    weights = {w.name: w.numpy() for w in teacher.fit(training + checking, rebuild.seed).weights}
    del weights["offsets"], weights["trust"]
    threshold = choose_threshold(scored)
    about = {"threshold": threshold, "precision_curve": json.dumps(precision_curve(scored))}
    output = Path(rebuild.output or SHIPPED)
    write_arrays(output, weights | about | {"features": teacher.reads}, compress=True)
    output.chmod(0o644)  # It holds nothing private, and every user of the package must read it.
    print(f"Wrote {output}, with a threshold of {threshold:.3f}.")


if __name__ == "__main__":
    cli.run(__doc__, main, Rebuild)
