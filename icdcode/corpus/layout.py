"""Tells what `--notes` points at, and which files that means, without reading the notes."""

import gzip
import os
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from icdcode.corpus.files import STANDARD_INPUT, decoding
from icdcode.storage.errors import InputError

DEMO = "demo"

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FRAME_SUFFIXES = (".parquet", ".pq", ".feather", ".arrow")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", *WORKBOOK_SUFFIXES, *FRAME_SUFFIXES)

MIMIC_NOTES = ("noteevents", "discharge", "radiology")
MIMIC_CODES = {"diagnosis": "diagnoses_icd", "procedure": "procedures_icd"}


class Layout(NamedTuple):
    format: str  # "demo", "codiesp", "mimic3", "mimic4" or "export".
    root: Path
    files: Sequence[Path]
    mimic_codes: Sequence[Path] = ()


def locate(notes: str, codes: str = "") -> Layout:
    root = Path(notes).expanduser()
    if notes == DEMO:
        return Layout("demo", root, ())
    if root.suffix.lower() == ".zip" and root.is_file():
        return _archive(root)
    files = [] if notes == STANDARD_INPUT else _visible(root)
    for marker in (path for path in files if path.parts[-2:] == ("train", "trainD.tsv")):
        return Layout("codiesp", marker.parent.parent, _visible(marker.parent.parent))

    given = Path(codes).expanduser() if codes else None
    tables = _mimic_tables(_visible(given), MIMIC_CODES.values()) if given else []
    if given and given.is_dir() and not tables:
        raise InputError(
            f"{given} holds no diagnoses_icd.csv.gz. Give --codes a table of codes, or the "
            "folder of MIMIC's code tables, which in MIMIC-IV is hosp/."
        )
    if found := _mimic_tables(files, MIMIC_NOTES):
        if not given:
            folder = found[0].parent
            beside = [*folder.glob("*.*"), *folder.parent.glob("hosp/*")]
            tables = _mimic_tables(files, MIMIC_CODES.values()) or _mimic_tables(
                beside, MIMIC_CODES.values()
            )
        return Layout("mimic3" if stem(found[0]) == "noteevents" else "mimic4", root, found, tables)
    if root.is_dir():
        others = [path for path in files if not (given and path.samefile(given))]
        files = _export_files(root, [path for path in others if path not in tables])
    return Layout("export", root, files, tables)


def suffix(path: Path) -> str:
    """The suffix that names the format, in lower case and without `.gz`."""
    return os.path.splitext(path.name.lower().removesuffix(".gz"))[1]  # noqa: PTH122


def stem(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").removesuffix(suffix(path))


def _archive(path: Path) -> Layout:
    try:
        with zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    except zipfile.BadZipFile:
        raise InputError(f"{path} is not a whole zip archive. Download or copy it again.") from None
    if not any(name.endswith("train/trainD.tsv") for name in names):
        raise InputError(f"{path} is not the CodiEsp release. Unpack it and give --notes that.")
    return Layout("codiesp", path, (path,))


def _export_files(root: Path, files: list[Path]) -> list[Path]:
    if _mimic_tables(files, MIMIC_CODES.values()):
        raise InputError(
            f"{root} has MIMIC's codes but not its notes. Give --notes the folder that holds "
            "NOTEEVENTS.csv.gz or note/discharge.csv.gz, and --codes this one."
        )
    texts = [path for path in files if suffix(path) == ".txt" and stem(path) != "readme"]
    parts = [path for path in files if suffix(path) in JSON_SUFFIXES + TABLE_SUFFIXES]
    if not texts and not parts:
        raise InputError(f"{root} holds no notes: no .txt files, JSON Lines or tables.")
    return texts if len(texts) >= len(parts) else parts


def _visible(root: Path) -> list[Path]:
    """A file itself, or those under a folder but for hidden ones and what Office leaves."""
    if not root.is_dir():
        return [root]

    def refuse(error: OSError) -> None:
        raise error

    files = []
    for folder, folders, names in os.walk(root, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        files += [Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))]
    return files


def _mimic_tables(files: Sequence[Path], names: Iterable[str]) -> list[Path]:
    """The file of each name that has MIMIC's header, the unpacked one if there are both."""
    tables = sorted(path for path in files if suffix(path) == ".csv")
    found = []
    for name in names:
        matches = [path for path in tables if stem(path) == name and _has_mimic_header(path)]
        if len({path.parent for path in matches}) > 1:
            raise InputError(
                f"Both {matches[0]} and {matches[-1]} could be meant. Name one folder."
            )
        found += matches[:1]
    return found


def _has_mimic_header(path: Path) -> bool:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with decoding(str(path), "utf-8"), opener(path, "rb") as file:
        return b"hadm_id" in file.readline(1000).lower()
