"""The labelled notes that a lexicon is counted on, in folds.

Everything that is learnt from labels comes in several views. View 0 has learnt from all the
notes, and is the one that is saved. View f has learnt from all but fold f, and is the one that the
notes of fold f are read with: so the network is trained on what a new note would give it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from icdcode.layers.stream import CHUNK
from icdcode.models.contract import TrainingData
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon.graphs import as_arrays, traced
from icdcode.models.evidence.lexicon.ops import Tables
from icdcode.models.evidence.lexicon.phrases import NO_PHRASES, Phrases, join
from icdcode.models.evidence.lexicon.words import COLUMNS, read_words

Batch = dict[str, np.ndarray]


def _none() -> np.ndarray:
    return np.zeros(0, int)


@dataclass(frozen=True)
class Sample:
    """With no arguments it holds no notes, as for the built-in model."""

    examples: np.ndarray = field(default_factory=_none)  # Rising numbers in the dataset.
    folds: np.ndarray = field(default_factory=_none)  # From 1. Validation notes have their own.
    patients: np.ndarray = field(default_factory=_none)
    targets: sparse.csr_array = field(default_factory=lambda: sparse.csr_array((0, 0)))
    words: Phrases = NO_PHRASES  # Grouped by place in `examples`.
    clause: np.ndarray = field(default_factory=_none)  # Of each word.
    public: np.ndarray = field(default_factory=_none)  # Whether each word is in a public list.
    mentions: Phrases = NO_PHRASES  # Gold evidence.
    mention_labels: np.ndarray = field(default_factory=_none)
    mention_examples: np.ndarray = field(default_factory=_none)
    batches: Callable[[], Iterator[Batch]] = lambda: iter(())

    @property
    def views(self) -> np.ndarray:
        """Whether each view learns from each example, (views, examples)."""
        return (np.arange(self.folds.max(initial=0) + 1)[:, None] != self.folds).astype(np.float32)


_read_words = traced(read_words)


def read_sample(data: TrainingData, tables: Tables, constants: Constants) -> Sample:
    examples, folds = _choose(data, constants)
    notes, clauses, public, mentions, owners = [], [], [], [], []
    done = mentioned = clause = 0
    for batch in data.batches(examples):
        words = as_arrays(_read_words(tables, {name: batch[name] for name in COLUMNS}))
        notes.append(Phrases.of(words, done + batch["owner"][words.place // CHUNK]))
        clauses.append(clause + words.clause.astype(np.int64))
        stems, roots = (batch[name].ravel()[words.place] for name in ("stems", "roots"))
        public.append(np.isin(stems, data.public_stems) | np.isin(roots, data.public_roots))

        evidence = batch["evidence"]
        distinct, mention = np.unique(evidence[:, [0, 1, 4]], axis=0, return_inverse=True)
        start, stop = np.searchsorted(words.place, [evidence[:, 2], evidence[:, 3] + 1])
        part = np.repeat(np.arange(len(evidence)), stop - start)
        inside = start[part] + np.arange(len(part)) - np.searchsorted(part, part)
        mentions.append(notes[-1].take(inside, mentioned + mention[part]))
        owners.append(distinct[:, :2] + [done, 0])
        done, mentioned = done + len(batch["examples"]), mentioned + len(distinct)
        clause += batch["breaks"].size
    mention_examples, mention_labels = np.concatenate(owners).T
    return Sample(
        examples=examples,
        folds=folds,
        patients=np.unique(data.dataset.patients[examples], return_inverse=True)[1],
        targets=data.targets[examples].astype(np.float32),
        words=join(notes),
        clause=np.concatenate(clauses),
        public=np.concatenate(public),
        mentions=join(mentions),
        mention_labels=mention_labels,
        mention_examples=mention_examples,
        batches=lambda: data.batches(examples),
    )


def _choose(data: TrainingData, constants: Constants) -> tuple[np.ndarray, np.ndarray]:
    """Examples within the budget, such that rare labels keep theirs, and folds by patient."""
    dataset, partition = data.dataset, data.partition
    random = np.random.default_rng(data.settings["seed"])
    examples = random.permutation(np.concatenate([partition.train, partition.dev]))
    by_label = data.targets[examples].tocsc()
    by_label.sort_indices()
    turn = np.arange(by_label.nnz) - np.repeat(by_label.indptr[:-1], np.diff(by_label.indptr))
    soonest = np.full(len(examples), len(examples))
    np.minimum.at(soonest, by_label.indices, turn)
    # Half of the places go by lot, so that notes with common labels, or none, are seen too.
    rank = np.minimum(np.argsort(np.argsort(soonest, kind="stable")), np.arange(len(examples)))
    examples = examples[np.argsort(rank, kind="stable")]
    before = np.cumsum(dataset.lengths[examples]) - dataset.lengths[examples]
    examples = np.sort(examples[before < constants.counted_tokens])

    count = constants.folds if before[-1] < constants.large_from_tokens else constants.large_folds
    patients, patient = np.unique(dataset.patients[examples], return_inverse=True)
    folds = 1 + random.permutation(len(patients))[patient] % count
    return examples, np.where(np.isin(examples, partition.dev), count + 1, folds)
