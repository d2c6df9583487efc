"""Reads a code's name, or a coder's query, as words that can be compared."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache

from icdcode.text import wordlists

LACKING = "-"  # Opens a word that is said to be absent, as in "without complications".
MOST_READINGS = 6

# How much it counts against a name that the query leaves one of its words unsaid.
_WEIGHTS = {"unsaid": 0.0, "implied": 0.02, "minor": 0.3}
_OWN_WEIGHTS = {"other": 0.5, "specified": 0.1, "primary": 0.1, "combined": 0.5, "a": 0.3}
_LACKING_WEIGHT = 0.03

# Shorthand that the list of abbreviations lacks, since a model reads it as a cue.
_SHORTHAND = {"h/o": "history of", "s/p": "status post", "w/o": "without", "w/": "with"}
_SHORTHAND |= {"d/t": "due to", "2/2": "due to", "n/v": "nausea and vomiting", "b/l": "bilateral"}
_SHORTHAND |= {"fhx": "family history", "fh of": "family history of"}
_IN_SHORTHAND = re.compile(rf"\b({'|'.join(_SHORTHAND)})(?:\b|(?<=/))", re.IGNORECASE | re.ASCII)

_TOKEN = re.compile(r"[^\W_]+|[,;()\[\]]")
_TYPED = re.compile(r"[^\W_]+(?:[/&-][^\W_]+)*")
_LIST_OF_LACKS = re.compile(r"without [^,]+(, [^,]+)+, (and|or) ")  # Else a comma ends a lack.
_PREFIX = re.compile(r"\b(non|pre|post|anti|sub|peri|intra)[- ](?=\w)")
_BRITISH = re.compile(r"[ao](?=e[a-z]{3})|(?<=rrh)o(?=e)|(?<=pn)o(?=e)|(?<=[a-z]{3}o)u(?=rs?$)")
_PLURAL = re.compile(r"(?<=[a-z]{2}[^siu])s$")


def weighed(text: str) -> dict[str, float]:
    """The words of a text with their weights. Words in brackets may always go unsaid."""
    passed_over, opens_lack, ends_lack = _classes()
    found: dict[str, float] = {}
    depth, lacking = 0, False
    text = _LIST_OF_LACKS.sub(lambda listed: listed[0].replace(",", ""), _fold(text))
    for token in _TOKEN.findall(_PREFIX.sub(r"\1", text)):
        depth += (token in "([") - (token in ")]")
        lacking = token in opens_lack or (lacking and token not in ends_lack)
        if token not in passed_over:
            word = normal(token)
            weight = _LACKING_WEIGHT if lacking else _weights().get(word, 1.0)
            word = LACKING + word if lacking else word
            found[word] = max(found.get(word, 0), 0 if depth > 0 else weight)
    return found


@lru_cache(maxsize=1 << 16)
def normal(word: str) -> str:
    """In American spelling and in the singular."""
    return _PLURAL.sub("", re.sub(r"(?<=...)ies$", "y", _BRITISH.sub("", word)))


def readings(query: str) -> Iterator[tuple[str, int]]:
    """The query with its abbreviations spelled out in each likely way, and how many are left."""
    query = _IN_SHORTHAND.sub(lambda short: f" {_SHORTHAND[short[0].lower()]} ", query)
    typed = [part for token in _TYPED.findall(query) for part in _parts(token)]
    folded = [_fold(token) for token in typed]
    choices = []
    for at, token in enumerate(typed):
        senses = _senses().get(folded[at], [])
        fitting = [s for s in senses if {*s.near} & {*folded} or {*s.after} & {*folded[:at][-1:]}]
        usual = [s for s in senses if not (s.near or s.after)]
        # With no other word to go by, any sense may be the one that is meant.
        others = senses if len(typed) == 1 or not usual else []
        spelled = dict.fromkeys(sense.expansion for sense in (*fitting, *usual, *others))
        begun = 0 < at == len(typed) - 1 and token.islower()  # It may be half a word.
        choices.append([*((text, 0) for text in spelled), (token, bool(spelled) and not begun)])
    for choice in itertools.islice(itertools.product(*choices), MOST_READINGS):
        yield " ".join(text for text, _ in choice), sum(left for _, left in choice)


@cache
def synonyms() -> dict[str, set[str]]:
    alike: dict[str, set[str]] = defaultdict(set)
    for line in wordlists.synonyms(wordlists.ENGLISH):
        words = set(map(normal, line.split()))
        for word in words:
            alike[word] |= words
    return dict(alike)


def _parts(token: str) -> list[str]:
    """Reads "a-fib" as "afib", and divides "HTN/CKD"."""
    whole = token.replace("-", "")
    return [whole] if _fold(whole) in _senses() else re.split("[/&-]", token)


def _fold(text: str) -> str:
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return text.casefold()


@cache
def _senses() -> dict[str, list[wordlists.Sense]]:
    senses = defaultdict(list)
    for sense in wordlists.abbreviations():
        senses[_fold(sense.abbreviation)].append(sense)
    return dict(senses)


@cache
def _classes() -> tuple[set[str], set[str], set[str]]:
    classes = wordlists.word_classes(wordlists.ENGLISH)
    function, opens, ends = (
        set(classes[n].split()) for n in ("function", "opens_lack", "ends_lack")
    )
    return (function | opens | set(",;()[]")) - {"a"}, opens, ends | set(",;")


@cache
def _weights() -> dict[str, float]:
    classes = wordlists.word_classes(wordlists.ENGLISH)
    listed = {normal(w): weight for name, weight in _WEIGHTS.items() for w in classes[name].split()}
    return listed | _OWN_WEIGHTS
