"""Prepares a corpus as records in a data folder, or finds it already there.

Each choice of settings has its own subfolder, which appears only when it is whole and is replaced
when the files change.
"""

import dataclasses
import hashlib
import logging
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from icdcode.codes.label import category
from icdcode.config.quiet import import_tensorflow
from icdcode.corpus.files import STANDARD_INPUT
from icdcode.corpus.layout import DEMO
from icdcode.corpus.read import Corpus, read_corpus, unlabelled_texts
from icdcode.corpus.selection import TEST, TRAIN, Selection, select
from icdcode.corpus.source import Source, Task
from icdcode.records.dataset import FORMAT_VERSION, INDEX, MANIFEST, Dataset, open_dataset
from icdcode.records.digest import corpus_digest
from icdcode.records.summary import summarise
from icdcode.storage import private
from icdcode.storage.arrays import write_arrays
from icdcode.storage.errors import InputError
from icdcode.text.rules import TokenRule, token_rule

if TYPE_CHECKING:
    from icdcode.records.writing import Coded, Writer

_KNOWN_FROM = 5  # The summary counts a word as unknown by the thesis's rule.

_log = logging.getLogger(__name__)


def prepare(
    source: Source, task: Task, rule: str, data_dir: Path, writer: "Writer | None" = None
) -> Dataset:
    """Waits while another process prepares in the same folder. `writer` is for other engines."""
    private.check_folder(data_dir, "--data_dir")
    named = [*source.files(), *task.files()]
    files = [path for path in named if path.is_file()]
    piped = source.notes == STANDARD_INPUT or files != named  # A pipe can be read only once.
    inputs = _digest(token_rule(rule).digest, *map(private.file_digest, files), *map(_name, files))
    # Paths are left out, so that one corpus has one subfolder however its path is typed.
    settings = dataclasses.replace(source, notes=DEMO if source.notes == DEMO else "", codes="")
    folder = data_dir / f"{rule}-{_digest(*settings.as_flags(), *task.as_flags())[:12]}"
    with private.claim_folder(data_dir, "--data_dir", wait=True):
        dataset = None if piped else _reusable(folder, inputs)
        if dataset is None:
            _log.info("Reading the notes")
            corpus = read_corpus(source, labelled=True)
            selection = select(corpus, task)
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=data_dir) as name:
                scratch = private.make_folder(Path(name) / "new")
                _write(scratch, source, task, token_rule(rule), corpus, selection, inputs, writer)
                (data_dir / "summary.json").unlink(missing_ok=True)
                if folder.exists():
                    folder.rename(Path(name) / "old")
                    shutil.rmtree(data_dir / "vectors", ignore_errors=True)
                scratch.rename(folder)
            dataset = open_dataset(folder)
        summary = dataset.summary | {"format_version": FORMAT_VERSION, "records": folder.name}
        private.write_json(data_dir / "summary.json", summary)
        return dataset


def _reusable(folder: Path, inputs: str) -> Dataset | None:
    try:
        dataset = open_dataset(folder)
    except (InputError, FileNotFoundError):
        return None
    return dataset if dataset.inputs_digest == inputs else None


def _write(
    folder: Path,
    source: Source,
    task: Task,
    rule: TokenRule,
    corpus: Corpus,
    selection: Selection,
    inputs: str,
    writer: "Writer | None",
) -> None:
    import_tensorflow()
    from icdcode.records.writing import Coded, Tally, write_records

    _log.info("Writing %s examples as records", f"{len(selection.examples):,}")
    held_out = [corpus.examples[i] for i in selection.examples[selection.split == TEST]]
    unlabelled = (Coded([text], -1) for text in unlabelled_texts(source, task, held_out))
    tally = Tally(selection.split == TRAIN)
    # The names differ with the input, so a run never reads records that replaced its own.
    parts = {f"notes-{inputs[:8]}": _coded(corpus, selection, task), "unlabelled": unlabelled}
    words, (shards, unlabelled_shards) = (writer or write_records)(folder, rule, parts, tally)

    targets = selection.targets
    index = {"indices": targets.indices, "indptr": targets.indptr, "lengths": tally.lengths}
    index |= {"patients": selection.patients, "split": selection.split}
    spelt = np.frombuffer(" ".join(words).encode(), np.uint8)
    write_arrays(folder / INDEX, index | rule.to_arrays() | {"words": spelt}, compress=True)
    text_digest = _digest(tally.text.hexdigest(), rule.digest, spelt.tobytes())
    labelling = (selection.labels, selection.chosen, selection.closed, tally.labelling.hexdigest())
    manifest = {
        "format_version": FORMAT_VERSION,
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
        "corpus_digest": corpus_digest(corpus),
        "text_digest": text_digest,
        "fingerprint": _digest(text_digest, *labelling, sorted(corpus.descriptions.items())),
    }
    private.write_json(folder / MANIFEST, manifest)


def _coded(corpus: Corpus, selection: Selection, task: Task) -> Iterator["Coded"]:
    from icdcode.records.writing import Coded

    numbers = {label: number for number, label in enumerate(selection.labels)}
    starts, labels = selection.targets.indptr, selection.targets.indices
    for number, index in enumerate(selection.examples.tolist()):
        evidence = [
            (numbers[category(span.label) if task.level == "category" else span.label], *span[1:])
            for span in corpus.examples[index].evidence
        ]
        texts = [note.text for note in corpus.admission(index).notes]
        own = labels[starts[number] : starts[number + 1]]
        yield Coded(texts, number, int(selection.patients[number]), own, evidence)


def _name(path: Path) -> str:
    """A file's name can be a note's id, and its folder's a split."""
    return "/".join(path.resolve().parts[-2:])


def _digest(*parts: Any) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()
