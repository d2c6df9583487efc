"""A loaded model: the one path from text to codes, for every interface."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.inference import spans
from icdcode.inference.results import Code, Prediction, StayStep
from icdcode.inference.run_folder import MODEL, REMEDY, VOCABULARY, RunInfo
from icdcode.inference.scorer import BATCH_EXAMPLES, BATCH_TOKENS, Ranked, Scorer, collect
from icdcode.layers.stream import Reading
from icdcode.models.contract import architecture
from icdcode.storage.arrays import read_arrays
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS, Admission, Note
from icdcode.text.tokens import Tokeniser, Tokens
from icdcode.text.vocabulary import Vocabulary

T = TypeVar("T")
Text = str | Note | Admission | Mapping[str, str]

_BATCH_CHARACTERS = 7 * BATCH_TOKENS
_REMEMBERED_SPELLINGS = 300_000  # Then the memory of words starts again, so that it stays flat.
_THREADS = 3  # One batch is in Python while two are in TensorFlow.


class Coder:
    """Made by `icdcode.load`. Threads may share one."""

    _encoded: np.ndarray  # `Vocabulary.encode` of each word that the tokeniser has met.

    def __init__(self, run_dir: Path, run: RunInfo) -> None:
        self.run = run
        self.vocabulary = Vocabulary.from_arrays(read_arrays(run_dir / VOCABULARY, REMEDY))
        design = architecture(run.model)
        network = keras.saving.load_model(run_dir / MODEL, compile=False)
        self.scorer = Scorer(
            network, design, self.vocabulary.size, Reading.of(self.vocabulary.rule, run.settings)
        )
        words = tf.TensorSpec([None], tf.string)
        self._encode = tf.function(self.vocabulary.encode, autograph=False).get_concrete_function(
            words
        )
        self._lock = threading.Lock()
        self._forget_words()

    def predict(self, texts: Text | Iterable[Text], top_k: int = 10) -> list[Prediction]:
        """The `top_k` best codes of each text, and every assigned one in any case.

        A text is a string, whose id is its place from "0"; a dict with `text` and `id`; a `Note`;
        or an `Admission`. One with no words gets no codes.
        """
        items = [texts] if isinstance(texts, str | Note | Admission | Mapping) else texts
        return list(self.stream(map(_admission, enumerate(items)), top_k))

    def stream(self, admissions: Iterable[Admission], top_k: int = 10) -> Iterator[Prediction]:
        """`predict` in bounded memory, in input order."""
        for predictions in _each_batch(admissions, lambda batch: self._predict(batch, top_k)):
            yield from predictions

    def score(self, admissions: Iterable[Admission]) -> tuple[np.ndarray, sparse.csr_array]:
        """The probabilities of trained labels, and of untrained ones where they are not tiny."""
        batches = _each_batch(admissions, lambda b: self.scorer.probabilities(self._tokenise(b)[1]))
        return collect(batches, self.run.trained, len(self.run.labels))

    def stay(self, admission: Admission, top_k: int = 10) -> list[StayStep]:
        """The codes after each note, as `predict` would give them for the notes so far."""
        _characters(admission)
        notes = admission.notes
        if self.scorer.design.mergeable and notes:
            steps = self._running_codes(notes, top_k)
        else:
            so_far = (Admission(admission.id, notes[: i + 1]) for i in range(len(notes)))
            steps = [prediction["codes"] for prediction in self.stream(so_far, top_k)]
        return [
            {"id": admission.id, "after": note.id, "time": note.time, "codes": codes}
            for note, codes in zip(notes, steps, strict=True)
        ]

    def warm(self) -> None:
        """Traces and compiles ahead, so that the first requests are as quick as later ones."""
        self.scorer.tabulate()
        for words in range(1, BATCH_TOKENS * 5 // 4, 2000):
            self.predict("a " * words)

    def _predict(self, admissions: Sequence[Admission], top_k: int) -> list[Prediction]:
        notes = [note for admission in admissions for note in admission.notes]
        ranked, found, owner = self._rank(admissions, top_k, stay=False)
        codes = self._codes(ranked, slice(None), found, owner[found.note], notes)
        return [{"id": a.id, "codes": own} for a, own in zip(admissions, codes, strict=True)]

    def _running_codes(self, notes: Sequence[Note], top_k: int) -> list[list[Code]]:
        """Reads each note once, and merges what the labels have pooled."""
        ranked, found, _ = self._rank([Admission(n.id, (n,)) for n in notes], top_k, stay=True)
        return [
            self._codes(ranked, slice(i, i + 1), found, np.where(found.note <= i, 0, -1), notes)[0]
            for i in range(len(notes))
        ]

    def _rank(
        self, admissions: Sequence[Admission], top_k: int, stay: bool
    ) -> tuple[Ranked, spans.Found, np.ndarray]:
        """The best labels, their possible evidence, and each note's example."""
        if top_k < 0:
            raise InputError(f"top_k must be at least 0; received {top_k}.")
        tokens, inputs = self._tokenise(admissions)
        ranked = self.scorer.rank(inputs, self.run.threshold, top_k, stay)
        return ranked, spans.locate(ranked.candidates, ranked.positions, tokens), inputs[3]

    def _tokenise(self, admissions: Sequence[Admission]) -> tuple[Tokens, list[np.ndarray]]:
        """The tokens with their offsets, and as the scorer takes them."""
        texts = [note.text for admission in admissions for note in admission.notes]
        with self._lock:
            if len(self._tokeniser) > _REMEMBERED_SPELLINGS:
                self._forget_words()
            tokens = self._tokeniser.split(texts)
            if new := self._tokeniser.words[len(self._encoded) :]:
                self._encoded = np.concatenate([self._encoded, self._encode(tf.constant(new))])
            encoded = self._encoded.take(tokens.words, axis=0)
        owner = np.repeat(np.arange(len(admissions)), [len(a.notes) for a in admissions])
        numbers = (tokens.marks, tokens.lengths, owner, np.full(len(admissions), -1))
        return tokens, [encoded, *(part.astype(np.int32) for part in numbers)]

    def _forget_words(self) -> None:
        self._tokeniser = Tokeniser(self.vocabulary.rule)
        self._encoded = np.zeros((1, 4), np.int64)

    def _codes(
        self,
        ranked: Ranked,
        rows: slice,
        found: spans.Found,
        found_row: np.ndarray,
        notes: Sequence[Note],
    ) -> list[list[Code]]:
        """The codes of some of the ranked examples. `found_row` is -1 for evidence of none."""
        counts, stride = ranked.counts[rows], len(self.run.labels)
        listed = np.arange(ranked.labels.shape[1]) < counts[:, None]
        examples, labels = np.nonzero(listed)[0], ranked.labels[rows][listed]
        values = ranked.probabilities[rows][listed]
        assigned = values >= np.float32(self.run.threshold)
        limits = np.where(assigned, spans.MOST_SPANS, spans.MOST_SPANS_UNASSIGNED)
        key = _index_in(examples * stride + labels, found_row * stride + found.label)
        evidence = spans.best_spans(found, key, limits, notes)

        codes: list[list[Code]] = [[] for _ in counts]
        names, descriptions = self.run.labels, self.run.descriptions
        columns = (examples, labels, values.astype(np.float64).round(8), assigned)
        for example, label, value, is_assigned, own in zip(
            *(column.tolist() for column in columns), evidence, strict=True
        ):
            codes[example].append(
                {
                    "code": names[label].code,
                    "system": names[label].system,
                    "description": descriptions[label],
                    "probability": value,
                    "assigned": is_assigned,
                    "evidence": own,
                }
            )
        return codes


def _index_in(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value stands among distinct keys, or -1."""
    keys = np.append(keys, np.iinfo(np.int64).max)
    order = np.argsort(keys)
    index = order[np.searchsorted(keys[order], wanted)]
    return np.where(keys[index] == wanted, index, -1)


def _admission(numbered: tuple[int, Text]) -> Admission:
    place, item = numbered
    if isinstance(item, Admission):
        return item
    if isinstance(item, Mapping):
        item = Note(str(item.get("id", place)), item.get("text"))  # type: ignore[arg-type]
    note = item if isinstance(item, Note) else Note(str(place), item)
    if not isinstance(note.text, str):
        raise InputError(f"Text {place} must be a string; received {type(note.text).__name__}.")
    return Admission(note.id, (note,))


def _characters(admission: Admission) -> int:
    size = sum([len(note.text) for note in admission.notes])
    if size > MAX_CHARACTERS:
        raise InputError(
            f"Example {admission.id!r} has {size:,} characters, and the limit is "
            f"{MAX_CHARACTERS:,}. Split it."
        )
    return size + 200 * len(admission.notes)  # Each note is padded.


def _batches(admissions: Iterable[Admission]) -> Iterator[list[Admission]]:
    batch: list[Admission] = []
    total = 0
    for admission in admissions:
        size = _characters(admission)
        if batch and (total + size > _BATCH_CHARACTERS or len(batch) == BATCH_EXAMPLES):
            yield batch
            batch, total = [], 0
        batch.append(admission if admission.notes else Admission(admission.id, (Note("", ""),)))
        total += size
    if batch:
        yield batch


def _each_batch(
    admissions: Iterable[Admission], work: Callable[[list[Admission]], T]
) -> Iterator[T]:
    """Does the first batch here, which traces the model, and the rest a few at a time.

    Those in hand are together no longer than one example may be, which bounds the memory.
    """
    batches = _batches(admissions)
    if (first := next(batches, None)) is not None:
        yield work(first)
    with ThreadPoolExecutor(_THREADS) as pool:
        pending: deque[tuple[int, Future[T]]] = deque()
        for batch in batches:
            size = sum(map(_characters, batch))
            while pending and (
                len(pending) > 2 * _THREADS
                or size + sum(held for held, _ in pending) > MAX_CHARACTERS
            ):
                yield pending.popleft()[1].result()
            pending.append((size, pool.submit(work, batch)))
        for _, future in pending:
            yield future.result()
