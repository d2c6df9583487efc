"""Rebuilds the built-in model's weights, from the code set, our word lists and invented notes.

Run it after changing any of those, or a feature of hits. It replaces the weights in the
package, and takes about two minutes.
"""

import json
import logging
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import gaussian_filter1d

from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.config.options import Options, option
from icdcode.config.quiet import import_tensorflow
from icdcode.inference.loading import load_coder
from icdcode.storage.arrays import write_arrays

if TYPE_CHECKING:
    from icdcode.builtin.lessons import Lesson

_HELD_OUT = 5  # One whole note in this many sets the threshold.
_NOTE_CHARACTERS = 400  # A shorter text is a statement.
_THRESHOLDS = [step / 20 for step in range(1, 20)] + [0.98, 0.99]
_SMOOTHING = 1.5  # In those steps. On few notes the raw peak of F1 is noise.

_log = logging.getLogger("icdcode")


@dataclass(frozen=True)
class Rebuild(Options):
    """The rebuild."""

    seed: int = option(0, "Seed of the generated statements and of training.", low=0)


def main(rebuild: Rebuild) -> None:
    import_tensorflow()
    from icdcode.builtin import lessons
    from icdcode.builtin.teaching import Teacher

    teacher = Teacher()
    written, generated = list(lessons.written()), list(lessons.generated(rebuild.seed))
    held_out = [lesson for lesson in written if len(lesson.text) >= _NOTE_CHARACTERS][::_HELD_OUT]
    rest = [lesson for lesson in written if lesson not in held_out]
    rest += [*lessons.without_headings(rest, rebuild.seed), *generated]
    random.Random(rebuild.seed).shuffle(rest)
    _log.info("Reading %d invented texts and %d statements", len(written), len(generated))
    training = teacher.read(rest)

    _ship(teacher.fit(training, rebuild.seed), teacher.reads, 0.5, {})
    curve = _precision_curve(held_out)
    precision, recall = (np.array(curve[name]) for name in ("precision", "recall"))
    f1 = gaussian_filter1d(
        2 * precision * recall / (precision + recall), _SMOOTHING, mode="nearest"
    )
    threshold = curve["threshold"][f1.argmax()]
    # Spread among the statements, the held-out notes weigh as the others do.
    rest += held_out
    random.Random(rebuild.seed).shuffle(rest)
    _ship(teacher.fit(teacher.read(rest), rebuild.seed), teacher.reads, threshold, curve)
    print(f"Rebuilt. At a threshold of {threshold}, held-out notes had micro-F1 {f1.max():.3f}.")


def _ship(
    weights: dict[str, np.ndarray],
    features: list[str],
    threshold: float,
    curve: dict[str, list[float]],
) -> None:
    from icdcode.models.evidence.guidelines import SHIPPED, shipped

    about = {"features": features, "threshold": threshold, "precision_curve": json.dumps(curve)}
    write_arrays(SHIPPED, weights | about, compress=True)
    SHIPPED.chmod(0o644)  # It holds nothing private, and every user of the package must read it.
    shipped.cache_clear()


def _precision_curve(notes: Sequence["Lesson"]) -> dict[str, list[float]]:
    """Of the shipped weights, through the whole path of prediction and its checks."""
    coder = load_coder(ModelChoice(threshold=0.5))
    curve: dict[str, list[float]] = {"threshold": _THRESHOLDS, "precision": [], "recall": []}
    for threshold in _THRESHOLDS:
        coder.run = replace(coder.run, threshold=threshold)
        answers = coder.predict([note.text for note in notes], top_k=0)
        hits = [
            code["code"] in note.codes
            for note, answer in zip(notes, answers, strict=True)
            for code in answer["codes"]
            if code["assigned"]
        ]
        curve["precision"].append(sum(hits) / len(hits))
        curve["recall"].append(sum(hits) / sum(len(note.codes) for note in notes))
    return curve


if __name__ == "__main__":
    cli.run(__doc__, main, Rebuild)
