"""Chooses the labels to learn, and puts each example in a split."""

import hashlib
import logging
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from icdcode.codes.label import Label, category
from icdcode.corpus.label_table import read_label_table
from icdcode.corpus.read import Corpus, Example
from icdcode.corpus.record import SPLITS
from icdcode.corpus.source import Task
from icdcode.corpus.split_lists import read_split_lists
from icdcode.corpus.splits import DEV, TEST, TRAIN, stable_split, stratified_share
from icdcode.storage.errors import InputError

_UNMARKED, _OUT, _REPEAT = -1, -2, -3

UNLISTED = "examples in no list of --splits"
COPIES = "examples whose text is also in a held-out split"
REPEATS = "held-out examples whose text is also in an earlier split"
NO_CHOSEN_LABEL = "examples with none of the chosen labels"


@dataclass(frozen=True)
class Selection:
    examples: np.ndarray  # Indices into `corpus.examples`; the arrays below follow them.
    labels: list[Label]  # Every label: the chosen first, and the most frequent first.
    chosen: int
    closed: bool  # Whether a flag fixed the set of labels.
    targets: sparse.csr_matrix  # bool, (examples, labels)
    patients: np.ndarray  # Group numbers. Patients who share a text share a number.
    split: np.ndarray  # int8: TRAIN, DEV or TEST.
    left_out: dict[str, int]  # The corpus's own counts too.


def select(corpus: Corpus, task: Task) -> Selection:
    examples, left_out = corpus.examples, Counter(corpus.left_out)
    # The split goes by codes at either level, so that both share their training notes.
    labels, targets = targets_of(examples, "code")
    split = _marked(corpus, task)
    left_out[UNLISTED] = int((split == _OUT).sum())
    _follow_patients(examples, split)
    kept = np.flatnonzero(split != _OUT)
    patients = patient_groups([examples[i] for i in kept])
    split[kept] = _complete(corpus, kept, split[kept], targets[kept], patients, task)
    repeats, copies = split == _REPEAT, _copies(examples, split)
    left_out.update({COPIES: int(copies.sum()), REPEATS: int(repeats.sum())})
    copies |= repeats
    kept, patients = kept[~copies[kept]], patients[~copies[kept]]

    if task.level != "code":
        labels, targets = targets_of(examples, task.level)
    listed = _listed(corpus, task)
    labels += sorted(listed - set(labels))
    targets.resize(len(examples), len(labels))
    counts = targets[(split != TEST) & ~copies].getnnz(axis=0)
    if listed:
        wanted = np.array([label in listed for label in labels])
    elif task.min_count:  # Counted over every split, as the published benchmarks do.
        wanted = targets.getnnz(axis=0) >= task.min_count
    else:
        wanted = counts > 0
    order = np.lexsort((-counts, ~wanted))
    chosen = min(int(wanted.sum()), task.top or len(labels))
    if not chosen:
        remedy = "Lower --min_count." if task.min_count else "Check the codes and --kinds."
        raise InputError(f"No label is left to learn from the training notes. {remedy}")
    targets = targets[kept][:, order]
    targets.sort_indices()

    stay = np.ones(len(kept), bool)
    if task.require_label:
        stay = targets[:, :chosen].getnnz(axis=1) > 0
        left_out[NO_CHOSEN_LABEL] = int((~stay).sum())
    kept = kept[stay]
    for part in (TRAIN, DEV):
        if part not in split[kept]:
            raise InputError(
                f"No {SPLITS[part]} example is left: each repeats a held-out text or, under "
                "--require_label, has no chosen label. Add notes, or choose more labels."
            )
    return Selection(
        examples=kept,
        labels=[labels[i] for i in order],
        chosen=chosen,
        closed=bool(listed or task.top or task.min_count),
        targets=targets[stay],
        patients=patients[stay],
        split=split[kept],
        left_out=dict(+left_out),
    )


def targets_of(examples: Sequence[Example], level: str) -> tuple[list[Label], sparse.csr_matrix]:
    """The examples' labels at this level, sorted, and which examples have each."""
    codes = {label for example in examples for label in example.labels or ()}
    at_level = {label: category(label) if level == "category" else label for label in codes}
    labels = sorted(set(at_level.values()))
    column = {label: index for index, label in enumerate(labels)}
    columns = np.fromiter((column[at_level[c]] for e in examples for c in e.labels or ()), np.int32)
    starts = np.cumsum([0, *(len(example.labels or ()) for example in examples)])
    shape = (len(examples), len(labels))
    targets = sparse.csr_matrix((np.ones(len(columns), bool), columns, starts), shape=shape)
    targets.sum_duplicates()
    return labels, targets


def _listed(corpus: Corpus, task: Task) -> set[Label]:
    if not task.label_list or not corpus.systems:
        return set()
    table = read_label_table(
        Path(task.label_list).expanduser(), corpus.systems, source=corpus.source
    )
    return {category(label) if task.level == "category" else label for label in table}


def _marked(corpus: Corpus, task: Task) -> np.ndarray:
    """The split that the user gave each example."""
    number: dict[str | None, int] = {name: index for index, name in enumerate(SPLITS)}
    if not task.splits:
        return np.array([number.get(e.split, _UNMARKED) for e in corpus.examples], np.int8)
    lists = read_split_lists(task.split_files(), corpus.source.codec)
    # A row's number stands for its id only where no note has an id that it could be taken for.
    numbered = all(example.made_up_id for example in corpus.examples)
    listed = (lists.get(e.id) if numbered or not e.made_up_id else None for e in corpus.examples)
    split = np.array([number.get(name, _OUT) for name in listed], np.int8)
    if (split == _OUT).all():
        raise InputError(
            f"No admission in {', '.join(task.splits)} is in the corpus. Check that --splits "
            "belongs to these notes and to this --code_system."
        )
    if missing := len(lists.keys() - corpus.uncoded) - int((split != _OUT).sum()):
        logging.getLogger(__name__).warning(
            f"{missing:,} admissions of --splits are not among the coded notes, so figures will "
            "not be comparable with others on these splits."
        )
    return split


def _follow_patients(examples: Sequence[Example], split: np.ndarray) -> None:
    """Refuses a patient in two splits, and puts unmarked examples in their patient's."""
    first: dict[str, int] = {}
    for index in np.flatnonzero(split >= 0).tolist():
        if patient := examples[index].patient:
            other = first.setdefault(patient, index)
            if split[other] != split[index]:
                raise InputError(
                    f"{examples[other].place} is in {SPLITS[split[other]]} and "
                    f"{examples[index].place} in {SPLITS[split[index]]}, but they are about the "
                    "same patient. Put each patient in one split, or give no splits."
                )
    for index in np.flatnonzero(split == _UNMARKED).tolist():
        split[index] = split[first.get(examples[index].patient or "", index)]


def _copies(examples: Sequence[Example], split: np.ndarray) -> np.ndarray:
    """Marks examples whose text the user also put in a later split, which keeps it."""
    return np.asarray((split >= 0) & (split < _highest(split, [e.text_key for e in examples])))


def _highest(values: np.ndarray, keys: Sequence[int] | np.ndarray) -> np.ndarray:
    """For each item, the highest value among the items with its key."""
    group = np.unique(keys, return_inverse=True)[1]
    highest = np.full(len(values), values.min())
    np.maximum.at(highest, group, values)
    return highest[group]


def patient_groups(examples: Sequence[Example]) -> np.ndarray:
    """Numbers the sets of examples that a patient or an identical text ties together."""
    first: dict[Hashable, int] = {}
    ties = [
        (first.setdefault(e.text_key, i), first.setdefault(e.patient, i) if e.patient else i)
        for i, e in enumerate(examples)
    ]
    rows = np.arange(len(examples)).repeat(2)
    graph = sparse.csr_matrix((np.ones(len(rows)), (rows, np.ravel(ties))), (len(examples),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def _complete(
    corpus: Corpus,
    examples: np.ndarray,
    split: np.ndarray,
    targets: sparse.csr_matrix,
    patients: np.ndarray,
    task: Task,
) -> np.ndarray:
    """Places unmarked examples with their group or in train, then takes missing splits from it."""
    test_share = task.test_share if (split == _UNMARKED).all() else 0
    split = np.where(split == _UNMARKED, _highest(split, patients).clip(TRAIN), split)
    if TRAIN not in split:
        raise InputError("No coded note is in the train split. Mark some, or give no splits.")
    if DEV in split:
        return split
    if task.split_method == "stable":
        pool = np.flatnonzero(split == TRAIN)
        split[pool] = _stable(corpus, examples[pool], patients[pool], test_share, task)
        return split
    for part, share in ((TEST, test_share), (DEV, task.dev_share / (1 - test_share))):
        if share:
            pool = np.flatnonzero(split == TRAIN)
            split[pool[stratified_share(targets[pool], patients[pool], share, task.split_seed)]] = (
                part
            )
    return split


def _stable(
    corpus: Corpus, examples: np.ndarray, groups: np.ndarray, test_share: float, task: Task
) -> np.ndarray:
    """The stable split, with `_REPEAT` for a held-out example whose text an earlier split has.

    Leaving such an example out lets both patients keep their places. Where that would cost a split
    most of its examples, as in a corpus of stock phrases, patients who share a text go together.
    """
    shares = (task.dev_share, test_share, task.split_seed)
    names = [corpus.examples[i].patient or _text_digest(corpus, i) for i in examples.tolist()]
    split = stable_split(names, *shares)
    repeats = split > -_highest(-split, [corpus.examples[i].text_key for i in examples])
    if all(repeats[split == part].mean() <= 0.5 for part in np.unique(split)):
        return np.where(repeats, _REPEAT, split)
    lowest = dict(sorted(zip(groups.tolist(), names, strict=True), reverse=True))
    return stable_split([lowest[group] for group in groups.tolist()], *shares)


def _text_digest(corpus: Corpus, index: int) -> str:
    """Stands for the patient of an example that names none. Its id may be only a row number."""
    words = (" ".join(note.text.split()) for note in corpus.admission(index).notes)
    return hashlib.sha256(" ".join(words).encode("utf-8", "surrogatepass")).hexdigest()
