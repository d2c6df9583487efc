"""Where predictions go, and in which format. Importing this loads no writer."""

import gzip
import importlib
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

from icdcode.config.options import Options, option
from icdcode.storage.errors import InputError
from icdcode.storage.private import whole_file

if TYPE_CHECKING:
    from icdcode.reports.predictions.answered import Results

# Each format's module in this package has `write(results, file)`.
WRITERS = {
    "jsonl": "json_lines",
    "csv": "csv_table",
    "xlsx": "excel",
    "html": "html_report",
    "fhir": "fhir",
    "table": "terminal",
}
# Endings that promise a format which is not written.
_MISLEADING = {"xls", "xlsm", "ods", "tsv", "parquet", "pdf", "docx", "zip", "xml"}


@dataclass(frozen=True)
class Destination(Options):
    """The output."""

    output: str = option(
        "-",
        "A .jsonl, .csv, .xlsx, .html or .fhir.json file, gzipped if .gz follows; - is standard"
        " output.",
    )
    format: str | None = option(
        None,
        "By default the ending of --output decides, a terminal gets a table, and all else JSON"
        " Lines.",
        choices=list(WRITERS),
    )

    @property
    def path(self) -> Path | None:
        return None if self.output in ("", "-") else Path(self.output).expanduser()

    def chosen_format(self) -> str:
        if self.path is None:
            if sys.stdout.isatty() and self.format == "xlsx":
                raise InputError("A workbook cannot be shown here. Add --output=codes.xlsx.")
            return self.format or ("table" if sys.stdout.isatty() else "jsonl")
        name = self.path.name.lower().removesuffix(".gz")
        ending = "fhir" if name.endswith(".fhir.json") else Path(name).suffix[1:]
        if ending in _MISLEADING and not self.format:
            raise InputError(
                f"Cannot write a .{ending} file. End --output in .jsonl, .csv, .xlsx or .html."
            )
        return self.format or {"htm": "html"}.get(ending, ending if ending in WRITERS else "jsonl")

    def check(self, inputs: Sequence[Path], run_dir: Path | None) -> None:
        """Refuses an output that cannot be written, or whose writing would harm other files."""
        self.chosen_format()
        path = self.path
        if path is None:
            return
        if path.is_dir() or self.output.endswith(("/", os.sep)):
            raise InputError(f"{path} is a folder. Give --output a file, such as codes.jsonl.")
        if path.exists() and not path.is_file():
            return
        if path.exists() and any(os.path.samestat(path.stat(), read) for read in _stats(inputs)):
            raise InputError(f"{path} is an input, and would be lost. Give --output another name.")
        if run_dir and path.resolve().is_relative_to(run_dir.resolve()):
            raise InputError(
                f"{path} is in the run folder, which must hold no notes. Put --output elsewhere."
            )
        folder = next(parent for parent in path.resolve().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise InputError(f"Cannot write in {folder}. Put --output elsewhere.")

    def write(self, results: "Results") -> None:
        writer = importlib.import_module(
            f"icdcode.reports.predictions.{WRITERS[self.chosen_format()]}"
        )
        with self._open() as file:
            writer.write(results, file)
            file.flush()

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        path = self.path
        if path is None:
            yield sys.stdout.buffer
            return
        with ExitStack() as stack:
            is_stream = path.exists() and not path.is_file()  # A pipe or device is not replaced.
            target = path if is_stream else stack.enter_context(whole_file(path.resolve()))
            file: BinaryIO = stack.enter_context(target.open("wb"))
            if path.suffix.lower() == ".gz":
                packed = gzip.GzipFile("", "wb", compresslevel=3, fileobj=file)
                file = cast(BinaryIO, stack.enter_context(packed))
            yield file


def _stats(inputs: Sequence[Path]) -> Iterator[os.stat_result]:
    yield from (path.stat() for path in inputs if path.exists())
    yield os.fstat(0)  # Notes may be redirected from a file.
