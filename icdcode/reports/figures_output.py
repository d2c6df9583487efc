"""Where a command's figures go. Importing this loads no numerical library."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icdcode.config.options import Options, option
from icdcode.storage import private
from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class FiguresOutput(Options):
    """Where the figures go."""

    output: str = option("", "A JSON file for every figure; '-' prints JSON in place of a table.")

    def check(self) -> None:
        """Only the figures of an earlier evaluation or comparison may be replaced."""
        path = Path(self.output).expanduser()
        if self.output not in ("", "-") and path.exists() and not _replaceable(path):
            raise InputError(f"{path} exists and holds something else. Give --output a new file.")

    def deliver(self, figures: dict[str, Any], table: str) -> None:
        print(json.dumps(figures, indent=1) if self.output == "-" else table)
        if self.output not in ("", "-"):
            private.write_json(Path(self.output).expanduser(), figures)


def _replaceable(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > 100_000:
        return False
    try:
        stored = json.loads(path.read_bytes() or "{}")
    except ValueError:
        return False
    ours = ({"format_version", "split"}, {"format_version", "runs", "over"})
    return stored == {} or isinstance(stored, dict) and any(keys <= stored.keys() for keys in ours)
