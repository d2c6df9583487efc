"""Turns admissions into records."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icdcode.text.names import BREAK_BITS
from icdcode.text.rules import TokenRule
from icdcode.text.slices import in_batches
from icdcode.text.tokens import Tokeniser, Tokens
from tfrecords.schema import Record
from tfrecords.writer import write_shards


class Coded(NamedTuple):
    """An example in the numbers of its dataset."""

    texts: Sequence[str]
    example: int  # -1 for an unlabelled note.
    patient: int = -1
    labels: Sequence[int] = ()
    evidence: Sequence[Sequence[int]] = ()  # label, note, start, end, mention


def to_records(tokeniser: Tokeniser, examples: Iterable[Coded]) -> Iterator[Record]:
    for batch in in_batches(examples, lambda coded: coded.texts):
        tokens = tokeniser.split([text for coded in batch for text in coded.texts])
        yield from map(_record, batch, tokens.grouped(len(coded.texts) for coded in batch))


def _record(coded: Coded, tokens: Tokens) -> Record:
    note_ends = tokens.lengths.cumsum()
    evidence = []
    for label, note, start, end, mention in coded.evidence:
        own = slice(note_ends[note] - tokens.lengths[note], note_ends[note])
        first = np.searchsorted(tokens.ends[own], start, "right")
        last = np.searchsorted(tokens.starts[own], end)
        if first < last:
            evidence.append((label, own.start + first, own.start + last, mention))
    breaks = tokens.marks & BREAK_BITS
    marks = tokens.marks - breaks
    return Record(
        tokens=tokens.words,
        clause_ends=(breaks == 1).nonzero()[0] + 1,
        sentence_ends=(breaks == 2).nonzero()[0] + 1,
        note_ends=note_ends,
        labels=np.array(coded.labels, np.int64),
        evidence=np.array(evidence, np.int64),
        example=coded.example,
        patient=coded.patient,
        marks=marks if marks.any() else marks[:0],
    )


class Tally:
    """Lengths, word counts and digests of the records that pass through, in order."""

    def __init__(self, is_training: np.ndarray) -> None:
        self.is_training = is_training
        self.lengths = np.zeros(len(is_training), np.int64)
        self.unlabelled_tokens = 0
        self.counts = np.zeros((2, 1), np.int64)  # Of each word: in held-out and training notes.
        self.text, self.labelling = hashlib.sha256(), hashlib.sha256()

    def add(self, record: Record) -> Record:
        for part in (record.tokens, record.note_ends):
            self.text.update(part.astype(np.int32).tobytes())
        for part in (record.labels, record.evidence, record.clause_ends, record.sentence_ends):
            self.labelling.update(part.astype(np.int32).tobytes() + b"|")
        self.labelling.update(record.marks.astype(np.int32).tobytes())
        if record.example < 0:
            self.unlabelled_tokens += len(record.tokens)
            return record
        self.lengths[record.example] = len(record.tokens)
        if (highest := record.tokens.max(initial=0)) >= self.counts.shape[1]:
            self.counts = np.pad(self.counts, [(0, 0), (0, highest)])
        counts = self.counts[int(self.is_training[record.example])]
        np.add.at(counts, record.tokens.astype(np.intp), 1)
        return record

    def unknown(self, known_from: int) -> float:
        """The share of all tokens whose word is rarer than this in the training notes."""
        return float(
            self.counts[:, self.counts[1] < known_from].sum() / max(1, int(self.counts.sum()))
        )


Writer = Callable[
    [Path, TokenRule, Mapping[str, Iterable[Coded]], Tally], tuple[list[str], list[list[Path]]]
]


def write_records(
    folder: Path, rule: TokenRule, parts: Mapping[str, Iterable[Coded]], tally: Tally
) -> tuple[list[str], list[list[Path]]]:
    """Writes each part to shards named after it. Returns the words by number, and the shards."""
    tokeniser = Tokeniser(rule)
    shards = [
        write_shards(folder, name, map(tally.add, to_records(tokeniser, examples)))
        for name, examples in parts.items()
    ]
    return tokeniser.words, shards
