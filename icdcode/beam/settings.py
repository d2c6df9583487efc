"""The choice of a Beam runner. Importing this does not load Beam."""

import importlib.util
import shlex
from dataclasses import dataclass

from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class Engine(Options):
    """Apache Beam."""

    processes: int = option(
        1, "Processes of the local runner. Two or more talk over loopback ports.", low=1, high=256
    )
    pipeline_options: str = option(
        "", "Beam's own flags in one string, to use the --runner that they name."
    )

    def check(self) -> None:
        if importlib.util.find_spec("apache_beam") is None:
            raise InputError("Apache Beam is not installed. Run: pip install '.[beam]'")
        if self.pipeline_options and self.processes > 1:
            raise InputError("--processes is for the local runner. Omit it or --pipeline_options.")

    def arguments(self) -> list[str]:
        try:
            return shlex.split(self.pipeline_options)
        except ValueError as error:
            raise InputError(f"Cannot read --pipeline_options: {error}.") from None
