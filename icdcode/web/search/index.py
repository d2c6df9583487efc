"""Ranks codes by how well one of their names, or a heading's, fits the words of a query.

A name fits as far as it explains the query's words and the query says all of the name's. Under a
heading, words that the name left unexplained choose among the codes, and otherwise the code
whose title adds least comes first, which is the unspecified one.
"""

import bisect
import difflib
import os
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icdcode.codes.label import CM, OTHER, WHO, Label
from icdcode.web.search import words
from icdcode.web.search.names import Name

MOST_WORDS = 16
_BEST_NAMES = 60  # Names whose codes are looked at.
_LEAST_EXPLAINED = 0.4  # The share of the query that a code must explain to be offered.

# How well a word of the query matches another word, where the same word is 1.
_SYNONYM, _SAME_ROOT, _BEGINNING, _BEGINNING_OF_LAST, _MISSPELT = 0.9, 0.85, 0.75, 0.9, 0.8
_UNKNOWN_RARITY = 3.0  # A word in no name counts for about as much as a common one.
_ROOT_LETTERS, _ENDING_LETTERS = 5, 3

# The parts of a score, where a name that is exactly the query has 1.
_UNSAID = 0.45  # Lost if the query says none of the name.
_ADDED = 0.12  # Lost, at most, for what a code's title adds to its heading's default.
_SPOKEN = 0.04  # Gained by a name that clinicians use.
_COMMON = 0.05  # Gained, at most, by a code that has many such names.
_OWN_TITLE = 0.01  # Gained, at most, by a code whose own title has the query's words.
_LATER_ENCOUNTER = 0.08  # Lost by a code of a subsequent encounter or a sequela.
_TRAINED = 0.02  # Gained by a code that the training notes had.
_RARE_CHAPTER = 0.04  # Lost by a code of pregnancy, the newborn, birth defects or external causes.


class _Match(NamedTuple):
    """A query against every name."""

    strength: np.ndarray  # (query words, names)
    share: np.ndarray  # Of each word in the query's meaning: (query words,)
    unsaid: np.ndarray  # The weight of each name's words that the query lacks: (names,)


class Index:
    """The first names are the titles of `labels`, sorted, so a heading's codes are one range."""

    def __init__(
        self, titles: Mapping[Label, str], others: Iterable[Name], trained: Iterable[Label]
    ) -> None:
        self.labels = sorted(titles)
        names = [Name(titles[label], label) for label in self.labels]
        ranges = [(at, at + 1) for at in range(len(names))]
        for name in others:
            if (below := self.below(name.label))[0] < below[1]:
                names.append(name)
                ranges.append(below)
        self._ranges = np.array(ranges)

        weighed = [words.weighed(name.text) for name in names]
        self._words = sorted({word for own in weighed for word in own})
        self._column = {word: at for at, word in enumerate(self._words)}
        columns = np.array([self._column[word] for own in weighed for word in own], np.int32)
        rows = np.repeat(np.arange(len(names)), [len(own) for own in weighed])
        weights = np.array([weight for own in weighed for weight in own.values()], np.float32)
        shape = (len(names), len(self._words))
        self._names_of = sparse.csc_array((weights, (rows, columns)), shape)
        self._weight = np.bincount(rows, weights, len(names)).astype(np.float32)

        # Counting categories, not codes, keeps "fracture" telling though 20,000 titles have it.
        _, categories = np.unique([name.label.code[:3] for name in names], return_inverse=True)
        pairs = np.unique(categories[rows] * len(self._words) + columns)
        spread = np.bincount(pairs % len(self._words), minlength=len(self._words))
        self._rarity = np.log(2 + (categories.max() + 1) / spread)

        spoken = np.array([name.spoken for name in names])
        _, owner = np.unique(self._ranges, axis=0, return_inverse=True)
        common = np.minimum(np.log1p(np.bincount(owner, spoken)[owner]) / np.log(12), 1)
        self._bonus = (_SPOKEN * spoken + _COMMON * common).astype(np.float32)
        known = set(trained)
        self._prior = np.array([_prior(label, titles[label], known) for label in self.labels])

    def below(self, label: Label) -> tuple[int, int]:
        """The range of `labels` that begin with this one."""
        last = label if label.system == OTHER else Label(label.system, label.code + "~")
        return bisect.bisect_left(self.labels, label), bisect.bisect(self.labels, last)

    def usual_first(self, start: int, end: int, limit: int) -> list[Label]:
        """The codes of a range, the commonest and least qualified first."""
        added = self._weight[start:end] - min(self._weight[start:end], default=0)
        scores = (
            1 + self._bonus[start:end] + self._prior[start:end] - _ADDED * added / (added + 0.5)
        )
        return [self.labels[start + at] for at in _best(scores, limit)]

    def __contains__(self, word: str) -> bool:
        return word in self._column

    def is_half_typed(self, text: str) -> bool:
        """Whether the text ends in a letter or two, or in the mere beginning of a known word."""
        last = words.normal(text.casefold().split()[-1])
        return len(last) <= 2 or (last not in self and bool(self._beginning(last)))

    def scores(self, text: str, limit: int) -> dict[Label, float]:
        query = dict(list(words.weighed(text).items())[:MOST_WORDS] or {text.casefold(): 1}.items())
        strength, share, unsaid = self._match(query)
        explained = share @ strength
        fit = 1 - _UNSAID * unsaid / np.maximum(self._weight, 0.1) + self._bonus
        # A name that is said in full may owe the rest of the query to one of its codes' titles.
        promise = np.where(unsaid < 0.3, np.sqrt(explained), explained) * fit
        scores = np.zeros(len(self.labels))
        for name in _best(promise, _BEST_NAMES + limit):
            codes = slice(*self._ranges[name])
            both = share @ np.maximum(strength[:, codes], strength[:, name, None])
            added = unsaid[codes] - unsaid[codes][both >= both.max() - 1e-6].min()
            added = np.maximum(added, 0)
            own = both * fit[name] - _ADDED * added / (added + 0.5) + self._prior[codes]
            own += _OWN_TITLE * explained[codes]
            scores[codes] = np.maximum(scores[codes], own * (both >= _LEAST_EXPLAINED))
        return {self.labels[at]: float(scores[at]) for at in _best(scores, limit) if scores[at] > 0}

    def _match(self, query: dict[str, float]) -> _Match:
        strength = np.zeros((len(query), len(self._weight)), np.float32)
        said = np.zeros_like(self._weight)
        share = np.zeros(len(query), np.float32)
        for at, (word, weight) in enumerate(query.items()):
            alike = self._alike(word, last=at == len(query) - 1)
            found = self._names_of[:, list(alike)]
            matches = np.repeat(np.array([*alike.values()], np.float32), np.diff(found.indptr))
            np.maximum.at(strength[at], found.indices, matches)
            own = np.zeros_like(said)
            np.maximum.at(own, found.indices, found.data)
            said += own
            # A word is as telling as the commonest of its closest matches.
            best = max(alike.values(), default=0)
            closest = [column for column, match in alike.items() if match == best]
            share[at] = max(weight, 0.3) * (
                self._rarity[closest].min() if alike else _UNKNOWN_RARITY
            )
        return _Match(strength, share / share.sum(), np.maximum(self._weight - said, 0))

    def _alike(self, word: str, last: bool) -> dict[int, float]:
        """The columns of the words that this one may stand for, and how well it does."""
        alike = {}
        if len(word) >= _ROOT_LETTERS:
            for at in self._beginning(word[: max(_ROOT_LETTERS, len(word) - _ENDING_LETTERS)]):
                other = self._words[at]
                if len(other) - len(os.path.commonprefix([word, other])) <= _ENDING_LETTERS:
                    alike[at] = _SAME_ROOT
        # A whole word is seldom the beginning of another, and a number never is.
        typing = last and (word not in self or len(word) <= 2)
        if not word.isdigit() and (typing or len(word) >= 3):
            match = _BEGINNING_OF_LAST if typing else _BEGINNING
            alike |= {at: max(match, alike.get(at, 0)) for at in self._beginning(word)}
        alike |= {self._column[w]: _SYNONYM for w in words.synonyms().get(word, ()) if w in self}
        if word in self:
            alike[self._column[word]] = 1.0
        if not alike and _ROOT_LETTERS <= len(word) < 30:
            near = [self._words[at] for at in self._beginning(word[0])]
            spelt = difflib.get_close_matches(word, near, 3, 0.8)
            alike = {self._column[other]: _MISSPELT for other in spelt}
        return alike

    def _beginning(self, letters: str) -> range:
        last = letters + "\U0010ffff"
        return range(bisect.bisect_left(self._words, letters), bisect.bisect(self._words, last))


def _prior(label: Label, title: str, trained: set[Label]) -> float:
    rare = label.system in (CM, WHO) and label.code[0] in "OPQVWXY"
    tie_break = 0.002 * ("unspecified" in title.lower()) + 0.001 * label.code.endswith("9")
    later = title.endswith(", sequela") or ", subsequent encounter" in title
    return (
        _TRAINED * (label in trained) - _RARE_CHAPTER * rare - _LATER_ENCOUNTER * later + tie_break
    )


def _best(scores: np.ndarray, count: int) -> np.ndarray:
    """Where the highest scores are, highest first."""
    some = np.flatnonzero(scores > 0) if len(scores) > 50 * count else np.arange(len(scores))
    if len(some) > count:
        some = np.sort(some[np.argpartition(-scores[some], count)[:count]])
    return some[np.argsort(-scores[some], kind="stable")]
