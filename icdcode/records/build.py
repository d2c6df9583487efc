"""Prepares a corpus as records in a data folder, or finds it already there.

Each choice of settings has its own subfolder, which appears only when it is whole and is replaced
when the files change.
"""

import dataclasses
import itertools
import logging
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from icdcode.codes.label import Label, category
from icdcode.codes.release import read_code_set
from icdcode.codes.tabular import using
from icdcode.config.quiet import import_tensorflow
from icdcode.corpus.fingerprints import Fingerprints
from icdcode.corpus.grouping import text_key
from icdcode.corpus.read import Corpus, read_corpus, unlabelled_notes
from icdcode.corpus.selection import TEST, TRAIN, Selection, select
from icdcode.corpus.source import Source, Task
from icdcode.records.dataset import INDEX, MANIFEST, SUMMARY, VECTORS, Dataset, open_dataset
from icdcode.records.digest import (
    corpus_digest,
    digest_of,
    flags_without_paths,
    inputs_digest,
    reader_digest,
)
from icdcode.records.summary import summarise
from icdcode.storage import private
from icdcode.storage.arrays import write_arrays
from icdcode.storage.errors import InputError
from icdcode.storage.formats import write_stored
from icdcode.storage.scratch import scratch_folder
from icdcode.text.rules import TokenRule, token_rule

if TYPE_CHECKING:
    from icdcode.records.writing import Coded, Writer

_KNOWN_FROM = 5  # The summary counts a word as unknown by the thesis's rule.

_log = logging.getLogger(__name__)


def prepare(
    source: Source,
    task: Task,
    rule: str,
    data_dir: Path,
    writer: "Writer | None" = None,
    code_set: str | None = None,
) -> Dataset:
    """Waits while another process prepares in the same folder. `writer` is for other engines."""
    private.check_folder(data_dir, "--data_dir")
    inputs, reader = inputs_digest(source, task), reader_digest(token_rule(rule), code_set)
    # One corpus has one subfolder, however its path is typed.
    folder = data_dir / f"{rule}-{digest_of(*flags_without_paths(source, task))[:12]}"
    with private.claim_folder(data_dir, "--data_dir", wait=True), using(read_code_set(code_set)):
        dataset = _reusable(folder, inputs, reader) if inputs else None
        if dataset is None:
            _log.info("Reading the notes")
            corpus = read_corpus(source, labelled=True)
            selection = select(corpus, task)
            with scratch_folder(data_dir) as partial:
                scratch = private.make_folder(partial / "new")
                _write(
                    scratch,
                    source,
                    task,
                    token_rule(rule),
                    corpus,
                    selection,
                    inputs,
                    reader,
                    writer,
                )
                (data_dir / SUMMARY).unlink(missing_ok=True)
                if folder.exists():
                    folder.rename(partial / "old")
                    shutil.rmtree(data_dir / VECTORS, ignore_errors=True)
                scratch.rename(folder)
            dataset = open_dataset(folder)
        write_stored(data_dir / SUMMARY, dataset.summary | {"records": folder.name})
        return dataset


def _reusable(folder: Path, inputs: str, reader: str) -> Dataset | None:
    try:
        dataset = open_dataset(folder)
    except (InputError, FileNotFoundError):
        return None
    return dataset if (dataset.inputs_digest, dataset.reader_digest) == (inputs, reader) else None


def _write(
    folder: Path,
    source: Source,
    task: Task,
    rule: TokenRule,
    corpus: Corpus,
    selection: Selection,
    inputs: str,
    reader: str,
    writer: "Writer | None",
) -> None:
    import_tensorflow()
    from icdcode.records.writing import Tally, write_records

    _log.info("Writing %s examples as records", f"{len(selection.examples):,}")
    unlabelled = _unlabelled(source, task, corpus, selection)
    tally = Tally(selection.split == TRAIN)
    # The names differ with the input, so a run never reads records that replaced its own.
    notes = corpus_digest(corpus)
    name = f"notes-{digest_of(inputs, notes, reader)[:8]}"
    parts = {name: _coded(corpus, selection, task), "unlabelled": unlabelled}
    words, (shards, unlabelled_shards) = (writer or write_records)(folder, rule, parts, tally)

    targets = selection.targets
    index = {"indices": targets.indices, "indptr": targets.indptr, "lengths": tally.lengths}
    index |= {"patients": selection.patients, "split": selection.split}
    index["first_labels"] = _first_labels(corpus, selection, task)
    spelt = np.frombuffer(" ".join(words).encode(), np.uint8)
    write_arrays(folder / INDEX, index | rule.to_arrays() | {"words": spelt}, compress=True)
    Fingerprints.of(corpus, selection.examples, selection.patients).save(folder)
    text_digest = digest_of(tally.text.hexdigest(), rule.digest, spelt.tobytes())
    labelling = (selection.labels, selection.chosen, selection.closed, tally.labelling.hexdigest())
    manifest = {
        "shards": {path.name: path.stat().st_size for path in shards},
        "unlabelled_shards": {path.name: path.stat().st_size for path in unlabelled_shards},
        "unlabelled_tokens": tally.unlabelled_tokens,
        "labels": selection.labels,
        "descriptions": [[*label, text] for label, text in corpus.descriptions.items()],
        "chosen": selection.chosen,
        "closed": selection.closed,
        "task": dataclasses.asdict(task),
        "summary": summarise(corpus, selection, task, tally.lengths, tally.unknown(_KNOWN_FROM)),
        "synthetic": corpus.synthetic,
        "has_patients": corpus.has_patients,
        "format": corpus.format,
        "inputs_digest": inputs,
        "reader_digest": reader,
        "corpus_digest": notes,
        "text_digest": text_digest,
        "fingerprint": digest_of(text_digest, *labelling, sorted(corpus.descriptions.items())),
    }
    write_stored(folder / MANIFEST, manifest)


def _coded(corpus: Corpus, selection: Selection, task: Task) -> Iterator["Coded"]:
    from icdcode.records.writing import Coded

    numbers = {label: number for number, label in enumerate(selection.labels)}
    starts, labels = selection.targets.indptr, selection.targets.indices
    for number, index in enumerate(selection.examples.tolist()):
        evidence = [
            (numbers[_at_level(span.label, task)], *span[1:])
            for span in corpus.examples[index].evidence
        ]
        texts = [note.text for note in corpus.admission(index).notes]
        own = labels[starts[number] : starts[number + 1]]
        yield Coded(texts, number, int(selection.patients[number]), own, evidence)


def _unlabelled(
    source: Source, task: Task, corpus: Corpus, selection: Selection
) -> Iterator["Coded"]:
    """A patient has one number in coded and unlabelled notes, so that a name counts only once."""
    from icdcode.records.writing import Coded

    examples = [corpus.examples[index] for index in selection.examples]
    numbered = list(zip(examples, selection.patients.tolist(), strict=True))
    by_text = {note.text_key: number for example, number in numbered for note in example.notes}
    by_id = {example.patient: number for example, number in numbered if example.patient}
    new_numbers = itertools.count(int(selection.patients.max()) + 1)
    held_out = itertools.compress(examples, selection.split == TEST)
    for text, patient in unlabelled_notes(source, task, held_out):
        if patient and patient not in by_id:
            by_id[patient] = next(new_numbers)
        yield Coded([text], -1, by_text.get(text_key(text), by_id[patient] if patient else -1))


def _first_labels(corpus: Corpus, selection: Selection, task: Task) -> np.ndarray:
    numbers = {label: number for number, label in enumerate(selection.labels)}
    first = np.full(len(selection.examples), -1, np.int32)
    for row, index in enumerate(selection.examples if corpus.code_order != "none" else ()):
        if labels := corpus.examples[index].labels:
            first[row] = numbers.get(_at_level(labels[0], task), -1)
    return first


def _at_level(label: Label, task: Task) -> Label:
    return category(label) if task.level == "category" else label
