"""Opens a trained model, and checks its folder and settings before TensorFlow loads."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from icdcode.config.choice import ModelChoice
from icdcode.config.quiet import import_tensorflow
from icdcode.inference.run_folder import read_run

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder


def load(
    run_dir: str | Path, threshold: float | None = None, target_precision: float | None = None
) -> "Coder":
    """Loads a trained model. Either setting replaces the threshold that was saved with it."""
    ModelChoice(str(run_dir), threshold, target_precision)
    run = read_run(run_dir)
    if target_precision is not None:
        from icdcode.metrics.thresholds import threshold_for

        threshold = threshold_for(run.precision_curve, target_precision)
    import_tensorflow()
    from icdcode.inference.coder import Coder

    run = dataclasses.replace(run, threshold=threshold or run.threshold)
    return Coder(Path(run_dir).expanduser(), run)
