"""From a choice of model to a coder. Mistakes in the choice are found before TensorFlow loads."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from icdcode.config.choice import ModelChoice
from icdcode.config.quiet import import_tensorflow
from icdcode.inference.builtin import resolved
from icdcode.inference.run_folder import RunInfo, read_run

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder
    from icdcode.rules.checks import Rules


def load(
    run_dir: str | Path | None = None,
    threshold: float | None = None,
    target_precision: float | None = None,
    *,
    rules: str = "auto",
    setting: str = "auto",
    terms: str | Path | None = None,
    code_set: str | Path | None = None,
) -> "Coder":
    """Loads a trained model, or else the built-in one. The arguments are `predict`'s flags."""
    folder, table, release = (str(path or "") for path in (run_dir, terms, code_set))
    return load_coder(
        ModelChoice(folder, threshold, target_precision, rules, setting, table, release)
    )


def load_coder(use: ModelChoice) -> "Coder":
    use = resolved(use)
    run = read_run(use.run_dir)
    threshold = use.threshold or run.threshold
    if use.target_precision is not None:
        from icdcode.metrics.thresholds import threshold_for

        threshold = threshold_for(run.precision_curve, use.target_precision)
    import_tensorflow()
    from icdcode.inference.coder import Coder

    run = dataclasses.replace(run, threshold=threshold)
    return Coder(Path(use.run_dir).expanduser(), run, chosen_rules(use, run))


def chosen_rules(use: ModelChoice, run: RunInfo) -> "Rules":
    """A user who sets the threshold gets no code below it merely for being a note's best."""
    from icdcode.rules.checks import BEST_CODE, CHECKS, Rules, official_checks

    wanted = {"auto": run.checks, "official": official_checks(run.systems, run.level), "none": ()}
    own_threshold = use.threshold is not None or use.target_precision is not None
    checks = (name for name in CHECKS if name in wanted[use.rules])
    kept = tuple(name for name in checks if not (own_threshold and name == BEST_CODE))
    return Rules(kept, use.setting, run.first_listed)
