"""A hospital's own export: JSON, FHIR, tables, documents or text files."""

import itertools
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from icdcode.corpus.columns import header_score, recognised
from icdcode.corpus.documents import MAX_BYTES, document_text
from icdcode.corpus.fhir import Resources
from icdcode.corpus.files import (
    STANDARD_INPUT,
    NoNotes,
    decoding,
    name_of,
    open_bytes,
    text_lines,
    too_long,
)
from icdcode.corpus.json_lines import json_values, record_of
from icdcode.corpus.layout import (
    DOCUMENT_FORMS,
    JSON_SUFFIXES,
    TABLE_SUFFIXES,
    TEXT_SUFFIXES,
    Layout,
    stem,
    suffix,
)
from icdcode.corpus.note_parts import whole_notes
from icdcode.corpus.record import Record, is_real, split_named
from icdcode.corpus.source import Source
from icdcode.corpus.table import DELIMITERS, HEAD_ROWS, delimited, read_table
from icdcode.corpus.table_notes import table_notes
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS

WITHOUT_NOTES = "tables and JSON files without a column of notes"
NO_ADMISSION = "admission ids that are placeholders, such as 0 or -1 (each note stands alone)"
_LONGEST_HEADING = 40
# An id that is longer than a list's number, a tab, and somewhere a sentence.
_ROW_OF_A_NOTE = re.compile(r"([A-Za-z]+-?[0-9]+|[0-9]{3,})\t(?=.*?\b(\w{1,30},? ){5})")
_NAMED = 5  # Files that a warning names.


def read_export(
    layout: Layout, source: Source, left_out: Counter[str], need_codes: bool
) -> Iterator[Record]:
    export = _Export(source, left_out, need_codes, layout.root.is_dir(), Resources(left_out))
    if export.in_folder:
        records = export.folder(layout)
    else:
        name = "" if str(layout.root) == STANDARD_INPUT else _note_name(layout.root)
        records = export.file(layout.root, name, "")
    for record in itertools.chain(whole_notes(records, left_out), export.fhir.records()):
        if record.admission and not is_real(record.admission):
            record.admission = ""
            left_out[NO_ADMISSION] += 1
        yield record


@dataclass
class _Export:
    source: Source
    left_out: Counter[str]
    need_codes: bool
    in_folder: bool  # In a folder, an empty file counts as an empty note.
    fhir: Resources

    def folder(self, layout: Layout) -> Iterator[Record]:
        """A file or first subfolder named train, dev or test gives the split."""
        passed_over, refusals = [*layout.passed_over], []
        for path, name in _note_names(layout).items():
            split = split_named(path.relative_to(layout.root).parts[0]) or split_named(stem(path))
            try:
                for record in self.file(path, name, split):
                    record.split = record.split or split
                    yield record
            except NoNotes as refusal:
                passed_over.append((path, WITHOUT_NOTES))
                refusals.append(refusal)
        if len(refusals) == len(layout.files):
            raise refusals[0]
        names = defaultdict(list)
        for path, reason in passed_over:
            names[reason].append(path.relative_to(layout.root).as_posix())
        for reason, files in names.items():
            self.left_out[reason] += len(files)
            more = f" and {len(files) - _NAMED:,} more" if len(files) > _NAMED else ""
            logging.getLogger(__name__).warning(
                f"Not read in {layout.root}, as {reason}: {', '.join(files[:_NAMED])}{more}."
            )

    def file(self, path: Path, note_name: str, split: str) -> Iterator[Record]:
        source, name, ending = self.source, name_of(path), suffix(path)
        if ending in TABLE_SUFFIXES:
            table = read_table(
                path, header_score(source, "text"), source.codec, source.sheet, "--sheet"
            )
            return table_notes(table, source, self.left_out, self.need_codes)
        if form := DOCUMENT_FORMS.get(ending):
            with decoding(name, source.codec), open_bytes(path) as file:
                content = file.read(MAX_BYTES + 1)
            text = document_text(content, form, name, source.codec, self.left_out)
            return iter([Record(name, text, note_name, extracted=True)])
        if ending not in (*JSON_SUFFIXES, *TEXT_SUFFIXES, "", ".dat"):
            raise InputError(
                f"{path}: unknown format. Give --notes JSON Lines (.jsonl), a table (.csv, .tsv, "
                ".xlsx, .parquet), a document (.txt, .pdf, .docx, .rtf, .html) or a folder of them."
            )
        # Standard input and .txt files say nothing of their format, so their first lines must.
        lines = text_lines(path, source.codec)
        head = list(itertools.islice(lines, HEAD_ROWS))
        lines = itertools.chain(head, lines)
        if ending in JSON_SUFFIXES or re.match(r"\s*(\[\s*)?\{\s*[\"'}]", "".join(head)):
            return self._json(lines, name, split)
        if self._is_table(head):
            table = delimited(lines, name, lambda cells: len(recognised(cells, source)))
            return table_notes(table, source, self.left_out, self.need_codes)
        return iter(
            [Record(name, _whole(lines, name), note_name)] if head or self.in_folder else []
        )

    def _json(self, lines: Iterator[str], name: str, split: str) -> Iterator[Record]:
        has_notes, refusal = False, None
        for value, place in json_values(lines, name):
            if isinstance(value, dict) and "resourceType" in value:
                self.fhir.add(value, place, split)
                has_notes = True
                continue
            try:
                yield record_of(value, place, self.source)
                has_notes = True
            except NoNotes as error:
                refusal = refusal or error
            if refusal and has_notes:
                raise InputError(str(refusal))
        if refusal:
            raise refusal

    def _is_table(self, head: list[str]) -> bool:
        """Whether a text file has a header at its top or below a title, or only rows of notes."""
        lines = [line.rstrip("\r\n") for line in head if line.strip()]
        if len(lines) > 2 and all(_ROW_OF_A_NOTE.match(line) for line in lines):
            return True
        for number, line in enumerate(lines):
            for delimiter in DELIMITERS if number < 3 else "\t|":
                cells = line.split(delimiter)
                if len(cells) < 2 or max(map(len, cells)) > _LONGEST_HEADING:
                    continue
                roles = recognised(cells, self.source)
                names_notes = bool(roles & {"id", "admission", "patient", "codes"})
                if "text" in roles and (names_notes or (not number and len(roles) > 1)):
                    return True
                if not number and len(lines) > 1 and ("text" in roles or len(roles) > 1):
                    counts = {other.count(delimiter) for other in lines}
                    if counts == {len(cells) - 1} and (names_notes or delimiter in "\t|"):
                        return True
        return False


def _note_names(layout: Layout) -> dict[Path, str]:
    """Each file's name, with its folders and then its ending where others share it."""
    names = {path: _note_name(path) for path in layout.files}
    for with_ending in (False, True):
        counts = Counter(names.values())
        for path in [path for path, name in names.items() if counts[name] > 1]:
            inner = path.relative_to(layout.root)
            names[path] = (inner if with_ending else inner.with_name(names[path])).as_posix()
    return names


def _note_name(path: Path) -> str:
    return path.name[: len(stem(path))]


def _whole(lines: Iterator[str], name: str) -> str:
    parts, size = [], 0
    while part := "".join(itertools.islice(lines, HEAD_ROWS)):
        parts.append(part)
        if (size := size + len(part)) > MAX_CHARACTERS:
            raise too_long(name)
    return "".join(parts)
