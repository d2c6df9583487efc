"""Which trained model to use, and how it assigns codes."""

from dataclasses import dataclass

from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class ModelChoice(Options):
    """The trained model."""

    run_dir: str = option("", "The folder that icdcode.train wrote.")
    threshold: float | None = option(
        None, "Assigns codes from this probability, in place of the saved one.", low=1e-6, high=1
    )
    target_precision: float | None = option(
        None, "Assigns codes at this precision, as measured on validation notes.", low=0.01, high=1
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.run_dir:
            raise InputError("Give --run_dir, the folder that icdcode.train wrote.")
        if self.threshold is not None and self.target_precision is not None:
            raise InputError("Give --threshold or --target_precision, not both.")
