"""From notes, through the model and the audit, to an output."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from icdcode.codes.label import Label, category
from icdcode.config.choice import ModelChoice
from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source
from icdcode.inference.loading import load_coder
from icdcode.reports.predictions.answered import SYNTHETIC, Answer, Results
from icdcode.reports.predictions.audit import Auditor
from icdcode.reports.predictions.destination import Destination
from icdcode.text.notes import Admission, Note

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

_AUDITED_AT_ONCE = 32

_log = logging.getLogger(__name__)


class InputNotes(NamedTuple):
    admissions: Iterable[Admission]
    recorded: Sequence[tuple[Label, ...] | None]  # Each one's codes, if it came with any.
    descriptions: Mapping[Label, str]  # The user's own.
    principal_first: bool = False  # Whether the source says which recorded code is principal.


def read_notes(source: Source, systems: Sequence[str]) -> InputNotes:
    """Checks every note before the first is coded, so a bad row never cuts an output short."""
    corpus = read_corpus(source, labelled=False, systems=systems)
    for reason, count in corpus.left_out.items():
        _log.info("Left out: %s %s.", f"{count:,}", reason)
    recorded = [example.labels for example in corpus.examples]
    admissions = map(corpus.admission, range(len(corpus.examples)))
    return InputNotes(admissions, recorded, corpus.descriptions, corpus.code_order == "stated")


def typed_note(text: str) -> InputNotes:
    note = Note("text", text.encode(errors="replace").decode())
    return InputNotes([Admission(note.id, (note,))], [None], {})


def predict_and_write(
    notes: InputNotes, use: ModelChoice, destination: Destination, top_k: int, stay: bool
) -> None:
    coder = load_coder(use)
    write_answers(coder, notes, answers(coder, notes.admissions, top_k, stay), destination, stay)


def answers(
    coder: "Coder", admissions: Iterable[Admission], top_k: int, stay: bool
) -> Iterator[Answer]:
    if stay:
        for admission in admissions:
            steps = coder.stay(admission, top_k)
            yield Answer(admission, steps[-1], steps)
    else:
        read, kept = itertools.tee(admissions)
        yield from map(Answer, kept, coder.stream(read, top_k))


def write_answers(
    coder: "Coder",
    notes: InputNotes,
    answered: Iterable[Answer],
    destination: Destination,
    stay: bool,
) -> None:
    run, count = coder.run, len(notes.recorded)
    if run.synthetic:
        _log.warning(SYNTHETIC)
    tally: Counter[str] = Counter()
    if notes.descriptions:
        answered = (_described(answer, notes.descriptions) for answer in answered)
    if audited := any(labels is not None for labels in notes.recorded):
        answered = _audited(coder, notes, answered, tally)
    # With `disable=None` the bar shows on a terminal only.
    hidden = None if destination.path else True
    with tqdm(answered, total=count, unit="example", delay=1, leave=False, disable=hidden) as bar:
        about = (run.model, run.threshold, run.synthetic, stay, audited, run.code_set)
        destination.write(Results(bar, *about, coder.rules.checks))
    if destination.path:
        _log.info("Wrote %s example%s to %s.", f"{count:,}", "s" * (count != 1), destination.path)
    if tally:
        _log.info("Audit: %s.", ", ".join(f"{n:,} {status}" for status, n in sorted(tally.items())))


def _described(answer: Answer, descriptions: Mapping[Label, str]) -> Answer:
    for code in (code for step in answer.predictions for code in step["codes"]):
        label = Label(code["system"], code["code"])
        code["description"] = descriptions.get(label, code["description"])
    return answer


def _audited(
    coder: "Coder", notes: InputNotes, answered: Iterable[Answer], tally: Counter[str]
) -> Iterator[Answer]:
    run, own = coder.run, notes.descriptions
    known = {x: own.get(x, text) for x, text in zip(run.labels, run.descriptions, strict=True)}
    auditor = Auditor(coder, known, notes.principal_first)
    at_level = category if run.level == "category" else lambda label: label
    pairs = zip(answered, notes.recorded, strict=True)
    while batch := list(itertools.islice(pairs, _AUDITED_AT_ONCE)):
        with_codes = [
            (answer.admission, answer.prediction, list(map(at_level, recorded)))
            for answer, recorded in batch
            if recorded is not None
        ]
        audits = iter(auditor.audit(with_codes))
        for answer, recorded in batch:
            findings = None if recorded is None else next(audits)
            tally.update(
                "not in the model" if finding["reason"] == "not_in_model" else finding["status"]
                for finding in findings or ()
            )
            yield replace(answer, audit=findings)
