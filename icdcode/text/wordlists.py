"""Reads the lists in `languages/` that say what words mean. A language may lack any of them."""

import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).with_name("languages")
ENGLISH = "en"  # The language of the code sets' titles.


class Sense(NamedTuple):
    """What an abbreviation stands for. With neither `near` nor `after`, it is the default."""

    abbreviation: str
    expansion: str
    upper: bool = False  # Only when it is written in capitals.
    near: tuple[str, ...] = ()  # Only with one of these words in the sentence.
    after: tuple[str, ...] = ()  # Only directly after one of these.


def languages() -> list[str]:
    return sorted(path.parent.name for path in FOLDER.glob("*/word_classes.toml"))


@cache
def phrases(language: str = ENGLISH) -> list[tuple[str, str]]:
    """Clinicians' names for conditions, each with an ICD-10-CM code that may be incomplete."""
    rows = _rows(*sorted((FOLDER / language).glob("terms/*.tsv")))
    return [(text.strip(), code) for code, texts in rows for text in texts.split(";") if text]


@cache
def abbreviations(language: str = ENGLISH, name: str = "abbreviations") -> list[Sense]:
    senses = []
    for abbreviation, expansion, *rest in _rows(FOLDER / language / f"{name}.tsv"):
        conditions = dict(item.partition("=")[::2] for item in " ".join(rest).split())
        near, after = (conditions.get(kind, "").replace(",", " ") for kind in ("near", "after"))
        upper = "upper" in conditions
        senses.append(Sense(abbreviation, expansion, upper, (*near.split(),), (*after.split(),)))
    return senses


def synonyms(language: str) -> list[str]:
    """Lines of words that mean the same as the English word that opens the line."""
    return [line for (line,) in _rows(FOLDER / language / "synonyms.txt")]


@cache
def word_classes(language: str) -> dict[str, str]:
    """The words of each class, separated by spaces."""
    return tomllib.loads((FOLDER / language / "word_classes.toml").read_text(encoding="utf-8"))


def _rows(*paths: Path) -> Iterator[list[str]]:
    for path in filter(Path.exists, paths):
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.strip() and not line.startswith("#"):
                yield line.rstrip().split("\t")
