"""A loaded model: the one path from text to codes, for every interface."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.codes.release import load_code_set
from icdcode.codes.tabular import using
from icdcode.inference.cases import read_cases, read_stay, with_context
from icdcode.inference.listing import Quoter, list_codes
from icdcode.inference.model_files import load_network, load_vocabulary
from icdcode.inference.results import Prediction, Span, StayStep
from icdcode.inference.run_folder import RunInfo
from icdcode.inference.scorer import BATCH_EXAMPLES, BATCH_TOKENS, Ranked, Scorer, Wanted, collect
from icdcode.layers.stream import Reading
from icdcode.models.contract import architecture
from icdcode.rules.case import MOST_IN_RESERVE, Case, Outcome
from icdcode.rules.checks import Rules
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS, Admission, Note
from icdcode.text.tokens import Tokeniser, Tokens

T = TypeVar("T")
Text = str | Note | Admission | Mapping[str, str]

_BATCH_CHARACTERS = 7 * BATCH_TOKENS
_REMEMBERED_SPELLINGS = 300_000  # Then the memory of words starts again, so that it stays flat.
_THREADS = 3  # One batch is in Python while two are in TensorFlow.


class Coder:
    """Made by `icdcode.load`. Threads may share one."""

    _encoded: np.ndarray  # `Vocabulary.encode` of each word that the tokeniser has met.

    def __init__(self, run_dir: Path, run: RunInfo, rules: Rules | None = None) -> None:
        self.run, self.rules = run, rules or Rules(tuple(run.checks), "auto", run.first_listed)
        self.code_set = load_code_set(run_dir)
        self.vocabulary = load_vocabulary(run_dir)
        self._numbers = {label: number for number, label in enumerate(run.labels)}
        self._descriptions = dict(zip(run.labels, run.descriptions, strict=True))
        network, reading = (
            load_network(run_dir, run),
            Reading.of(self.vocabulary.rule, run.settings),
        )
        self.scorer = Scorer(network, architecture(run.model), self.vocabulary.size, reading)
        words = tf.TensorSpec([None], tf.string)
        self._encode = tf.function(self.vocabulary.encode, autograph=False).get_concrete_function(
            words
        )
        self._lock = threading.Lock()
        self._forget_words()

    def predict(self, texts: Text | Iterable[Text], top_k: int = 10) -> list[Prediction]:
        """The `top_k` best codes of each text, and every assigned or withheld one in any case.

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

    def score_and_check(
        self, admissions: Iterable[Admission]
    ) -> tuple[np.ndarray, sparse.csr_array, list[Outcome]]:
        """`score`, and from the same pass what the checks make of each admission."""
        run = self.run
        outcomes: list[Outcome] = []

        def work(batch: list[Admission]) -> tuple[np.ndarray, list[Outcome]]:
            _, ranked, cases = self._read(batch, top_k=0, stay=False)
            with using(self.code_set):
                return ranked.every, [self.rules.apply(case, run.threshold) for case in cases]

        def probabilities() -> Iterator[np.ndarray]:
            for every, own in _each_batch(admissions, work):
                outcomes.extend(own)
                yield every

        return *collect(probabilities(), run.trained, len(run.labels)), outcomes

    def stay(self, admission: Admission, top_k: int = 10) -> list[StayStep]:
        """The codes after each note, as `predict` would give them for the notes so far."""
        _characters(admission)
        notes = admission.notes
        if self.scorer.architecture.mergeable and notes:
            # Each note is read once, and what the labels have pooled is merged.
            apart = [Admission(admission.id, (note,)) for note in notes]
            steps: Iterable[Prediction] = self._predict(apart, top_k, stay=True)
        else:
            so_far = (Admission(admission.id, notes[: i + 1]) for i in range(len(notes)))
            steps = self.stream(so_far, top_k)
        return [
            {**step, "after": note.id, "time": note.time}
            for note, step in zip(notes, steps, strict=True)
        ]

    def look_for(
        self, asked: Sequence[tuple[Admission, Sequence[Label]]]
    ) -> Iterator[list[tuple[float, list[Span]]]]:
        """The probability and evidence of some distinct labels of the model for each admission."""
        wanted = (labels for _, labels in asked)
        for batch in _batches(admission for admission, _ in asked):
            rows = [[self._numbers[label] for label in next(wanted)] for _ in batch]
            padded = np.array([np.resize(row, max(map(len, rows))) for row in rows])
            tokens, inputs = self._tokenise(batch)
            ranked = self._in_context(self.scorer.look_up(inputs, padded), tokens, batch)
            ranked = ranked._replace(counts=np.array([len(row) for row in rows]))
            quoter = Quoter(tokens, _notes(batch))
            for case in read_cases(ranked, inputs, self.run.labels, floor=0):
                yield [(c.probability, quoter.spans(c.mentions)) for c in case.candidates.values()]

    def warm(self) -> None:
        """Traces and compiles ahead, so that the first requests are as quick as later ones."""
        self.scorer.tabulate()
        for words in range(1, BATCH_TOKENS * 5 // 4, 2000):
            self.predict("a " * words)

    def _predict(
        self, admissions: Sequence[Admission], top_k: int, stay: bool = False
    ) -> list[Prediction]:
        if top_k < 0:
            raise InputError(f"top_k must be at least 0; received {top_k}.")
        run = self.run
        tokens, ranked, cases = self._read(admissions, top_k, stay)
        quoter = Quoter(tokens, _notes(admissions))
        predictions: list[Prediction] = []
        with using(self.code_set):
            for admission, case, every in zip(admissions, cases, ranked.every, strict=True):
                outcome = self.rules.apply(case, run.threshold)
                of_added = {
                    label: every.item(self._numbers[label]) if label in self._numbers else 0.0
                    for label in outcome.added
                }
                codes = list_codes(case, outcome, of_added, self._descriptions, quoter, top_k)
                principal = outcome.principal.code if outcome.principal else None
                predictions.append(
                    Prediction(
                        id=admission.id, codes=codes, principal=principal, code_set=run.code_set
                    )
                )
        return predictions

    def _read(
        self, admissions: Sequence[Admission], top_k: int, stay: bool
    ) -> tuple[Tokens, Ranked, list[Case]]:
        threshold = self.run.threshold
        wanted = Wanted(threshold, self.rules.floor(threshold), MOST_IN_RESERVE, top_k)
        tokens, inputs = self._tokenise(admissions)
        ranked = self._in_context(self.scorer.rank(inputs, wanted, stay), tokens, admissions)
        read = read_stay if stay else read_cases
        return tokens, ranked, read(ranked, inputs, self.run.labels, wanted.floor)

    def _in_context(
        self, ranked: Ranked, tokens: Tokens, admissions: Sequence[Admission]
    ) -> Ranked:
        if self.vocabulary.rule.cues:
            return ranked
        return with_context(ranked, tokens, [note.text for note in _notes(admissions)])

    def _tokenise(self, admissions: Sequence[Admission]) -> tuple[Tokens, list[np.ndarray]]:
        """The tokens with their offsets, and as the scorer takes them."""
        texts = [note.text for note in _notes(admissions)]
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


def _notes(admissions: Iterable[Admission]) -> list[Note]:
    return [note for admission in admissions for note in admission.notes]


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
