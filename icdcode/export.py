"""Writes a model as a SavedModel from raw text to probabilities, for TensorFlow or TF Serving."""

from dataclasses import dataclass
from pathlib import Path

from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.config.options import Options, option
from icdcode.inference.loading import load_coder
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class Export(Options):
    """The export."""

    output: str = option("", "A new folder. For TF Serving, end it in a version: models/icd/1.")


def main(use: ModelChoice, export: Export) -> None:
    if not export.output:
        raise InputError("Give --output, a new folder for the SavedModel.")
    output = Path(export.output).expanduser()
    if output.is_file() or (output.exists() and any(output.iterdir())):
        raise InputError(f"{output} already exists. Give --output a new folder.")
    coder = load_coder(use)
    from icdcode.inference.saved_model import write_saved_model

    write_saved_model(coder, output)
    print(f"Wrote {output}" + ", a model of synthetic notes" * coder.run.synthetic)
    if coder.rules.checks:
        print("It gives probabilities before the checks, so predict may assign other codes.")


if __name__ == "__main__":
    cli.run(__doc__, main, ModelChoice, Export)
