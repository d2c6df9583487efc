"""Chooses the coded notes to score, so that no model is judged on notes that it learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.config.choice import ModelChoice
from icdcode.corpus.fingerprints import UNSEEN, Fingerprints
from icdcode.corpus.read import Corpus
from icdcode.corpus.record import SPLITS
from icdcode.corpus.selection import Selection, patient_groups, select, targets_of
from icdcode.corpus.source import Task
from icdcode.corpus.splits import DEV, TEST, TRAIN
from icdcode.inference.builtin import resolved
from icdcode.inference.run_folder import SCORES, RunInfo, read_run
from icdcode.metrics.scored import Scored
from icdcode.records.digest import corpus_digest
from icdcode.storage.errors import InputError

LEARNT = {TRAIN: "training examples", DEV: "validation examples"}
SAME_PATIENTS = "other examples of their patients"


class Run(NamedTuple):
    folder: Path
    info: RunInfo

    @classmethod
    def open(cls, folder: str | Path) -> "Run":
        return cls(Path(folder).expanduser(), read_run(folder))

    @classmethod
    def chosen(cls, use: ModelChoice) -> "Run":
        return cls.open(resolved(use).run_dir)

    @property
    def trained_labels(self) -> list[Label]:
        return self.info.labels[: self.info.trained]

    @property
    def closed(self) -> bool:
        """Whether a flag fixed its set of labels."""
        return any(self.info.task.get(flag) for flag in ("top", "min_count", "label_list"))


@dataclass(frozen=True)
class HeldOut:
    """The examples to score, and what a reader of their figures must be told."""

    corpus: Corpus
    split: str
    indices: list[int]  # Into the corpus. The rows of `targets` and `patients` follow them.
    labels: list[Label]  # The columns of `targets`.
    targets: sparse.csr_matrix
    patients: np.ndarray
    level: str
    facts: dict[str, object]  # For the JSON of figures; `headline.cautions` words them.


def held_out(corpus: Corpus, runs: Sequence[Run], level: str, split: str = "auto") -> HeldOut:
    """One split of the corpus, less what any of the runs learnt from.

    The splits are a run's own if this is its very corpus, and else those that the notes mark.
    """
    digest = corpus_digest(corpus) if runs else ""
    rebuilt = [_rebuilt(corpus, r) if r.info.corpus_digest == digest else None for r in runs]
    seen = [_seen(corpus, run, own) for run, own in zip(runs, rebuilt, strict=True)]
    learnt = np.full(len(corpus.examples), UNSEEN)
    for part in (DEV, TRAIN):
        for places in seen:
            learnt[places == part] = part

    labels, targets = targets_of(corpus.examples, level)
    patients = patient_groups(corpus.examples)
    own = next(filter(None, rebuilt), None)
    if own:
        marks, patients[own.examples] = _spread(corpus, own), own.patients
    else:
        marks = np.array([SPLITS.index(e.split) if e.split else UNSEEN for e in corpus.examples])
    if split == "auto":
        split = next((SPLITS[part] for part in (TEST, DEV) if part in marks), "all")
    if split == "all":
        wanted = (marks != UNSEEN) | (own is None)
    else:
        wanted = (learnt if (marks == UNSEEN).all() else marks) == SPLITS.index(split)
    if not wanted.any():
        raise InputError(
            f"{corpus.source.notes} has no {split} notes. Pass --split=all to score them all."
        )

    # Asking for a split by name is asking for the notes that served as that split.
    asked_for_all = split == "all" and own and len(runs) == 1
    barred = (
        [] if split == "train" or asked_for_all else [TRAIN] if split == "dev" else [TRAIN, DEV]
    )
    reasons = {LEARNT[part]: wanted & (learnt == part) for part in barred}
    reasons[SAME_PATIENTS] = wanted & _same_patients(corpus, np.isin(learnt, barred))
    rows = np.flatnonzero(wanted & ~np.any([*reasons.values()], axis=0))
    if not len(rows):
        raise InputError(
            f"A model learnt from all of these notes of {corpus.source.notes}, or from their "
            "patients, so figures would read high. Give other notes, or pass --split=train."
        )
    facts: dict[str, object] = {
        "synthetic": corpus.synthetic or any(run.info.synthetic for run in runs),
        "has_patients": corpus.has_patients or not (learnt != UNSEEN).any(),
        "includes_training_notes": TRAIN in learnt[rows],
        "includes_validation_notes": DEV in learnt[rows],
        "may_include_training_notes": any(places is None for places in seen),
        "left_out": {reason: int(some.sum()) for reason, some in reasons.items() if some.any()},
    }
    return HeldOut(
        corpus, split, rows.tolist(), labels, targets[rows], patients[rows], level, facts
    )


def _rebuilt(corpus: Corpus, run: Run) -> Selection | None:
    """The run's own split, or None if its settings do not give it, as for one fold of several."""
    task = replace(Task(**run.info.task), splits=tuple(run.info.task["splits"]))
    try:
        # The file of labels may have moved, and matters to the split only through --require_label.
        own = select(corpus, task if task.require_label else replace(task, label_list=""))
    except (InputError, FileNotFoundError):  # So may the lists of --splits.
        return None
    if not (run.folder / SCORES).exists():
        return own
    reported = own.targets[own.split == (TEST if TEST in own.split else DEV)]
    same = np.array_equal(reported.indptr, Scored.load(run.folder / SCORES).gold.indptr)
    return own if same else None


def _seen(corpus: Corpus, run: Run, own: Selection | None) -> np.ndarray | None:
    """The split in which the run had each example, or None if there is no telling."""
    if own:
        return _spread(corpus, own)
    if fingerprints := Fingerprints.load(run.folder):
        return fingerprints.recognise(corpus)
    return None if run.info.trained else np.full(len(corpus.examples), UNSEEN)


def _spread(corpus: Corpus, own: Selection) -> np.ndarray:
    """A selection's splits, over all of the corpus's examples."""
    split = np.full(len(corpus.examples), UNSEEN)
    split[own.examples] = own.split
    return split


def _same_patients(corpus: Corpus, marked: np.ndarray) -> np.ndarray:
    """The other examples of the marked ones' patients."""
    patients = {corpus.examples[index].patient for index in np.flatnonzero(marked)} - {None}
    return np.array([example.patient in patients for example in corpus.examples]) & ~marked
