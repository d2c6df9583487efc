"""The labelled notes that a lexicon is counted on, in folds.

Everything that is learnt from labels comes in several views. View 0 has learnt from all the
notes, and is the one that is saved. View f has learnt from all but fold f, and is the one that the
notes of fold f are read with: so the network is trained on what a new note would give it.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icdcode.models.contract import TrainingData
from icdcode.models.evidence.lexicon.concepts import FUNCTION_WORD, concepts_of
from icdcode.models.evidence.lexicon.matching import Tables

MAX_TOKENS = 8_000_000
_FOLDS, _FOLDS_OF_MANY, _MANY_TOKENS = 10, 4, 2_000_000


@dataclass(frozen=True)
class Phrases:
    """Content words end to end, each with the number of the phrase or example that it is in."""

    group: np.ndarray
    stems: np.ndarray
    concepts: np.ndarray  # Hashes, (words, 2).

    def take(self, words: np.ndarray, group: np.ndarray) -> "Phrases":
        return Phrases(group, self.stems[words], self.concepts[words])


def phrases(
    glossary: Tables, group: np.ndarray, stems: np.ndarray, roots: np.ndarray
) -> tuple[Phrases, np.ndarray]:
    """Leaves out padding and function words, and says which words remain."""
    concepts = concepts_of(glossary, stems, roots).numpy()
    kept = np.flatnonzero((stems != 0) & (concepts[:, 0] != FUNCTION_WORD))
    return Phrases(group[kept], stems[kept], concepts[kept]), kept


@dataclass(frozen=True)
class Sample:
    examples: np.ndarray  # Rising numbers in the dataset.
    folds: np.ndarray  # Of each, from 1. Validation notes have one of their own.
    targets: sparse.csr_array
    words: Phrases  # Grouped by place in `examples`.
    clause: np.ndarray  # Of each word.
    mentions: Phrases  # Gold evidence.
    mention_labels: np.ndarray
    mention_examples: np.ndarray

    @property
    def views(self) -> np.ndarray:
        """Whether each view learns from each example, (views, examples)."""
        return (np.arange(self.folds.max() + 1)[:, None] != self.folds).astype(np.float32)


def read_sample(data: TrainingData, glossary: Tables) -> Sample:
    examples, folds = _choose(data)
    notes, clauses, mentions, owners = [], [], [], []
    done = mentioned = clause = 0
    for batch in data.batches(examples):
        stems, roots, breaks = (batch[name].ravel() for name in ("stems", "roots", "breaks"))
        owner = np.repeat(batch["owner"], batch["stems"].shape[1])
        words, kept = phrases(glossary, done + owner, stems, roots)
        notes.append(words)
        clauses.append(clause + (np.cumsum(breaks > 0) - (breaks > 0))[kept])

        evidence = batch["evidence"]
        distinct, mention = np.unique(evidence[:, [0, 1, 4]], axis=0, return_inverse=True)
        start, stop = np.searchsorted(kept, [evidence[:, 2], evidence[:, 3] + 1])
        part = np.repeat(np.arange(len(evidence)), stop - start)
        inside = start[part] + np.arange(len(part)) - np.searchsorted(part, part)
        mentions.append(words.take(inside, mentioned + mention[part]))
        owners.append(distinct[:, :2] + [done, 0])
        done, mentioned = done + len(batch["examples"]), mentioned + len(distinct)
        clause += len(breaks)
    example, label = np.concatenate(owners).T
    targets = data.targets[examples].astype(np.float32)
    return Sample(
        examples, folds, targets, _join(notes), np.concatenate(clauses), _join(mentions), label,
        example,
    )  # fmt: skip


def _choose(data: TrainingData) -> tuple[np.ndarray, np.ndarray]:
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
    examples = np.sort(examples[before < MAX_TOKENS])

    count = _FOLDS if before[-1] < _MANY_TOKENS else _FOLDS_OF_MANY
    patients, patient = np.unique(dataset.patients[examples], return_inverse=True)
    folds = 1 + random.permutation(len(patients))[patient] % count
    return examples, np.where(np.isin(examples, partition.dev), count + 1, folds)


def _join(parts: list[Phrases]) -> Phrases:
    return Phrases(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


def incidence(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """Ones where a row and a column meet, however often they do."""
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape=shape)
    matrix.data[:] = 1
    return matrix
