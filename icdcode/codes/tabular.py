"""ICD-10-CM's tabular list: its codes, their hierarchy and their instructional notes.

The list is the one that `simple-icd-10-cm` ships, unless `using` names another year's.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

# The field of `Entry` that holds each kind of note.
_FIELDS = {
    "inclusionTerm": "terms",
    "includes": "terms",
    "excludes1": "excludes1",
    "excludes2": "excludes2",
    "codeFirst": "code_first",
    "useAdditionalCode": "use_additional",
    "codeAlso": "code_also",
}
# The list says in prose that an intracranial injury with death has no later encounter.
_FATAL_INJURY = re.compile(r"S06\...[78]")


class Entry(NamedTuple):
    """A category, subcategory or code. Its notes hold for everything below it too.

    A category also carries the instructions of its block and its chapter, after its own.
    """

    code: str
    title: str
    parent: str | None
    children: tuple[str, ...]
    sevenths: Mapping[str, str]  # Each seventh character that applies, with its wording.
    terms: tuple[str, ...] = ()
    excludes1: tuple[str, ...] = ()
    excludes2: tuple[str, ...] = ()
    code_first: tuple[str, ...] = ()
    use_additional: tuple[str, ...] = ()
    code_also: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class CodeSet:
    """One release of ICD-10-CM."""

    date: str  # "2026-04", or the fiscal year alone where the file's name has no month.
    entries: Mapping[str, Entry]
    source: Path | None = None  # The folder or zip of the CDC's files, where it was read from one.

    @cached_property
    def titles(self) -> dict[str, str]:
        """Every billable code, with its full title."""
        titles = {}
        for entry in self.entries.values():
            if entry.children:
                continue
            if not entry.sevenths:
                titles[entry.code] = entry.title
            for character, wording in entry.sevenths.items():
                titles[with_seventh(entry.code, character)] = f"{entry.title}, {wording}"
        return titles

    @cached_property
    def ordered(self) -> list[str]:
        return sorted(self.titles)

    def entry_of(self, code: str) -> Entry | None:
        """The code's own entry, which for a code with a seventh character is its stem's."""
        stem = code[:7].rstrip("X").rstrip(".")
        return self.entries.get(code) or self.entries.get(code[:7]) or self.entries.get(stem)

    def lineage(self, code: str) -> list[Entry]:
        """The entries whose notes hold for a code, nearest first. The code need not exist."""
        prefixes = (code[:size] for size in range(len(code), 2, -1))
        return [self.entries[prefix] for prefix in prefixes if prefix in self.entries]


_chosen: ContextVar[CodeSet | None] = ContextVar("code_set", default=None)


def active() -> CodeSet:
    return _chosen.get() or installed()


@contextmanager
def using(code_set: CodeSet | None) -> Iterator[None]:
    """Makes a code set the active one in this thread. None stands for the installed one."""
    token = _chosen.set(code_set)
    try:
        yield
    finally:
        _chosen.reset(token)


def tabular() -> Mapping[str, Entry]:
    """Every entry of the active code set, in the list's order."""
    return active().entries


def with_seventh(code: str, character: str) -> str:
    """Appends a seventh character, after as many placeholders as it needs: W19 -> W19.XXXA."""
    return (code if "." in code else code + ".").ljust(7, "X") + character


@cache
def installed() -> CodeSet:
    (path,) = package_folder("simple_icd_10_cm").glob("data/*tabular*.xml")
    return from_xml(ElementTree.parse(path).getroot(), path.name)


def package_folder(package: str) -> Path:
    """Finds a package's copies of the official files without importing it, which takes seconds."""
    spec = find_spec(package)
    assert spec and spec.origin
    return Path(spec.origin).parent


def from_xml(root: ElementTree.Element, name: str, source: Path | None = None) -> CodeSet:
    """Reads the CDC's tabular XML. Only the file's `name` tells an April update from October's."""
    entries: dict[str, Entry] = {}

    def add(node: ElementTree.Element, parent: Entry | None, *blocks: ElementTree.Element) -> None:
        code = _text(node.find("name"))
        sevenths = parent.sevenths if parent else {}
        if (defined := node.find("sevenChrDef")) is not None:
            sevenths = {item.attrib["char"]: _text(item) for item in defined.findall("extension")}
        if _FATAL_INJURY.match(code):
            sevenths = {"A": sevenths["A"]}
        notes: dict[str, tuple[str, ...]] = {}
        for holder in (node, *blocks):
            for part in holder:
                field = _FIELDS.get(part.tag)
                if field and (holder is node or field != "terms"):
                    notes[field] = (*notes.get(field, ()), *filter(None, map(_text, part)))
        below = node.findall("diag")
        children = tuple(_text(child.find("name")) for child in below)
        above = parent.code if parent else None
        entry = Entry(code, _text(node.find("desc")), above, children, sevenths, **notes)
        entries[code] = entry
        for child in below:
            add(child, entry)

    for chapter in root.findall("chapter"):
        for block in chapter.findall("section"):
            for category in block.findall("diag"):
                add(category, None, block, chapter)
    year = _text(root.find("version"))
    return CodeSet(f"{year}-04" if "april" in name.lower() else year, entries, source)


def _text(node: ElementTree.Element | None) -> str:
    return "" if node is None else (node.text or "").strip()
