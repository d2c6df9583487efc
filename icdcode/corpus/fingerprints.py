"""Recognises the notes that a run learnt from, without keeping anything that names a patient.

A hash of a whole note would let anyone who knows the template, or guesses a short note, try names
and record numbers against it. So every word that could be one is blanked before hashing, and a note
has the same fingerprint whichever name, date or number it holds.
"""

import hashlib
import string
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import compress, islice
from pathlib import Path

import numpy as np

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import OTHER
from icdcode.corpus.read import Corpus
from icdcode.corpus.splits import DEV, TEST, TRAIN, Partition
from icdcode.storage.arrays import read_arrays, write_arrays
from icdcode.text.slices import Hashed, Memo, in_batches, runs, spans
from icdcode.text.wordlists import abbreviations

FINGERPRINTS = "fingerprints.npz"
UNSEEN = -1

# A word of the corpus stays if this many patients, and this share of them, have it in lower case.
# Names are capitalised, and in text that is all in one case hardly any name is this common.
_FEWEST_PATIENTS, _LEAST_SHARE = 3, 0.02
_MOST_SAMPLED = 2000  # Patients whose words are counted. More would find the same common words.
# With fewer words left, unrelated notes may read alike, so their codes must be the same too.
_DISTINCTIVE = 20
_SLOT_BITS = 19
_SEPARATORS = (string.punctuation + string.whitespace).encode()
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))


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
        words = sorted({*_public_words(corpus.systems), *_common_words(corpus, examples, patients)})
        prints, owners, outlines = [], [], []
        for number, (notes, codes) in enumerate(_read(corpus, examples.tolist(), words)):
            own = [found for found, _ in _prints(notes, codes) if found]
            prints += own
            owners += [number] * len(own)
            outlines.append(_outline(notes, codes))
        arrays = (
            np.array(prints, np.int64),
            np.array(owners, np.int32),
            np.array(outlines, np.int64),
        )
        return cls(words, *arrays, np.full(len(examples), UNSEEN, np.int8))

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
        found = np.full(len(corpus.examples), UNSEEN, np.int8)
        for index, read in enumerate(_read(corpus, range(len(found)), self.words)):
            sizes: Counter[int] = Counter()
            for own, size in _prints(*read):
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


def _spaced(text: str) -> bytes:
    return text.encode("utf-8", "replace").translate(_TO_SPACES)


def _numbered(
    examples: Iterable[list[str]], number_of: Callable[[bytes], int]
) -> Iterator[list[np.ndarray]]:
    """The number of each word, in each note of each example."""
    memo = Memo(_SLOT_BITS)

    def numbers(notes: list[bytes]) -> list[np.ndarray]:
        joined = b" ".join([b"", *notes, b""])

        def read(starts: np.ndarray, ends: np.ndarray) -> list[int]:
            return [number_of(joined[span]) for span in spans(starts, ends)]

        points = np.frombuffer(joined, np.uint8)
        starts, ends = runs(points != ord(" "))
        found = memo.look_up(read, Hashed(points), starts, ends).astype("<i4")
        bounds = np.searchsorted(starts, np.cumsum([0, *(len(note) + 1 for note in notes)]))
        return [found[span] for span in spans(bounds[:-1], bounds[1:])]

    for batch in in_batches(examples, iter):
        notes = iter(numbers([_spaced(text) for texts in batch for text in texts]))
        yield from (list(islice(notes, len(texts))) for texts in batch)


def _read(
    corpus: Corpus, indices: Sequence[int], kept: list[bytes]
) -> Iterator[tuple[list[np.ndarray], bytes]]:
    """Each example's notes, as places from 1 among the kept words or else 0, and its codes."""
    places = {word: place for place, word in enumerate(kept, 1)}
    texts = ([note.text.lower() for note in corpus.admission(index).notes] for index in indices)
    for index, notes in zip(indices, _numbered(texts, lambda w: places.get(w, 0)), strict=True):
        codes = sorted(label.code for label in corpus.examples[index].labels or ())
        yield notes, ascii(codes).encode()


def _prints(notes: list[np.ndarray], codes: bytes) -> Iterable[tuple[int, int]]:
    """Each note's fingerprint and length. The print is 0 if blanking leaves too little to tell."""
    for words in notes:
        left = np.count_nonzero(words)
        if left >= _DISTINCTIVE:
            yield _hash(words.tobytes()), len(words)
        else:
            yield _hash(words.tobytes() + codes) if left else 0, len(words)


def _outline(notes: list[np.ndarray], codes: bytes) -> int:
    """An example's length and codes, which find it among the scores of another run."""
    return _hash(b"%d %b" % (sum(map(len, notes)), codes))


def _hash(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)


@cache
def _public_words(systems: Collection[str]) -> set[bytes]:
    """Clinical abbreviations, and the words of the codes' titles but for capitalised eponyms."""
    titles = (title for name in systems if name != OTHER for title in catalogue(name).values())
    listed = " ".join(sense.abbreviation.lower() for sense in abbreviations())
    return set(filter(_is_plain, set(_spaced(" ".join([*titles, listed])).split())))


def _common_words(corpus: Corpus, examples: np.ndarray, patients: np.ndarray) -> list[bytes]:
    firsts = examples[np.unique(patients, return_index=True)[1]]
    sample = firsts[:: 1 + len(firsts) // _MOST_SAMPLED].tolist()
    texts = (" ".join(note.text for note in corpus.admission(index).notes) for index in sample)
    numbers: dict[bytes, int] = defaultdict(lambda: len(numbers))
    counts = np.zeros(0, np.int32)
    for (words,) in _numbered(
        ([t.lower() if t.isupper() else t] for t in texts), numbers.__getitem__
    ):
        if len(counts) < len(numbers):
            counts = np.pad(counts, (0, len(numbers)))
        counts[words] += 1  # Once for a word, however often it is listed.
    least = max(_FEWEST_PATIENTS, _LEAST_SHARE * len(sample))
    return list(filter(_is_plain, compress(numbers, (counts >= least).tolist())))


def _is_plain(word: bytes) -> bool:
    """Whether it is all lower-case letters."""
    text = word.decode()
    return text.isalpha() and text == text.lower()
