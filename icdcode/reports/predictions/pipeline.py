"""From notes, through the model and the audit, to an output."""

import itertools
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from tqdm import tqdm

from icdcode.codes.label import Label, category
from icdcode.config.choice import ModelChoice
from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source
from icdcode.inference.loading import load_coder
from icdcode.inference.results import Prediction, StayStep
from icdcode.inference.run_folder import RunInfo
from icdcode.reports.predictions.answered import SYNTHETIC, Coded, Results
from icdcode.reports.predictions.audit import audit
from icdcode.reports.predictions.destination import Destination
from icdcode.text.notes import Admission, Note

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

Answer = tuple[Admission, Prediction, list[StayStep] | None]

_log = logging.getLogger(__name__)


class Uncoded(NamedTuple):
    admissions: Iterable[Admission]
    recorded: Sequence[tuple[Label, ...] | None]  # Each one's codes, if it came with any.
    descriptions: Mapping[Label, str]  # The user's own.


def read_notes(source: Source, systems: Sequence[str]) -> Uncoded:
    """Checks every note before the first is coded, so a bad row never cuts an output short."""
    corpus = read_corpus(source, labelled=False, systems=systems)
    for reason, count in corpus.left_out.items():
        _log.info("Left out: %s %s.", f"{count:,}", reason)
    admissions = map(corpus.admission, range(len(corpus.examples)))
    return Uncoded(admissions, [example.labels for example in corpus.examples], corpus.descriptions)


def typed_note(text: str) -> Uncoded:
    note = Note("text", text.encode(errors="replace").decode())
    return Uncoded([Admission(note.id, (note,))], [None], {})


def code_and_write(
    uncoded: Uncoded, use: ModelChoice, destination: Destination, top_k: int, stay: bool
) -> None:
    coder = load_coder(use)
    answered = answers(coder, uncoded.admissions, top_k, stay)
    write_answers(coder.run, uncoded, answered, destination, stay)


def write_answers(
    run: RunInfo, uncoded: Uncoded, answered: Iterable[Answer], destination: Destination, stay: bool
) -> None:
    count = len(uncoded.recorded)
    if run.synthetic:
        _log.warning(SYNTHETIC)
    tally: Counter[str] = Counter()
    coded = _audited(run, uncoded, answered, tally)
    # With `disable=None` the bar shows on a terminal only.
    hidden = None if destination.path else True
    with tqdm(coded, total=count, unit="example", delay=1, leave=False, disable=hidden) as bar:
        audited = any(labels is not None for labels in uncoded.recorded)
        destination.write(Results(bar, run.model, run.threshold, run.synthetic, stay, audited))
    if destination.path:
        _log.info("Wrote %s example%s to %s.", f"{count:,}", "s" * (count != 1), destination.path)
    if tally:
        _log.info("Audit: %s.", ", ".join(f"{n:,} {status}" for status, n in sorted(tally.items())))


def answers(
    coder: "Coder", admissions: Iterable[Admission], top_k: int, stay: bool
) -> Iterator[Answer]:
    if stay:
        for admission in admissions:
            steps = coder.stay(admission, top_k)
            yield admission, steps[-1], steps
    else:
        read, kept = itertools.tee(admissions)
        yield from zip(kept, coder.stream(read, top_k), itertools.repeat(None))


def _audited(
    run: RunInfo, uncoded: Uncoded, answered: Iterable[Answer], tally: Counter[str]
) -> Iterator[Coded]:
    own = uncoded.descriptions
    known = {
        label: own.get(label, d) for label, d in zip(run.labels, run.descriptions, strict=True)
    }
    for (admission, prediction, steps), recorded in zip(answered, uncoded.recorded, strict=True):
        findings = None
        if recorded is not None:
            labels = map(category, recorded) if run.level == "category" else recorded
            findings = audit(prediction["codes"], labels, known)
            tally.update(f["status"] if f["in_model"] else "not in the model" for f in findings)
        coded = Coded(admission, prediction, steps, findings)
        if own:
            for code in (code for step in coded.predictions for code in step["codes"]):
                code["description"] = known[Label(code["system"], code["code"])]
        yield coded
