"""The CDC's files for another year of ICD-10-CM: reading them, and keeping them with a run."""

import gzip
import json
import re
import zipfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from icdcode.codes.tabular import CodeSet, Entry, active, from_xml, installed
from icdcode.storage.errors import InputError

_FORMAT = 1
_FILE = "code_set.json.gz"
_TABULAR, _INDEX = "ICD10CM.tabular", "ICD10CM.index"
# What a note would call each column of the neoplasm and drug tables, by a word of its heading.
# The first match counts.
_COLUMNS = {
    "primary": "malignant neoplasm",
    "secondary": "secondary malignant neoplasm",
    "situ": "carcinoma in situ",
    "benign": "benign neoplasm",
    "uncertain": "neoplasm of uncertain behavior",
    "unspecified": "neoplasm",
    "accidental": "poisoning",
    "self-harm": "intentional self-harm poisoning",
    "assault": "assault poisoning",
    "undetermined": "undetermined poisoning",
    "adverse": "adverse effect",
    "underdosing": "underdosing",
}
_REMEDY = "Give --code_set the folder or zip of the CDC's ICD-10-CM tabular list and index, as XML."


@cache
def read_code_set(path: str | None) -> CodeSet | None:
    """The release in a folder or zip, or None for no path. Pass the result to `tabular.using`.

    Indexes that come without a tabular list go with the installed one.
    """
    if not path:
        return None
    source = Path(path).expanduser()
    found = [(name, root) for name, root in _documents(source) if root.tag in (_TABULAR, _INDEX)]
    lists = [(name, root) for name, root in found if root.tag == _TABULAR]
    if not found:
        raise InputError(f"{source}: there is no ICD-10-CM XML file here. {_REMEDY}")
    if len(lists) > 1:
        names = ", ".join(name for name, _ in lists)
        raise InputError(f"{source}: there are several tabular lists ({names}). Keep only one.")
    if not lists:
        return CodeSet(installed().date, installed().entries, source)
    code_set = from_xml(lists[0][1], lists[0][0], source)
    if not code_set.entries:
        raise InputError(f"{source}: {lists[0][0]} lists no codes. {_REMEDY}")
    return code_set


def index_terms() -> Iterator[tuple[str, str]]:
    """Each phrase of the active code set's indexes and tables, with its code or subcategory.

    A phrase is a main term and its subterms in the index's order, such as "Fracture femur neck",
    less the words in brackets, which need not be said. The installed code set has no index.
    """
    code_set = active()
    for _, root in _documents(code_set.source) if code_set.source else ():
        if root.tag != _INDEX:
            continue
        columns = {
            head.get("col"): next((v for k, v in _COLUMNS.items() if k in head.text.lower()), "")
            for head in root.iter("head")
            if head.text
        }
        for main_term in root.iter("mainTerm"):
            for phrase, written in _phrases(main_term, "", columns):
                code = written.strip().rstrip("-").rstrip(".")
                if code in code_set.entries or code in code_set.titles:
                    yield phrase, code


def save_code_set(folder: Path) -> None:
    """Keeps the active code set in a run's folder, unless it is the installed one."""
    code_set = active()
    if code_set.entries is not installed().entries:
        stored = {"format": _FORMAT, "date": code_set.date, "entries": [*code_set.entries.values()]}
        path = folder / _FILE
        path.touch(mode=0o600)
        path.write_bytes(gzip.compress(json.dumps(stored).encode(), mtime=0))


def load_code_set(folder: Path) -> CodeSet | None:
    """The code set that a run keeps, or None if it uses the installed one."""
    path = folder / _FILE
    if not path.exists():
        return None
    try:
        stored = json.loads(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, ValueError) as error:
        raise InputError(f"{path} is damaged. Copy the run's folder again.") from error
    if stored["format"] > _FORMAT:
        raise InputError(f"{path} was written by a newer icdcode. Upgrade icdcode to read it.")
    rows = ([tuple(x) if isinstance(x, list) else x for x in row] for row in stored["entries"])
    return CodeSet(stored["date"], {entry.code: entry for entry in map(Entry._make, rows)})


def _documents(source: Path) -> Iterator[tuple[str, Element]]:
    """The name and root of each XML file in a folder or zip, or of the one file."""
    if not source.exists():
        raise InputError(f"{source} does not exist. {_REMEDY}")
    for file in sorted(source.rglob("*")) if source.is_dir() else [source]:
        name = file.name
        try:
            if file.suffix.lower() == ".zip":
                with zipfile.ZipFile(file) as archive:
                    for name in filter(_is_xml, archive.namelist()):
                        yield f"{file.name}/{name}", ElementTree.fromstring(archive.read(name))
            elif _is_xml(name):
                yield name, ElementTree.parse(file).getroot()
        except (OSError, zipfile.BadZipFile, ElementTree.ParseError) as error:
            raise InputError(
                f"{source}: {name} cannot be read ({error}). Download it again."
            ) from error


def _is_xml(name: str) -> bool:
    """macOS puts a hidden companion beside each file in a zip, which is no XML."""
    return name.lower().endswith(".xml") and not Path(name).name.startswith(".")


def _phrases(
    term: Element, above: str, columns: dict[str | None, str]
) -> Iterator[tuple[str, str]]:
    phrase = f"{above} {_wording(term)}".strip()
    for code in term.findall("code"):
        yield phrase, code.text or ""
    for cell in term.findall("cell"):
        subject = re.sub(r"^Neoplasm\b", "", phrase)
        yield f"{columns.get(cell.get('col'), '')} {subject.strip()}".strip(), cell.text or ""
    for subterm in term.findall("term"):
        yield from _phrases(subterm, phrase, columns)


def _wording(term: Element) -> str:
    """A term's first form: of "abdomen, abdominal", only "abdomen"."""
    title = term.find("title")
    parts = [] if title is None else [title.text, *(bracket.tail for bracket in title)]
    return " ".join(" ".join(filter(None, parts)).split(", ")[0].split())
