"""Coded texts for the built-in model: invented notes, and statements made from public terms."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icdcode.codes.catalogue import catalogue
from icdcode.codes.history import PASSING, history
from icdcode.codes.label import CM
from icdcode.codes.tabular import tabular
from icdcode.text.context import read_notes
from icdcode.text.names import FAMILY, HEADING
from icdcode.text.wordlists import abbreviations, phrases

_TITLES, _INCLUSIONS, _PHRASES, _LISTS, _HISTORIES = 6000, 1500, 5000, 3000, 1000
_HOSPITAL = re.compile(r".*(discharge|emergency|\bED\b)", re.IGNORECASE)  # In the first line.
_PLAIN_VISITS = 0.2
_FRAMES = (
    *("{}", "{}.", "{}.", "{}.", "Diagnosis: {}.", "Assessment: {}", "Impression: {}."),
    *("1. {}", "{}, stable.", "Patient admitted with {}.", "Seen today for {}.", "Known {}."),
    *("He also has {}.", "Thank you for referring this pleasant gentleman with {}."),
    *("{} - continue current treatment.", "The findings confirm {}.", "She presents with {}."),
)
# A diagnosis seldom stands bare, and the words around it must not count against it.
_BEFORE = (
    *("", "", "", "", "", "newly diagnosed ", "worsening ", "longstanding ", "symptomatic "),
    *("moderate ", "significant ", "ongoing ", "new onset ", "controlled ", "apparent "),
)
_AFTER = (
    *("", "", "", "", "", " improving", " responding well", " noted again today", " on treatment"),
    " confirmed by imaging last week",
    " which we discussed at length with her daughter",
)
_JOINS = ("{}, {} and {}", "{}; {}; {}", "{} and {}", "{}, {}", "{}. {}")
_TOPICS = (
    "{} panel was sent.",
    "Started on the {} protocol.",
    "{} score is 2.",
    "Given {} education.",
)
_NAMES = ("Dear Dr. {},", "Department of {}", "Riverside {} and Wellness Clinic", "12 {} Road")
# Notes as people type them in a hurry, in which every item is a diagnosis wherever it stands.
_TERSE_NOTES = 1500
_OPENINGS = (
    "",
    "",
    "Assessment: ",
    "Assessment: ",
    "Impression:\n",
    "Dx: ",
    "Seen in clinic today. ",
)
_ITEMS = ("{}. ", "{}. ", "{}, ", "{}, ", "{}; ", "{}, stable. ", "also has {}. ", "probable {}. ")
_ENCOUNTERS = ("", "", ", initial encounter")
_PAST = ("History of {}.", "h/o {}", "Past medical history: {}", "He had {} years ago.")
_FAMILY = ("Family history of {}.", "Mother had {}.", "Family history: father with {}.")


class Lesson(NamedTuple):
    text: str
    codes: tuple[str, ...]  # An incomplete one stands for the completion that the text names.
    written: bool = False  # Whether it is a note or statement of ours, and not generated.


def written() -> Iterator[Lesson]:
    """Each note in `notes/` opens with a line of its codes."""
    for path in sorted(Path(__file__).with_name("notes").glob("*.txt")):
        for note in path.read_text(encoding="utf-8").split("\n===")[1:]:
            codes, _, text = note.partition("\n")
            yield Lesson(text.strip(), tuple(codes.split()), written=True)


def without_headings(lessons: Sequence[Lesson], seed: int) -> Iterator[Lesson]:
    """Copies of notes as plain prose, as letters and dictations are: all stays and some visits."""
    draw = random.Random(seed)
    for lesson in lessons:
        if not (_HOSPITAL.match(lesson.text) or draw.random() < _PLAIN_VISITS):
            continue
        tokens, context = read_notes([lesson.text])
        # "Family history" says whose diseases follow, so it stays.
        heading = (context.marks & HEADING > 0) & (context.status != FAMILY)
        if heading.any():
            edges = [0, *np.column_stack([tokens.starts, tokens.ends])[heading].ravel(), None]
            text = "".join(lesson.text[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
            yield lesson._replace(text=re.sub(r"(?m)(^|(?<=\.) )[ /&]*:", "", text))


def generated(seed: int) -> Iterator[Lesson]:
    """They teach that the longest complete term wins, and that its words are then spent."""
    draw = random.Random(seed)
    by_category = defaultdict(list)
    for code in catalogue(CM):
        by_category[code[:3]].append(code)
    groups = list(by_category.values())
    # Injuries have most of the codes and few of the categories, so both kinds of draw are made.
    for group in draw.choices(groups, [len(group) ** 0.5 for group in groups], k=_TITLES):
        code = draw.choice(group)
        yield Lesson(draw.choice(_FRAMES[:6]).format(catalogue(CM)[code]), (code,))

    def framed(text: str) -> str:
        text = draw.choice(_FRAMES).format(draw.choice(_BEFORE) + text + draw.choice(_AFTER))
        return text[0].upper() + text[1:]

    inclusions = [(text, entry.code) for entry in tabular().values() for text in entry.terms]
    inclusions = [(text, code) for text, code in inclusions if text[0].isupper()]
    for text, code in draw.sample(inclusions, _INCLUSIONS) + draw.sample(phrases(), _PHRASES):
        yield Lesson(framed(text.replace(" NOS", "")), (code,))

    # The first name of each code is its commonest. Z codes' names have statuses of their own.
    usual = list({code: (text, code) for text, code in phrases()[::-1] if code < "T"}.values())
    code_of = {text.lower(): code for text, code in phrases()}
    short = [
        (sense.abbreviation, code_of[sense.expansion])
        for sense in abbreviations()
        if sense.expansion in code_of and not (sense.near or sense.after)
    ]
    for _ in range(_LISTS):
        join = draw.choice(_JOINS)
        texts, codes = zip(
            *draw.sample(draw.choice([usual, usual, short]), join.count("{}")), strict=True
        )
        encounter = draw.choice(_ENCOUNTERS) * any(code[0] == "S" for code in codes)
        yield Lesson(framed(join.format(*texts) + encounter), codes)
    for text, _ in draw.sample(usual, _HISTORIES // 2) + draw.choices(short, k=_HISTORIES // 10):
        yield Lesson(
            draw.choice(_TOPICS).format(text)
            if draw.random() < 0.5
            else draw.choice(_NAMES).format(text.title()),
            (),
        )
    for _ in range(_TERSE_NOTES):
        items = draw.sample(usual, draw.randint(2, 5)) + draw.sample(short, draw.randint(0, 3))
        draw.shuffle(items)
        text = "".join(draw.choice(_ITEMS).format(text) for text, _ in items)
        text = re.sub(r"(^|\. |\n)([a-z])", lambda match: match[1] + match[2].upper(), text)
        yield Lesson(draw.choice(_OPENINGS) + text.rstrip(", "), tuple(code for _, code in items))
    for text, code in draw.sample(usual, _HISTORIES):
        personal, family = history(code)
        if family and draw.random() < 0.5:
            yield Lesson(draw.choice(_FAMILY).format(text), (family,))
        else:
            codes = () if personal == PASSING else (personal or code,)
            yield Lesson(draw.choice(_PAST).format(text), codes)
