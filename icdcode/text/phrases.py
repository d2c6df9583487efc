"""Finds a token rule's cues and headings among tokens, and says what each does."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from icdcode.text import names
from icdcode.text.rules import TokenRule, listed_words
from icdcode.text.scans import following, places, when
from icdcode.text.stems import hash_strings

# A cue's role has five bits, one for each status but `present`, for each thing that it can do.
STATUS_BITS = 31
OPENS, OPENS_NEAR, FOLLOWS, FOLLOWS_NEAR, ANSWERS, ENDS = range(0, 30, 5)
_ACTIONS = {
    "opens": OPENS,
    "opens near": OPENS_NEAR,
    "follows": FOLLOWS,
    "follows near": FOLLOWS_NEAR,
    "answers": ANSWERS,
    "ends": ENDS,
}
_IS_CUE = 1 << 30  # A false cue has this bit alone.

# What a word, or a pair of words, is besides a cue.
KINDS: dict[str, int] = {}


def _kind(title: str) -> int:
    return KINDS.setdefault(title, 1 << len(KINDS))


JOINING = _kind("joining")
PAUSE = _kind("pause")
ALTERNATIVE = _kind("alternative")
AND = _kind("and")
YES = _kind("yes")
POSSESSIVE = _kind("possessive")
AFFIRMS = _kind("affirms")
ENDS_NEAR = _kind("ends near")
ENDS_NEAR_FORWARDS = _kind("ends near forwards")
WHOLE_FINDING = _kind("whole finding")
ENDS_SECTION = _kind("ends section")
ABBREVIATION = _kind("abbreviation")
MAYBE_END = _kind("abbreviation or end")
SPECIES = _kind("species")
ORDINAL = _kind("ordinal")

# A heading's role is its section's number, with these bits.
SECTION_BITS, MINOR, IMPRESSION, TITLE = 63, 64, 128, 256
_HEADING_KINDS = {"minor": MINOR, "impression": IMPRESSION, "title": TITLE}

CUE, CUE_AT_PAUSE, HEADING, KIND = range(4)  # The columns of a phrase's roles.
_OWN_LANGUAGE = "this language only"
_LONGEST_PHRASE = 6
_YEARS = range(1930, 2060)
_ANY_NUMBER, _ANY_YEAR = "0", "2000"
_PAIR_SLOTS, _PAIR_FACTOR = 2**16, 40_503
_FACTORS = np.random.RandomState(0).randint(2**44, size=_LONGEST_PHRASE, dtype=np.int64)


def bit(status: int) -> int:
    return 1 << (status - 1)


class Matches(NamedTuple):
    """Phrases that do not overlap, in the order of the text."""

    first: tf.Tensor  # Places of tokens.
    last: tf.Tensor
    index: tf.Tensor  # Among the phrases that were found.


@dataclass(frozen=True)
class Found:
    """Every listed phrase in some tokens."""

    kinds: tf.Tensor  # For each token, the bits of `KINDS`.
    pair_kinds: tf.Tensor  # Those of the token and the next together.
    starts: tf.Tensor  # The place of each phrase's first token, rising; shorter phrases first.
    ends: tf.Tensor
    roles: tf.Tensor  # (phrases, 4)

    def longest(self, wanted: tf.Tensor, barriers: tf.Tensor) -> Matches:
        """The first and longest of the wanted phrases. None passes a barrier after a token."""
        passed = tf.cumsum(tf.cast(barriers, tf.int32), exclusive=True)
        at = places(wanted & (tf.gather(passed, self.starts) == tf.gather(passed, self.ends)))
        starts, ends = tf.gather(self.starts, at), tf.gather(self.ends, at)
        longest = starts != tf.pad(starts, [[0, 1]], constant_values=-1)[1:]
        at, starts, ends = (tf.gather(values, places(longest)) for values in (at, starts, ends))
        # A phrase is dropped if it starts inside one of the two before it.
        earlier = tf.pad(ends, [[2, 0]], constant_values=-1)
        kept = places(starts > tf.maximum(earlier[1:-1], earlier[:-2]))
        return Matches(tf.gather(starts, kept), tf.gather(ends, kept), tf.gather(at, kept))


class Phrases:
    """A rule's lists as tables. A phrase's key is a weighted sum of its words' numbers."""

    def __init__(self, rule: TokenRule) -> None:
        years = [str(year) for year in _YEARS]
        words = ["", *sorted({*listed_words(rule), _ANY_NUMBER, _ANY_YEAR})]
        numbers = {word: number for number, word in enumerate(words)}
        numbers |= dict.fromkeys(years, numbers[_ANY_YEAR])
        with tf.init_scope():
            hashes = hash_strings(tf.constant(list(numbers))).numpy()
        order = np.argsort(hashes)
        self.hashes = np.append(hashes[order], np.iinfo(np.int64).max)
        self.numbers = np.append(np.array(list(numbers.values()), np.int32)[order], np.int32(0))
        self.any_number = numbers[_ANY_NUMBER]

        phrases, roles, votes = _roles(rule)
        spelt = np.zeros((len(phrases), _LONGEST_PHRASE), np.int64)
        for row, phrase in zip(spelt, phrases, strict=True):
            row[: len(phrase)] = [numbers[word] + 1 for word in phrase]
        keys = spelt @ _FACTORS
        order = np.argsort(keys)
        self.keys = np.append(keys[order], np.iinfo(np.int64).max)
        self.languages = roles.shape[1]
        self.roles = roles[order].reshape(-1, 4)
        # How far to look: whether a word is a phrase, and the longest phrase that a pair begins.
        sizes, firsts, seconds = np.count_nonzero(spelt, axis=1), spelt[:, 0] - 1, spelt[:, 1] - 1
        self.is_phrase = np.isin(np.arange(len(words)), firsts[sizes == 1]).astype(np.int32)
        self.longest = np.zeros(_PAIR_SLOTS, np.int8)
        np.maximum.at(self.longest, _pair_slots(firsts, seconds)[sizes > 1], sizes[sizes > 1])
        self.votes = np.zeros((len(words), self.languages), np.int32)
        for word, language in votes:
            self.votes[numbers[word], language] = 1

    def find(self, spellings: tf.Tensor, marks: tf.Tensor, note: tf.Tensor) -> Found:
        index = tf.searchsorted(self.hashes, spellings)
        words = when(tf.gather(self.hashes, index) == spellings, tf.gather(self.numbers, index))
        numeral = (marks & (names.DIGIT | names.UPPER_CASE | names.LOWER_CASE)) == names.DIGIT
        words = tf.where(numeral & (words == 0), self.any_number, words)
        votes = tf.math.segment_sum(tf.gather(self.votes, words), note)
        language = tf.argmax(votes, axis=1, output_type=tf.int32)

        longest = tf.cast(tf.gather(self.longest, _pair_slots(words, following(words))), tf.int32)
        longest = tf.maximum(longest, tf.gather(self.is_phrase, words))
        at = places(longest > 0)
        padded = tf.cast(tf.pad(words, [[0, _LONGEST_PHRASE]]) + 1, tf.int64)
        steps = tf.range(_LONGEST_PHRASE)
        keys = tf.cumsum(tf.gather(padded, at[:, None] + steps) * _FACTORS, axis=1)
        tried = places(tf.reshape(steps < tf.gather(longest, at)[:, None], [-1]))
        keys = tf.gather(tf.reshape(keys, [-1]), tried)
        index = tf.searchsorted(self.keys, keys)
        hits = places(tf.gather(self.keys, index) == keys)
        tried, index = tf.gather(tried, hits), tf.gather(index, hits)
        starts, more = tf.gather(at, tried // _LONGEST_PHRASE), tried % _LONGEST_PHRASE
        own = tf.gather(language, tf.gather(note, starts))
        roles = tf.gather(self.roles, index * self.languages + own)
        single, pair = (
            tf.scatter_nd(starts[:, None], when(more == n, roles[:, KIND]), tf.shape(words))
            for n in (0, 1)
        )
        return Found(single, pair, starts, starts + more, roles)


def _pair_slots(firsts: tf.Tensor, seconds: tf.Tensor) -> tf.Tensor:
    """Pairs of words may share a slot, which only makes `find` try a few more phrases."""
    return (firsts * _PAIR_FACTOR + seconds) & (_PAIR_SLOTS - 1)


def _roles(rule: TokenRule) -> tuple[list[list[str]], np.ndarray, list[tuple[str, int]]]:
    """The phrases; their roles, (phrases, a note's language, 4); and the words that tell it."""
    languages = list(dict.fromkeys(language for language, *_ in rule.cues))
    rows: dict[str, int] = defaultdict(lambda: len(rows))
    entries = [
        (languages.index(language), title, read(title), [rows[p] for p in phrases.split(",")])
        for lists, read in [(rule.cues, _cue_role), (rule.headings, _heading_role)]
        for language, title, phrases in lists
    ]
    own = np.zeros((len(rows), len(languages), 4), np.int32)
    shared = np.ones((len(rows), len(languages), 1), np.int32)
    for language, title, (column, role), listed in entries:
        own[listed, language, column] |= role
        shared[listed, language] &= title != _OWN_LANGUAGE
    # A note reads a phrase as its own language does, and failing that as another language does.
    borrowed = (own * shared).max(axis=1, keepdims=True)
    phrases = [phrase.split() for phrase in rows]
    telling = zip(*np.nonzero(own[:, :, KIND] & JOINING), strict=True)
    votes = [(phrases[row][0], int(language)) for row, language in telling]
    # Single letters tell nothing: "y/o" is not Spanish.
    votes = [vote for vote in votes if len(vote[0]) > 1]
    return phrases, np.where(own > 0, own, borrowed), votes


def _cue_role(title: str) -> tuple[int, int]:
    """Reads a title such as `opens near: denied uncertain`, `false` or `joining`."""
    if title in KINDS:
        return KIND, KINDS[title]
    if title in ("false", _OWN_LANGUAGE):
        return CUE, _IS_CUE * (title == "false")
    action, statuses = title.split(": ")
    column = CUE_AT_PAUSE if action.endswith(" at a pause") else CUE
    bits = sum(bit(names.STATUSES.index(status)) for status in statuses.split())
    return column, _IS_CUE | bits << _ACTIONS[action.removesuffix(" at a pause")]


def _heading_role(title: str) -> tuple[int, int]:
    """Reads a title such as `results` or `results minor`."""
    if title == _OWN_LANGUAGE:
        return HEADING, 0
    section, *kinds = title.split()
    return HEADING, names.SECTIONS.index(section) + sum(_HEADING_KINDS[kind] for kind in kinds)
