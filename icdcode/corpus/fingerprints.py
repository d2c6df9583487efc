"""Recognises the notes that a run learnt from, without keeping anything that names a patient.

A hash of a whole note would let anyone who knows the template, or guesses a short note, try names
and record numbers against it. So every word that could be one is blanked before hashing, and a note
has the same fingerprint whichever name, date or number it holds.
"""

import hashlib
import string
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import repeat
from pathlib import Path

import numpy as np

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import OTHER
from icdcode.corpus.read import Corpus
from icdcode.corpus.splits import DEV, TEST, TRAIN, Partition
from icdcode.storage.arrays import read_arrays, write_arrays
from icdcode.text.wordlists import abbreviations

FINGERPRINTS = "fingerprints.npz"
UNSEEN = -1

# A word of the corpus stays if this many patients, and this share of them, have it in lower case.
# Names are capitalised, and in text that is all in one case hardly any name is this common.
_FEWEST_PATIENTS, _LEAST_SHARE = 3, 0.02
_MOST_SAMPLED = 2000  # Patients whose words are counted. More would find the same common words.
# With fewer words left, unrelated notes may read alike, so their codes must be the same too.
_DISTINCTIVE = 20
_BLANK = b"_"
_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))


@dataclass(frozen=True, eq=False)
class Fingerprints:
    """Of a corpus's examples, in the order of its prepared data."""

    words: list[bytes]  # Those that are not blanked.
    prints: np.ndarray  # One for each note that has enough such words.
    owners: np.ndarray  # The example of each print.
    outlines: np.ndarray  # One for each example; see `_outline`.
    split: np.ndarray  # Each example's in one run, or UNSEEN.

    @classmethod
    def of(cls, corpus: Corpus, examples: np.ndarray, patients: np.ndarray) -> "Fingerprints":
        words = {word: word for word in _public_words(corpus.systems)}
        words |= {word: word for word in _common_words(corpus, examples, patients)}
        prints, owners, outlines = [], [], []
        for number, index in enumerate(examples.tolist()):
            notes, codes = _read(corpus, index)
            own = [found for found, _ in _prints(notes, codes, words) if found]
            prints += own
            owners += [number] * len(own)
            outlines.append(_outline(notes, codes))
        arrays = (
            np.array(prints, np.int64),
            np.array(owners, np.int32),
            np.array(outlines, np.int64),
        )
        return cls(sorted(words), *arrays, np.full(len(examples), UNSEEN, np.int8))

    def in_run(self, partition: Partition) -> "Fingerprints":
        """What a run keeps: the prints of its training and validation notes."""
        split = np.full(len(self.split), UNSEEN, np.int8)
        split[partition.train], split[partition.dev], split[partition.test] = TRAIN, DEV, TEST
        learnt = np.isin(split[self.owners], (TRAIN, DEV))
        return Fingerprints(
            self.words, self.prints[learnt], self.owners[learnt], self.outlines, split
        )

    def recognise(self, corpus: Corpus) -> np.ndarray:
        """For each example: TRAIN or DEV if most of its words are in such notes, else UNSEEN."""
        words = {word: word for word in self.words}
        found = np.full(len(corpus.examples), UNSEEN, np.int8)
        for index in range(len(found)):
            sizes: Counter[int] = Counter()
            for own, size in _prints(*_read(corpus, index), words):
                sizes[self._split_of.get(own, UNSEEN)] += size
            if sizes[TRAIN] + sizes[DEV] > sizes[UNSEEN]:
                found[index] = TRAIN if sizes[TRAIN] >= sizes[DEV] else DEV
        return found

    @cached_property
    def _split_of(self) -> dict[int, int]:
        """A print that both splits have counts as training's."""
        pairs = zip(self.prints.tolist(), self.split[self.owners].tolist(), strict=True)
        return dict(sorted(pairs, reverse=True))

    def reported_outlines(self) -> np.ndarray:
        """The outline of each row of the run's `scores.npz`."""
        return np.asarray(self.outlines[self.split == (TEST if TEST in self.split else DEV)])

    def save(self, folder: Path) -> None:
        arrays = {name: getattr(self, name) for name in ("prints", "owners", "outlines", "split")}
        words = np.frombuffer(b" ".join(self.words), np.uint8)
        write_arrays(folder / FINGERPRINTS, arrays | {"words": words}, compress=True)

    @classmethod
    def load(cls, folder: Path) -> "Fingerprints | None":
        """None for a folder without them: the built-in model's, or one of format 1."""
        if not (folder / FINGERPRINTS).exists():
            return None
        stored = read_arrays(folder / FINGERPRINTS, "Restore it from a copy, or delete it.")
        return cls(stored.pop("words").tobytes().split(), **stored)


def _words(text: str) -> list[bytes]:
    """Splits bytes, which is several times quicker than a regular expression."""
    return text.encode("utf-8", "replace").translate(_PUNCTUATION).split()


def _read(corpus: Corpus, index: int) -> tuple[list[list[bytes]], bytes]:
    """The words of each of an example's notes in lower case, and its codes."""
    codes = sorted(label.code for label in corpus.examples[index].labels or ())
    notes = [_words(note.text.lower()) for note in corpus.admission(index).notes]
    return notes, ascii(codes).encode()


def _prints(
    notes: list[list[bytes]], codes: bytes, kept: Mapping[bytes, bytes]
) -> Iterable[tuple[int, int]]:
    """Each note's fingerprint and length. The print is 0 if blanking leaves too little to tell."""
    for words in notes:
        blanked = b" ".join(map(kept.get, words, repeat(_BLANK)))
        left = len(words) - blanked.count(_BLANK)
        if left >= _DISTINCTIVE:
            yield _hash(blanked), len(words)
        else:
            yield _hash(blanked + codes) if left else 0, len(words)


def _outline(notes: list[list[bytes]], codes: bytes) -> int:
    """An example's length and codes, which find it among the scores of another run."""
    return _hash(b"%d %b" % (sum(map(len, notes)), codes))


def _hash(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


@cache
def _public_words(systems: Collection[str]) -> set[bytes]:
    """Clinical abbreviations, and the words of the codes' titles but for capitalised eponyms."""
    titles = (title for name in systems if name != OTHER for title in catalogue(name).values())
    listed = " ".join(sense.abbreviation.lower() for sense in abbreviations())
    return {word for word in set(_words(" ".join([*titles, listed]))) if _is_plain(word)}


def _common_words(corpus: Corpus, examples: np.ndarray, patients: np.ndarray) -> list[bytes]:
    firsts = examples[np.unique(patients, return_index=True)[1]]
    sample = firsts[:: 1 + len(firsts) // _MOST_SAMPLED].tolist()
    counts: Counter[bytes] = Counter()
    for index in sample:
        text = " ".join(note.text for note in corpus.admission(index).notes)
        counts.update(set(_words(text.lower() if text.isupper() else text)))
    least = max(_FEWEST_PATIENTS, _LEAST_SHARE * len(sample))
    return [word for word, count in counts.items() if count >= least and _is_plain(word)]


def _is_plain(word: bytes) -> bool:
    """Whether it is all lower-case letters."""
    text = word.decode()
    return text.isalpha() and text == text.lower()
