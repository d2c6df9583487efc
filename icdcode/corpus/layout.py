"""Tells what `--notes` points at, and which files that means, without reading the notes."""

import os
import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from icdcode.corpus.files import STANDARD_INPUT, decoding, open_bytes
from icdcode.review import database
from icdcode.storage.errors import InputError

DEMO = "demo"

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
FRAME_SUFFIXES = (".parquet", ".pq", ".feather", ".arrow")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv", *WORKBOOK_SUFFIXES, *FRAME_SUFFIXES)
TEXT_SUFFIXES = (".txt", ".text", ".md")
DOCUMENT_FORMS = {".pdf": "pdf", ".docx": "docx", ".rtf": "rtf", ".html": "html", ".htm": "html"}
SUFFIXES = (*JSON_SUFFIXES, *TABLE_SUFFIXES, *TEXT_SUFFIXES, *DOCUMENT_FORMS)

UNKNOWN_FORMAT = "files of a format that is not read"
ABOUT_THE_EXPORT = "files named as a readme, licence or log"
_ABOUT = re.compile(r"read_?me|licen[cs]e|changelog|(sha256|md5)sums")
_LOG = re.compile(r"(?<![a-z])(logs?|logfile|manifest)(?![a-z])")

MIMIC_NOTES = ("noteevents", "discharge", "radiology")
MIMIC_CODES = {"diagnosis": "diagnoses_icd", "procedure": "procedures_icd"}


class Layout(NamedTuple):
    format: str  # "demo", "codiesp", "mimic3", "mimic4", "reviews" or "export".
    root: Path
    files: Sequence[Path]
    mimic_codes: Sequence[Path] = ()
    passed_over: Sequence[tuple[Path, str]] = ()  # A folder's other files, each with the reason.


def locate(notes: str, codes: str = "") -> Layout:
    root = Path(notes).expanduser()
    if notes == DEMO:
        return Layout("demo", root, ())
    if database.is_reviews_folder(root):  # The latest decisions are in SQLite's log.
        stored = (root / database.FILE, root / f"{database.FILE}-wal")
        return Layout("reviews", root, [path for path in stored if path.exists()])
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
        return _export_folder(root, [path for path in others if path not in tables], tables)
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


def _export_folder(root: Path, files: list[Path], mimic_codes: list[Path]) -> Layout:
    if _mimic_tables(files, MIMIC_CODES.values()):
        raise InputError(
            f"{root} has MIMIC's codes but not its notes. Give --notes the folder that holds "
            "NOTEEVENTS.csv.gz or note/discharge.csv.gz, and --codes this one."
        )
    has_tables = any(suffix(path) in JSON_SUFFIXES + TABLE_SUFFIXES for path in files)

    def reason(path: Path) -> str:
        # Among notes that are each a file, "pain_log.txt" is one of them.
        log = has_tables and suffix(path) in TEXT_SUFFIXES and _LOG.search(stem(path))
        if log or _ABOUT.fullmatch(stem(path)):
            return ABOUT_THE_EXPORT
        return "" if suffix(path) in SUFFIXES else UNKNOWN_FORMAT

    reasons = {path: reason(path) for path in files}
    if not (notes := [path for path in files if not reasons[path]]):
        raise InputError(
            f"{root} holds no notes: no text, PDF, Word, RTF or HTML files, JSON or tables."
        )
    return Layout("export", root, notes, mimic_codes, [it for it in reasons.items() if it[1]])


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
    with decoding(str(path), "utf-8"), open_bytes(path) as file:
        return b"hadm_id" in file.readline(1000).lower()
