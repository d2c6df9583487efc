"""Every name by which a code, or a heading above several codes, is known."""

from collections.abc import Iterator
from typing import NamedTuple

from icdcode.codes.catalogue import catalogue, describe, synonyms
from icdcode.codes.crosswalk import equivalents
from icdcode.codes.label import CM, Label, category
from icdcode.codes.tabular import active
from icdcode.text import wordlists


class Name(NamedTuple):
    text: str
    label: Label
    spoken: bool = False  # From the lists of clinicians' own words.


def other_names(system: str) -> Iterator[Name]:
    """All names but the titles of complete codes."""
    complete = catalogue(system)
    headings = (
        active().entries if system == CM else {category(Label(system, c)).code for c in complete}
    )
    for code in sorted({*complete, *headings}):
        label = Label(system, code)
        titles = [] if code in complete else [describe(label)]
        yield from (Name(text, label) for text in (*titles, *synonyms(label)))
    for text, code in wordlists.phrases():
        labels = [Label(CM, code)] if system == CM else equivalents(code, system)
        yield from (Name(text, label, True) for label in labels)
