"""The one way in for notes: any source becomes a corpus of admissions and their labels."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from icdcode.codes.label import Label, kind_of
from icdcode.codes.written import read_code
from icdcode.corpus.code_table import join_code_table, with_admissions
from icdcode.corpus.codiesp import background_texts, read_codiesp
from icdcode.corpus.files import MissingColumn, name_of
from icdcode.corpus.grouping import Group, Grouping, Stored, notes_of, text_key
from icdcode.corpus.hospital_files import read_export
from icdcode.corpus.json_lines import record_of
from icdcode.corpus.label_table import read_label_table
from icdcode.corpus.labelling import UNCODED, are_sorted, labels_of, read_labels
from icdcode.corpus.layout import Layout, locate
from icdcode.corpus.merging import merge
from icdcode.corpus.mimic import join_mimic_codes, read_mimic
from icdcode.corpus.record import Record
from icdcode.corpus.source import Source, Task
from icdcode.corpus.spool import Spool
from icdcode.storage.errors import InputError
from icdcode.text.notes import Admission

BLANK = "examples without text"
REPLACED_CODES = "codes beside the notes, in whose place the table of codes stands"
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
    labels: tuple[Label, ...] | None  # In the source's order. None: never coded.
    evidence: tuple[Evidence, ...]
    notes: list[Stored]
    made_up_id: bool = False  # It is only the note's number, and identifies nothing elsewhere.
    stands_alone: bool = True
    from_fhir: bool = False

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
    format: str  # "demo", "codiesp", "mimic3", "mimic4", "reviews" or "export".
    cut_by_excel: int
    source: Source
    spool: Spool
    # "stated": the source numbers its codes or names the principal one. "listed": they are not
    # merely sorted, so their order may mean something. Otherwise "none".
    code_order: str = "none"
    uncoded: frozenset[str] = frozenset()  # The ids of examples left out as never coded.

    @property
    def has_patients(self) -> bool:
        return any(example.patient for example in self.examples)

    @property
    def synthetic(self) -> bool:
        return self.format == "demo"

    def admission(self, index: int) -> Admission:
        example = self.examples[index]
        notes = notes_of(example.notes, self.spool)
        return Admission(
            example.id, notes, example.patient, example.stands_alone, example.from_fhir
        )


def read_corpus(source: Source, *, labelled: bool, systems: Sequence[str] = ()) -> Corpus:
    """Reads every note. `systems` are a trained model's, and settle `--code_system=auto`.

    If `labelled`, examples without codes or text are left out and counted. Otherwise every
    example stays, and has labels only if it came with codes that can be read.
    """
    source.check()
    layout, source = locate(source.notes, source.codes), source.settled(systems)
    grouping = _grouped(layout, source, Spool(), labelled)
    for name in filter(None, source.more_notes):
        merge(grouping, _further(name, source, grouping.spool, labelled))
    groups, left_out, cut = grouping.finish(), grouping.left_out, grouping.cut_by_excel
    if not groups:
        raise InputError(f"{name_of(layout.root)} holds no notes.{_reasons(left_out)}")
    if cut and not labelled:  # Otherwise the summary says so.
        _log.warning(f"{cut:,} notes have exactly 32,767 characters: Excel has cut them short.")

    labels = read_labels(grouping, groups, source)
    systems = source.systems() or sorted({label.system for label in labels.values() if label})
    examples, uncoded = [], set()
    for group, own in zip(groups, labels_of(groups, labels, systems, left_out), strict=True):
        reason = own if isinstance(own, str) else "" if group.notes[0].text_key else BLANK
        if labelled and reason:
            left_out[reason] += 1
            uncoded |= {group.id} if reason == UNCODED and not group.made_up_id else set()
            continue
        if reason not in ("", UNCODED, BLANK):
            left_out[f"audits of {reason}, which is not the model's revision"] += 1
        examples.append(_example(group, None if isinstance(own, str) else own, source))
    if not examples:
        raise InputError(
            f"{name_of(layout.root)} holds no coded notes.{_reasons(left_out)} Give "
            'each note its "codes", or name a table of them with --codes, or check --code_system.'
        )
    descriptions = {}
    if source.descriptions and systems:
        path = Path(source.descriptions).expanduser()
        descriptions = read_label_table(
            path, systems, _DESCRIPTIONS, source=source, only_codes=False
        )
    # CodiEsp lists a case's codes in no order.
    unordered = layout.format == "codiesp" or are_sorted(e.labels or () for e in examples)
    return Corpus(
        examples,
        dict(+left_out),
        descriptions,
        tuple(systems),
        layout.format,
        cut,
        source,
        grouping.spool,
        "stated" if grouping.ranked else "none" if unordered else "listed",
        frozenset(uncoded),
    )


def group_notes(notes: Iterable[Mapping[str, Any]]) -> list[Admission]:
    """Notes in the shape of JSON Lines, as admissions in time order. Nothing touches the disk."""
    grouping = Grouping(Spool(in_memory=True), labelled=False)
    for number, note in enumerate(notes, 1):
        grouping.add(record_of(note, f"Note {number}"))
    grouping.order("auto")
    return [
        Admission(g.id, notes_of(g.notes, grouping.spool), g.patient or None, g.alone)
        for g in grouping.finish()
    ]


def unlabelled_notes(
    source: Source, task: Task, held_out: Iterable[Example] = ()
) -> Iterator[tuple[str, str | None]]:
    """More texts for word2vec, with their patients: `--unlabelled`, and CodiEsp's background cases.

    A note that repeats one of the `held_out` examples, or is about one of their patients, is
    passed over.
    """
    held_out = list(held_out)
    digests = {note.text_key for example in held_out for note in example.notes}
    patients = {example.patient for example in held_out}
    layout = locate(source.notes, source.codes)
    if layout.format == "codiesp":
        texts = background_texts(layout, source.language)
        yield from ((text, None) for text in texts if text_key(text) not in digests)
    if task.unlabelled:
        more = Source(task.unlabelled, encoding=source.encoding, language=source.language)
        if Path(more.notes).suffix == layout.root.suffix:  # Likely the same export.
            more = dataclasses.replace(source, notes=more.notes, codes="", codes_sheet="")
        for record in _records(locate(more.notes), more, Counter(), False):
            if record.patient not in patients and text_key(record.text) not in digests:
                yield record.text, record.patient or None


def _grouped(layout: Layout, source: Source, spool: Spool, labelled: bool) -> Grouping:
    """One source's admissions, with their codes as written."""
    separate = bool(source.codes or source.codes_sheet) and not layout.mimic_codes
    grouping = Grouping(spool, labelled=labelled)
    records = _records(layout, source, grouping.left_out, labelled and not separate)
    for record in with_admissions(records, source) if separate else records:
        for row in (record, *record.more_rows) if separate or layout.mimic_codes else ():
            grouping.left_out[REPLACED_CODES] += len(row.codes or ())
            row.codes = None
        grouping.add(record)
    grouping.order(source.date_order)
    if layout.mimic_codes:
        join_mimic_codes(grouping, layout, source)
    elif separate and grouping.groups:
        join_code_table(grouping, source)
    return grouping


def _further(name: str, source: Source, spool: Spool, labelled: bool) -> Grouping:
    """One of `--more_notes`. Flags that name columns apply to it if it has those columns."""
    layout = locate(name)
    alike = dataclasses.replace(source, notes=name, codes="", codes_sheet="")
    try:
        return _grouped(layout, alike, spool, labelled)
    except MissingColumn:
        return _grouped(layout, alike.without_columns(), spool, labelled)


def _records(
    layout: Layout, source: Source, left_out: Counter[str], need_codes: bool
) -> Iterator[Record]:
    if layout.format == "demo":
        from icdcode.corpus.demo import generate

        return (record_of(note, f"demo, note {n}") for n, note in enumerate(generate(), 1))
    if layout.format == "codiesp":
        return read_codiesp(layout, source)
    if layout.format == "export":
        return read_export(layout, source, left_out, need_codes and not layout.mimic_codes)
    if layout.format == "reviews":
        from icdcode.review.finished import finished_notes

        notes = enumerate(finished_notes(layout.root), 1)
        usual = source.without_columns()
        return (record_of(note, f"{layout.root}, note {n}", usual) for n, note in notes)
    return read_mimic(layout, source, left_out, need_codes)


def _example(group: Group, labels: tuple[Label, ...] | None, source: Source) -> Example:
    return Example(
        group.id,
        group.patient or None,
        group.split or None,
        labels,
        tuple(_evidence(group, labels)) if source.evidence and labels else (),
        group.notes,
        group.made_up_id,
        group.alone,
        group.from_fhir,
    )


def _evidence(group: Group, labels: tuple[Label, ...]) -> Iterator[Evidence]:
    """The spans of the example's own codes; a span of any other code is no evidence of them."""
    mentions = [(i, mention) for i, note in enumerate(group.notes) for mention in note.mentions]
    systems = sorted({label.system for label in labels}) if mentions else []
    for number, (note, (code, parts)) in enumerate(mentions):
        for system in systems:
            label = read_code(code, system)
            if label and label in labels and code.kind in ("", kind_of(system) or code.kind):
                yield from (Evidence(label, note, start, end, number) for start, end in parts)


def _reasons(left_out: Mapping[str, int]) -> str:
    counts = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items() if count)
    return f" Left out: {counts}." if counts else ""
