"""Tells from names alone what `--notes` points at, and which files that means."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from icdcode.errors import InputError

DEMO = "demo"
STANDARD_INPUT = "-"

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FRAME_SUFFIXES = (".parquet", ".pq", ".feather", ".arrow")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", *WORKBOOK_SUFFIXES, *FRAME_SUFFIXES)

MIMIC_NOTES = ("noteevents", "discharge", "radiology")
MIMIC_CODES = {"diagnosis": "diagnoses_icd", "procedure": "procedures_icd"}


class Layout(NamedTuple):
    """`reader` is "demo", "codiesp", "mimic" or "export"."""

    reader: str
    root: Path
    files: tuple[Path, ...]

    @property
    def format(self) -> str:
        """The reader's name, with MIMIC's version: "mimic3" or "mimic4"."""
        if self.reader != "mimic":
            return self.reader
        return "mimic3" if stem(self.files[0]) == "noteevents" else "mimic4"


def locate(notes: str, codes: str = "") -> Layout:
    root = Path(notes).expanduser()
    code_path = Path(codes).expanduser() if codes else None
    if notes == DEMO:
        return Layout("demo", root, ())
    if notes == STANDARD_INPUT:
        return Layout("export", root, ())
    if root.is_dir():
        return _folder(root, code_path)
    if root.suffix.lower() == ".zip":
        if not zipfile.is_zipfile(root):
            raise InputError(f"{root} is not a whole zip archive. Download or copy it again.")
        with zipfile.ZipFile(root) as archive:
            if any(name.endswith("trainD.tsv") for name in archive.namelist()):
                return Layout("codiesp", root, (root,))
        raise InputError(f"{root} is not the CodiEsp release. Unpack it and give --notes that.")
    if stem(root) in MIMIC_NOTES and suffix(root) == ".csv":
        beside = root.parent.parent / "hosp" if root.parent.name == "note" else root.parent
        tables = _mimic_tables(code_path or beside, MIMIC_CODES.values())
        if tables or stem(root) == "noteevents":
            return Layout("mimic", root, (root, *tables))
    return Layout("export", root, (root,))


def suffix(path: Path) -> str:
    """The suffix that names the format, in lower case and without `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).stem


def _folder(root: Path, codes: Path | None) -> Layout:
    for marker in (*root.glob("train/trainD.tsv"), *root.glob("*/train/trainD.tsv")):
        return Layout("codiesp", marker.parent.parent, _visible(marker.parent.parent))
    notes = _mimic_tables(root, MIMIC_NOTES)
    tables = _mimic_tables(codes or root, MIMIC_CODES.values())
    if notes and not tables and not codes and root.name == "note":
        tables = _mimic_tables(root.parent / "hosp", MIMIC_CODES.values())
    if notes and (tables or not codes or codes.is_dir()):
        return Layout("mimic", root, (*notes, *tables))
    if tables and not codes:
        raise InputError(
            f"{root} has MIMIC's codes but not its notes. Give --notes the folder that holds "
            "NOTEEVENTS.csv.gz or note/discharge.csv.gz, and --codes this one."
        )
    files = [path for path in _visible(root) if not (codes and path.samefile(codes))]
    texts = tuple(path for path in files if suffix(path) == ".txt")
    parts = tuple(path for path in files if suffix(path) in JSON_SUFFIXES + TABLE_SUFFIXES)
    if not texts and not parts:
        raise InputError(f"{root} holds no notes: no .txt files, JSON Lines or tables.")
    return Layout("export", root, texts if len(texts) >= len(parts) else parts)


def _visible(root: Path) -> tuple[Path, ...]:
    """The files under a folder, but for hidden ones and those that Office and macOS leave."""
    return tuple(
        path
        for path in sorted(root.rglob("*"))
        if not any(
            part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(root).parts
        )
        and path.is_file()
    )


def _mimic_tables(root: Path, names: Iterable[str]) -> list[Path]:
    """One file for each name found, looking as deep as PhysioNet's `wget` command puts them."""
    paths = [root] if root.is_file() else []
    for depth in range(6 if root.is_dir() else 0):
        paths += sorted(root.glob("*/" * depth + "*.[cC][sS][vV]*"))
    found = []
    for name in names:
        matches = [path for path in paths if stem(path) == name and suffix(path) == ".csv"]
        nearest = [path for path in matches if len(path.parts) == len(matches[0].parts)]
        if len({path.parent for path in nearest}) > 1:
            raise InputError(f"Both {nearest[0]} and {nearest[-1]} could be meant. Name a folder.")
        found += nearest[:1]
    return found
