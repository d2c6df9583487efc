"""Scores a saved model on coded notes, through the path that prediction takes."""

import logging
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from icdcode.api import load
from icdcode.codes.label import Label, category
from icdcode.config.choice import ModelChoice
from icdcode.corpus.read import Corpus, read_corpus
from icdcode.corpus.record import SPLITS
from icdcode.corpus.selection import patient_groups, select, targets_of
from icdcode.corpus.source import Source, Task
from icdcode.inference.run_folder import FORMAT_VERSION, SCORES, RunInfo, read_run
from icdcode.metrics.figures import measure
from icdcode.metrics.scored import Scored, gold_in_order
from icdcode.records.digest import corpus_digest
from icdcode.reports.evidence_figures import count_evidence, evidence_figures, gold_places
from icdcode.storage.errors import InputError

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

_log = logging.getLogger(__name__)


class _Examples(NamedTuple):
    """Parallel arrays over examples, and the labels that name the columns of `targets`."""

    numbers: np.ndarray  # Into the corpus.
    targets: sparse.csr_matrix
    patients: np.ndarray
    split: np.ndarray  # "train", "dev", "test" or "".
    labels: list[Label]

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero((self.split == split) | (split == "all"))

    def held_out(self) -> str:
        return next((split for split in ("test", "dev") if split in self.split), "all")


def evaluate_run(source: Source, use: ModelChoice, split: str = "auto") -> dict[str, Any]:
    """Figures in the shape of `metrics.json`, under the name of the split that was scored.

    On the notes that the run was trained from, its own split is rebuilt.
    """
    run = read_run(use.run_dir)
    corpus = read_corpus(source, labelled=True, systems=run.systems)
    for reason, count in corpus.left_out.items():
        _log.info("Left out: %s %s.", f"{count:,}", reason)
    familiar = corpus_digest(corpus) == run.corpus_digest
    rebuilt = _as_trained(corpus, run, Path(use.run_dir).expanduser()) if familiar else None
    examples = rebuilt or _as_marked(corpus, run.level)
    split = examples.held_out() if split == "auto" else split
    rows = examples.rows(split)
    if not len(rows):
        raise InputError(
            f"{source.notes} has no {split} notes. Pass --split=all to score them all."
        )
    if set(examples.labels).isdisjoint(run.labels):
        raise InputError(
            f"The model knows none of the codes in {source.notes}. Check --run_dir, --kinds and "
            "--code_system."
        )

    coder = load(use.run_dir, use.threshold, use.target_precision)
    indices = examples.numbers[rows].tolist()
    gold = gold_in_order(examples.targets[rows], examples.labels, run.labels)
    scored = Scored(*coder.score(map(corpus.admission, indices)), gold, examples.patients[rows])
    figures = measure(scored, coder.run.threshold)
    if any(corpus.examples[index].evidence for index in indices):
        trained, everything = _evidence(coder, corpus, indices)
        figures |= trained
        figures["all_codes"] |= everything
    return {
        "format_version": FORMAT_VERSION,
        "model": run.model,
        "synthetic": corpus.synthetic or run.synthetic,
        "has_patients": corpus.has_patients or not familiar,
        "includes_training_notes": familiar and (not rebuilt or split in ("train", "all")),
        "threshold": coder.run.threshold,
        "split": split,
        split: figures,
    }


def _as_trained(corpus: Corpus, run: RunInfo, run_dir: Path) -> _Examples | None:
    """The run's own split, or None if its settings do not give it, as for one fold of several."""
    task = replace(Task(**run.task), splits=tuple(run.task["splits"]))
    # The file of labels may have moved, and matters to the split only through --require_label.
    chosen = select(corpus, task if task.require_label else replace(task, label_list=""))
    split = np.array(SPLITS)[chosen.split]
    examples = _Examples(chosen.examples, chosen.targets, chosen.patients, split, chosen.labels)
    if not (run_dir / SCORES).exists():
        return examples
    reported = examples.targets[examples.rows(examples.held_out())]
    same = np.array_equal(reported.indptr, Scored.load(run_dir / SCORES).gold.indptr)
    return examples if same else None


def _as_marked(corpus: Corpus, level: str) -> _Examples:
    labels, targets = targets_of(corpus.examples, level)
    split = np.array([example.split or "" for example in corpus.examples])
    return _Examples(np.arange(len(split)), targets, patient_groups(corpus.examples), split, labels)


def _evidence(coder: "Coder", corpus: Corpus, indices: list[int]) -> list[dict[str, float]]:
    """Evidence figures over the trained labels, then over all; unmarked examples are left out."""
    run = coder.run
    trained = set(run.labels[: run.trained])
    at_level = category if run.level == "category" else lambda label: label
    indices = [i for i in indices if corpus.examples[i].evidence or not corpus.examples[i].labels]
    totals: list[Counter[str]] = [Counter(), Counter()]
    predictions = coder.stream(map(corpus.admission, indices), top_k=0)
    for index, prediction in zip(indices, predictions, strict=True):
        example, codes = corpus.examples[index], prediction["codes"]
        gold = set(map(at_level, example.labels or ()))
        parts = (part._replace(label=at_level(part.label)) for part in example.evidence)
        places = gold_places(parts, [note.id for note in corpus.admission(index).notes])
        totals[1] += count_evidence(codes, places, gold)
        codes = [code for code in codes if Label(code["system"], code["code"]) in trained]
        totals[0] += count_evidence(codes, {x: places[x] for x in places.keys() & trained}, gold)
    return [evidence_figures(counts) for counts in totals]
