"""Reads the lists under `languages/` into the plain form that a token rule saves.

A file of phrases has `[titles]` that say what the phrases below them do. Commas and line ends part
the phrases. In a phrase, `a|b` is either word, `a?` may be left out, and `<name>` is any word of an
earlier line `<name> = a b c`. The word `0` stands for any number, and `2000` for any year.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

_FOLDER = Path(__file__).with_name("languages")
LANGUAGES = ("en", "es")  # A note that gives no sign of its language is read as the first.

# Language, title, and the phrases joined by commas, spelt as the tokeniser gives them.
Lists = tuple[tuple[str, str, str], ...]


def substitutions(name: str) -> tuple[tuple[str, str | None], ...]:
    """Lines of `pattern -> replacement`, or of a pattern alone for words that are finished."""
    rows = (line.partition(" ->") for line in _lines(_FOLDER / name))
    return tuple((pattern, new.strip() if arrow else None) for pattern, arrow, new in rows)


def phrase_lists(name: str, fold: np.ndarray) -> Lists:
    latin = dict(enumerate(fold[:0x250].tolist())) | {ord(","): ord(",")}
    return tuple(
        (language, title, re.sub(" +", " ", ",".join(phrases).translate(latin)))
        for language in LANGUAGES
        for title, phrases in _phrases(_FOLDER / language / name).items()
    )


def _phrases(path: Path) -> dict[str, list[str]]:
    lists: dict[str, list[str]] = {}
    classes: dict[str, list[str]] = {}
    for line in _lines(path):
        if line.startswith("["):
            phrases = lists.setdefault(line.strip("[]"), [])
        elif " = " in line:
            name, words = line.split(" = ")
            classes.setdefault(name, []).extend(words.split())
        else:
            for phrase in filter(str.strip, line.split(",")):
                phrases.extend(_spelt_out(phrase, classes))
    return lists


def _spelt_out(phrase: str, classes: dict[str, list[str]]) -> Iterator[str]:
    choices = []
    for slot in phrase.split():
        listed = slot.removesuffix("?").split("|")
        words = [word for w in listed for word in (classes[w] if w[0] == "<" else [w])]
        choices.append(words + [""] * slot.endswith("?"))
    return (" ".join(filter(None, words)) for words in itertools.product(*choices))


def _lines(path: Path) -> list[str]:
    lines = map(str.strip, path.read_text(encoding="utf-8").splitlines())
    return [line for line in lines if line and not line.startswith("#")]
