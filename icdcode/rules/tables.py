"""Reads the tables that lie beside the checks."""

from pathlib import Path


def rows(name: str, columns: int) -> list[list[str]]:
    """The cells of each line that is no comment. Empty cells at a line's end may be left off."""
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    cells = (line.split("\t") for line in lines if line and not line.startswith("#"))
    return [row + [""] * (columns - len(row)) for row in cells]
