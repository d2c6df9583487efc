"""Turns words into the numbers that a model reads. It holds hashes, and never a readable word."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import tensorflow as tf

from icdcode.text.rules import TokenRule
from icdcode.text.stems import hash_strings, stem_and_root

PADDING, UNKNOWN = 0, 1
# In training, this stands for the hash of every word that a model must not keep. Real hashes are
# positive, and no table may hold this one.
UNSEEN = -1
FEWEST_PATIENTS = 3  # A word or phrase that fewer patients share could name one of them.

# Typing errors are mended only in longer words, and never in their first letters, where a prefix
# can reverse the meaning ("afebrile").
_MENDABLE = r"\pL{6,24}"
_LONGEST, _FIXED_LETTERS = 24, 2
_MENDS_TO_COUNT = 3


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Sorted hashes with what they stand for."""

    rule: TokenRule
    stems: np.ndarray  # Every stem that is taken to be spelt right.
    numbers: np.ndarray  # The number of each; rare ones have UNKNOWN.
    slips: np.ndarray  # Frequent words, whole and with one letter left out.
    mended: np.ndarray  # For each slip, its word's stem and root.

    @property
    def size(self) -> int:
        return int(self.numbers.max(initial=UNKNOWN)) + 1

    def encode(self, words: tf.Tensor) -> tf.Tensor:
        """For each word: its number, and the hashes of its stem, root and spelling, as int64."""
        hashes = stem_and_root(self.rule, words)
        if len(self.slips):
            unknown = _find(self.stems, hashes[:, 0]) < 0
            doubtful = tf.where(unknown & tf.strings.regex_full_match(words, _MENDABLE))
            found = tf.reduce_max(_find(self.slips, _slips(tf.gather_nd(words, doubtful))), axis=1)
            mended = tf.gather(self.mended, tf.boolean_mask(found, found >= 0))
            hashes = tf.tensor_scatter_nd_update(
                hashes, tf.boolean_mask(doubtful, found >= 0), mended
            )
        numbers = np.append(UNKNOWN, self.numbers).astype(np.int64)
        own = tf.gather(numbers, _find(self.stems, hashes[:, :1]) + 1)
        return tf.concat([own, hashes, hash_strings(words)[:, None]], axis=1)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.rule.to_arrays() | {name: getattr(self, name) for name in _ARRAYS}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Vocabulary":
        return cls(TokenRule.from_arrays(arrays), *(arrays[name] for name in _ARRAYS))


_ARRAYS = ("stems", "numbers", "slips", "mended")


def build_vocabulary(
    rule: TokenRule,
    words: Sequence[str],
    counts: np.ndarray,
    min_count: int,
    known_words: Sequence[str] | None = None,
    as_spelt: np.ndarray | None = None,
) -> Vocabulary:
    """Numbers the stems seen `min_count` times, most frequent first.

    With `known_words`, a word whose stem is neither there nor in the counts is read as a frequent
    word that is one typing error away, if there is one. The table for that holds whole spellings,
    so it takes only the words that `as_spelt` allows.
    """
    seen = np.flatnonzero(counts)
    strings = tf.constant([*(words[i] for i in seen.tolist()), *(known_words or ())], tf.string)
    counts = np.pad(counts[seen], (0, len(known_words or ())))
    hashes = stem_and_root(rule, strings).numpy()
    stems, stem_of_word = np.unique(hashes[:, 0], return_inverse=True)
    totals = np.bincount(stem_of_word, counts, len(stems))
    frequent = np.argsort(-totals, kind="stable")[: np.count_nonzero(totals >= min_count)]
    numbers = np.full(len(stems), UNKNOWN, np.int32)
    numbers[frequent] = np.arange(len(frequent)) + UNKNOWN + 1
    if known_words is None:
        kept = numbers > UNKNOWN
        return Vocabulary(rule, stems[kept], numbers[kept], stems[:0], hashes[:0])

    mendable = tf.strings.regex_full_match(strings, _MENDABLE).numpy() & (counts >= _MENDS_TO_COUNT)
    if as_spelt is not None:
        mendable[: len(seen)] &= as_spelt[seen]
    order = np.lexsort((hashes[:, 0], -counts))
    targets = order[mendable[order]]
    every_slip = _slips(tf.gather(strings, targets)).numpy()
    slips, first = np.unique(every_slip, return_index=True)  # The most frequent word wins.
    return Vocabulary(rule, stems, numbers, slips, hashes[targets[first // every_slip.shape[1]]])


def _slips(words: tf.Tensor) -> tf.Tensor:
    """Hashes of each word without one of its letters; places past its end leave it whole."""
    places = tf.range(_FIXED_LETTERS, _LONGEST + 1)
    words = tf.tile(words[:, None], [1, len(range(_FIXED_LETTERS, _LONGEST + 1))])
    length = tf.strings.length(words, unit="UTF8_CHAR")
    before, after = tf.minimum(places, length), tf.minimum(places + 1, length)
    head = tf.strings.substr(words, tf.zeros_like(before), before, unit="UTF8_CHAR")
    return hash_strings(head + tf.strings.substr(words, after, length - after, unit="UTF8_CHAR"))


def _find(keys: np.ndarray, hashes: tf.Tensor) -> tf.Tensor:
    """The index of each hash among sorted `keys`, or -1."""
    table = tf.constant(np.append(keys, np.iinfo(np.int64).max))
    flat = tf.reshape(hashes, [-1])
    index = tf.searchsorted(table, flat)
    return tf.reshape(tf.where(tf.gather(table, index) == flat, index, -1), tf.shape(hashes))
