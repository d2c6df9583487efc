"""The one way in for notes: any source becomes a corpus of admissions and their labels."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from icdcode.codes.label import Label, kind_of, parse, revision_of
from icdcode.codes.resolve import Seen, Written, resolve
from icdcode.corpus.code_table import join_code_table, with_admissions
from icdcode.corpus.codiesp import background_texts, read_codiesp
from icdcode.corpus.files import name_of
from icdcode.corpus.grouping import Group, Grouping, Stored, admission_of, text_key
from icdcode.corpus.hospital_files import read_export
from icdcode.corpus.json_lines import record_of
from icdcode.corpus.label_table import read_label_table
from icdcode.corpus.layout import Layout, locate
from icdcode.corpus.mimic import join_mimic_codes, read_mimic
from icdcode.corpus.record import Record
from icdcode.corpus.source import MAX_LABELS, Source, Task
from icdcode.corpus.spool import Spool
from icdcode.storage.errors import InputError
from icdcode.text.notes import Admission

UNCODED = "examples that were never coded"
BLANK = "examples without text"
_DESCRIPTIONS = ("description", "long title", "long description", "title", "name", "desc")

_log = logging.getLogger(__name__)


class Evidence(NamedTuple):
    """Characters `[start:end]` of the admission's note number `note`."""

    label: Label
    note: int
    start: int
    end: int
    mention: int  # The parts of a discontinuous span share it.


@dataclass(frozen=True, slots=True)
class Example:
    id: str
    patient: str | None
    split: str | None
    labels: tuple[Label, ...] | None  # None: never coded.
    evidence: tuple[Evidence, ...]
    notes: list[Stored]

    @property
    def place(self) -> str:
        return self.notes[0].place

    @property
    def text_key(self) -> int:
        """Equal for identical texts, within this process."""
        return hash(tuple(note.text_key for note in self.notes))


@dataclass(frozen=True)
class Corpus:
    """Examples in input order. Their texts stay on disk until `admission` asks for one."""

    examples: list[Example]
    left_out: dict[str, int]
    descriptions: dict[Label, str]
    systems: tuple[str, ...]
    format: str  # "demo", "codiesp", "mimic3", "mimic4" or "export".
    cut_by_excel: int
    source: Source
    spool: Spool

    @property
    def has_patients(self) -> bool:
        return any(example.patient for example in self.examples)

    @property
    def synthetic(self) -> bool:
        return self.format == "demo"

    def admission(self, index: int) -> Admission:
        example = self.examples[index]
        return admission_of(example.id, example.notes, self.spool)


def read_corpus(source: Source, *, labelled: bool, systems: Sequence[str] = ()) -> Corpus:
    """Reads every note. `systems` are a trained model's, and settle `--code_system=auto`.

    If `labelled`, examples without codes or text are left out and counted. Otherwise every
    example stays, and has labels only if it came with codes that can be read.
    """
    source.check()
    layout, source = locate(source.notes, source.codes), source.settled(systems)
    separate = bool(source.codes or source.codes_sheet) and not layout.mimic_codes
    grouping = Grouping(Spool(), labelled=labelled)
    records = _records(layout, source, grouping.left_out, labelled and not separate)
    for record in with_admissions(records, source) if separate else records:
        if separate or layout.mimic_codes:
            record.codes = None
        grouping.add(record)
    if not grouping.groups:
        raise InputError(f"{name_of(layout.root)} holds no notes.{_reasons(grouping.left_out)}")
    if (cut := grouping.cut_by_excel) and not labelled:  # Otherwise the summary says so.
        _log.warning(f"{cut:,} notes have exactly 32,767 characters: Excel has cut them short.")
    grouping.order(source.date_order)
    if layout.mimic_codes:
        join_mimic_codes(grouping, layout, source)
    elif separate:
        join_code_table(grouping, source)

    labels = _labels(grouping, source)
    examples = list(_examples(grouping, labels, source))
    if not examples:
        raise InputError(
            f"{name_of(layout.root)} holds no coded notes.{_reasons(grouping.left_out)} Give "
            'each note its "codes", or name a table of them with --codes, or check --code_system.'
        )
    systems = source.systems() or sorted({label.system for label in labels.values() if label})
    descriptions = {}
    if source.descriptions and systems:
        path = Path(source.descriptions).expanduser()
        descriptions = read_label_table(
            path, systems, _DESCRIPTIONS, source=source, only_codes=False
        )
    left_out = dict(+grouping.left_out)
    return Corpus(
        examples, left_out, descriptions, tuple(systems), layout.format, cut, source, grouping.spool
    )


def group_notes(notes: Iterable[Mapping[str, Any]]) -> list[Admission]:
    """Notes in the shape of JSON Lines, as admissions in time order. Nothing touches the disk."""
    grouping = Grouping(Spool(in_memory=True), labelled=False)
    for number, note in enumerate(notes, 1):
        grouping.add(record_of(note, f"Note {number}"))
    grouping.order("auto")
    return [admission_of(g.id, g.notes, grouping.spool) for g in grouping.groups.values()]


def unlabelled_texts(source: Source, task: Task, held_out: Iterable[Example] = ()) -> Iterator[str]:
    """More text for word2vec: `--unlabelled`, and CodiEsp's background cases.

    A note that repeats one of the `held_out` examples, or is about one of their patients, is
    passed over.
    """
    held_out = list(held_out)
    digests = {note.text_key for example in held_out for note in example.notes}
    patients = {example.patient for example in held_out}
    layout = locate(source.notes, source.codes)
    if layout.format == "codiesp":
        texts = background_texts(layout, source.language)
        yield from (text for text in texts if text_key(text) not in digests)
    if task.unlabelled:
        more = Source(task.unlabelled, encoding=source.encoding, language=source.language)
        if Path(more.notes).suffix == layout.root.suffix:  # Likely the same export.
            more = dataclasses.replace(source, notes=more.notes, codes="", codes_sheet="")
        for record in _records(locate(more.notes), more, Counter(), False):
            if record.patient not in patients and text_key(record.text) not in digests:
                yield record.text


def _records(
    layout: Layout, source: Source, left_out: Counter[str], need_codes: bool
) -> Iterator[Record]:
    if layout.format == "demo":
        from icdcode.corpus.demo import generate

        return (record_of(note, f"demo, note {n}") for n, note in enumerate(generate(), 1))
    if layout.format == "codiesp":
        return read_codiesp(layout, source)
    if layout.format == "export":
        return read_export(layout, source, need_codes and not layout.mimic_codes)
    return read_mimic(layout, source, left_out, need_codes)


def _labels(grouping: Grouping, source: Source) -> dict[Written, Label | None]:
    counts = Counter(chain.from_iterable(group.codes or () for group in grouping.groups.values()))
    seen = {code: Seen(place, counts[code]) for code, place in grouping.first_place.items()}
    try:
        if (distinct := len({code.text for code in counts})) > MAX_LABELS:
            raise InputError(
                f"{source.codes or source.notes} has {distinct:,} different codes, and the limit "
                f"is {MAX_LABELS:,}. Check that the column of codes holds nothing else."
            )
        return resolve(seen, source.systems(), source.kinds, trusted=source.trust_codes)
    except InputError as error:
        if grouping.labelled:
            raise
        _log.warning(f"The codes that came with the notes are ignored. {error}")
        return {}


def _examples(
    grouping: Grouping, labels: Mapping[Written, Label | None], source: Source
) -> Iterator[Example]:
    systems = source.systems() or [label.system for label in labels.values() if label]
    other = {"9": "10", "10": "9"}.get(revision_of(systems[0]) if systems else "")
    for group in grouping.groups.values():
        found = dict.fromkeys(map(labels.get, group.codes or ()))
        own, reason = tuple(filter(None, found)), ""
        if group.codes is None:
            reason = UNCODED
        elif (None in found and not (own and _states_revisions(group))) or (
            not own and group.revision == other
        ):
            reason = f"examples coded in ICD-{other}"
        if grouping.labelled and (reason or not group.notes[0].text_key):
            grouping.left_out[reason or BLANK] += 1
            continue
        spans = tuple(_evidence(group, own)) if source.evidence and not reason else ()
        patient, split = group.patient or None, group.split or None
        yield Example(group.id, patient, split, None if reason else own, spans, group.notes)


def _states_revisions(group: Group) -> bool:
    """If so, an admission coded in both keeps its codes of the chosen one."""
    return all(code.revision for code in group.codes or ())


def _evidence(group: Group, labels: tuple[Label, ...]) -> Iterator[Evidence]:
    """The spans of the example's own codes; a span of any other code is no evidence of them."""
    mentions = [(i, mention) for i, note in enumerate(group.notes) for mention in note.mentions]
    systems = sorted({label.system for label in labels}) if mentions else []
    for number, (note, (code, parts)) in enumerate(mentions):
        for system in systems:
            label = parse(code.text, system)
            if label and label in labels and code.kind in ("", kind_of(system) or code.kind):
                yield from (Evidence(label, note, start, end, number) for start, end in parts)


def _reasons(left_out: Mapping[str, int]) -> str:
    counts = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
    return f" Left out: {counts}." if counts else ""
