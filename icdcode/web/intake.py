"""Reads a batch of notes into the store, through the same readers as every command."""

import logging
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from icdcode.corpus import read
from icdcode.corpus.source import Source
from icdcode.review import batches
from icdcode.review.batches import Arrival
from icdcode.review.case import StoredNote, Words, key_of
from icdcode.review.database import Database


@dataclass(frozen=True)
class Intake:
    """Counts of admissions, and what the reader left out or had to say."""

    new: int
    known: int
    extended: int
    left_out: dict[str, int]
    remarks: list[str]

    def __str__(self) -> str:
        left_out = "; ".join(f"{count:,} {reason}" for reason, count in self.left_out.items())
        return (
            f"Admissions: {self.new:,} new, {self.extended:,} with new notes or codes, "
            f"{self.known:,} stored already." + (f" Left out: {left_out}." if left_out else "")
        )


def take_in(
    database: Database,
    name: str,
    source: Source,
    systems: Sequence[str],
    paced: Callable[[Iterable[Arrival]], Iterable[Arrival]] = iter,
) -> Intake:
    """Nothing is stored unless the whole source can be read."""
    with _remarks() as remarks:
        corpus = read.read_corpus(source, labelled=False, systems=systems)
    counts = batches.add(database, name, paced(_arrivals(corpus))).counts
    return Intake(counts["new"], counts["known"], counts["extended"], corpus.left_out, remarks)


def _arrivals(corpus: read.Corpus) -> Iterator[Arrival]:
    for index, example in enumerate(corpus.examples):
        notes = [
            StoredNote(id=note.id, text=note.text, time=note.time)
            for note in corpus.admission(index).notes
        ]
        recorded: dict[str, list[Words]] = {key_of(label): [] for label in example.labels or ()}
        for span in example.evidence:
            words = Words(note=notes[span.note]["id"], start=span.start, end=span.end)
            recorded[key_of(span.label)].append(words)
        yield Arrival(example.id, notes, example.patient, recorded, example.made_up_id)


@contextmanager
def _remarks() -> Iterator[list[str]]:
    """Collects what the readers log in this thread, such as the columns that they used."""
    remarks: list[str] = []
    thread = threading.get_ident()

    class Collector(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.thread == thread:
                remarks.append(record.getMessage())

    logger, collector = logging.getLogger("icdcode"), Collector()
    logger.addHandler(collector)
    try:
        yield remarks
    finally:
        logger.removeHandler(collector)
