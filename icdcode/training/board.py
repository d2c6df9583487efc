"""TensorBoard's logs: figures, curves and settings, and never a word of a note."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorboard.plugins.hparams import api as hparams
from tensorboard.plugins.pr_curve import metadata as pr_curve

from icdcode.metrics.ranking import at_least, count_at_least
from icdcode.metrics.scored import Scored

_THRESHOLDS = np.linspace(0, 1, 101, dtype=np.float32)


class Board:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self._writer = tf.summary.create_file_writer(str(folder))
        shown = {
            name: ",".join(map(str, value)) if isinstance(value, list | tuple) else value
            for name, value in settings.items()
            if value is not None
        }
        with self._writer.as_default():
            hparams.hparams(shown)

    def record(
        self, split: str, epoch: int, figures: dict[str, Any], scored: Scored | None
    ) -> None:
        with self._writer.as_default(step=epoch):
            for name, value in figures.items():
                if isinstance(value, float):
                    tf.summary.scalar(f"{split}/{name}", value)
            if scored is not None:
                about = pr_curve.create_summary_metadata("", "", len(_THRESHOLDS))
                curve = _curve(scored.trained_only())
                tf.summary.write(f"{split}/precision_recall", curve, metadata=about)
        self._writer.flush()

    def close(self) -> None:
        self._writer.close()


def _curve(scored: Scored) -> np.ndarray:
    """The rows that TensorBoard expects: four counts, precision and recall, by threshold."""
    gold = scored.gold_scores()
    right, assigned = at_least(gold, _THRESHOLDS), count_at_least(scored, _THRESHOLDS)
    wrong, missed = assigned - right, len(gold) - right
    rest = scored.probabilities.size - assigned - missed
    precision, recall = right / np.maximum(assigned, 1), right / max(len(gold), 1)
    return np.array([right, wrong, rest, missed, precision, recall], np.float32)
