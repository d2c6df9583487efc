"""Which trained model to use, and how it assigns codes."""

from dataclasses import dataclass

from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class ModelChoice(Options):
    """The trained model."""

    run_dir: str = option(
        "", "The folder that icdcode.train wrote. Without it, the built-in ICD-10-CM model."
    )
    threshold: float | None = option(
        None, "Assigns codes from this probability, in place of the saved one.", low=1e-6, high=1
    )
    target_precision: float | None = option(
        None, "Assigns codes at this precision, as measured on validation notes.", low=0.01, high=1
    )
    rules: str = option(
        "auto",
        "The checks on the set of codes: those that the training corpus keeps to, all, or none.",
        choices=["auto", "official", "none"],
    )
    setting: str = option(
        "auto",
        "Whose coding guidelines apply; auto tells from each note's sections.",
        choices=["auto", "inpatient", "outpatient"],
    )
    terms: str = option(
        "", "For the built-in model, a table of your own abbreviations and phrases."
    )
    code_set: str = option(
        "", "For the built-in model, a folder or zip of the CDC's files for another year."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("terms", "code_set"):
            if self.run_dir and getattr(self, name):
                raise InputError(
                    f"--{name} cannot change a trained model. Give it to icdcode.train, or leave "
                    "out --run_dir to use the built-in model."
                )
        if self.threshold is not None and self.target_precision is not None:
            raise InputError("Give --threshold or --target_precision, not both.")
