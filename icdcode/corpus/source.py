"""Where the notes are, and what to learn from them. Importing this loads no numerical library."""

import codecs
import glob
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from icdcode.codes.label import KINDS, OTHER, SYSTEMS, WHO, kind_of, revision_of
from icdcode.config.options import Options, option
from icdcode.corpus.files import STANDARD_INPUT
from icdcode.corpus.layout import DEMO, locate
from icdcode.storage.errors import InputError

# ICD-10-CM and ICD-10-PCS together have about 153,000 codes.
MAX_LABELS = 200_000


@dataclass(frozen=True)
class Source(Options):
    """The notes and their codes."""

    notes: str = option(
        "",
        "A file, folder or archive of notes: JSON Lines, CSV, TSV, Excel, Parquet, text, PDF, "
        "Word, RTF, HTML, FHIR, MIMIC or CodiEsp. 'demo' is a synthetic corpus, and '-' is "
        "standard input.",
    )
    more_notes: tuple[str, ...] = option(
        (),
        "Further sources, such as a reviews folder. Of an admission that is in several, the last "
        "counts.",
    )
    codes: str = option("", "A separate table of codes, or the folder of MIMIC's code tables.")
    code_system: str = option(
        "auto", "The codes' system; 'other' keeps labels as typed.", choices=["auto", *SYSTEMS]
    )
    kinds: tuple[str, ...] = option(
        ("diagnosis",), "The codes to read where a source holds both kinds.", choices=KINDS
    )
    trust_codes: bool = option(False, "Accepts ICD-9 codes that seem to have lost a zero.")
    descriptions: str = option("", "A table of codes and your own descriptions of them.")
    evidence: bool = option(True, "Learns from evidence spans too; --noevidence uses codes only.")
    language: str = option("es", "The language to read CodiEsp in.", choices=["es", "en"])
    note_categories: tuple[str, ...] = option(
        ("Discharge summary",), "MIMIC's note categories to read, or 'all'."
    )
    encoding: str = option("utf-8", "The encoding of text files, such as cp1252 or utf-16.")
    sheet: str = option("", "The workbook's sheet that holds the notes.")
    codes_sheet: str = option("", "The sheet that holds a separate table of codes.")
    text_column: tuple[str, ...] = option((), "The column of note text; several are joined.")
    code_columns: tuple[str, ...] = option((), "The columns of codes; * is a wildcard, as in dx*.")
    id_column: str = option("", "The column that identifies a note.")
    admission_column: str = option("", "The column that identifies an admission.")
    patient_column: str = option("", "The column that identifies a patient.")
    line_column: str = option("", "The column that numbers the rows that one note is split over.")
    time_column: str = option("", "The column that says when a note was written.")
    split_column: str = option("", "The column that says train, dev or test.")
    date_order: str = option(
        "auto", "How to read a date such as 01/02/2024.", choices=["auto", "dmy", "mdy"]
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.more_notes and not self.notes:
            object.__setattr__(self, "notes", self.more_notes[0])
            object.__setattr__(self, "more_notes", self.more_notes[1:])
        if not self.kinds:
            raise InputError("--kinds must be diagnosis, procedure or diagnosis,procedure.")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise InputError(
                f"--encoding={self.encoding} is unknown. Try utf-8, cp1252 or utf-16."
            ) from None

    @property
    def codec(self) -> str:
        """The encoding as Python should apply it: UTF-8 may begin with a byte-order mark."""
        name = codecs.lookup(self.encoding).name
        return "utf-8-sig" if name == "utf-8" else name

    def systems(self, trained: Sequence[str] = ()) -> tuple[str, ...]:
        """The systems that the flags, or else a trained model, settle on; none if codes decide."""
        if self.code_system == "auto":
            return tuple(dict.fromkeys(trained))
        if self.code_system == OTHER or kind_of(self.code_system) not in self.kinds:
            return (self.code_system,)
        systems = {kind: f"icd{revision_of(self.code_system)}_{kind}" for kind in KINDS}
        if self.code_system == WHO:
            systems["diagnosis"] = WHO
        return tuple(systems[kind] for kind in KINDS if kind in self.kinds)

    def reads(self, kind: str) -> bool:
        """Whether codes of this kind are wanted; those of no stated kind always are."""
        return not kind or kind in self.kinds

    def settled(self, trained: Sequence[str] = ()) -> Self:
        """The same source, with `code_system` and `kinds` saying what `systems` settles on."""
        systems = self.systems(trained)
        kinds = tuple(kind_of(system) for system in systems if system != OTHER) or self.kinds
        return replace(self, code_system=systems[0] if systems else "auto", kinds=kinds)

    def without_columns(self) -> Self:
        """The same source, less the flags that name a sheet or a column."""
        named = ("_column", "_columns", "sheet")
        usual: dict[str, Any] = {f.name: f.default for f in fields(self) if f.name.endswith(named)}
        return replace(self, **usual)

    def format(self) -> str:
        """One of demo, codiesp, mimic3, mimic4, reviews and export."""
        return locate(self.notes, self.codes).format

    def absolute(self) -> Self:
        """The same source, usable from any working directory."""
        notes, *more = (
            name if name in (DEMO, STANDARD_INPUT) else _absolute(name)
            for name in (self.notes, *self.more_notes)
        )
        codes, descriptions = _absolute(self.codes), _absolute(self.descriptions)
        return replace(
            self, notes=notes, more_notes=tuple(more), codes=codes, descriptions=descriptions
        )

    def check(self) -> None:
        if not self.notes:
            raise InputError("Give --notes a file or folder of notes, or try --notes=demo.")
        if self.notes not in (DEMO, STANDARD_INPUT):
            _require(self.notes, "--notes")
        for name in self.more_notes:
            _require("" if name == DEMO else name, "--more_notes")
        _require(self.codes, "--codes")
        _require(self.descriptions, "--descriptions")

    def files(self) -> list[Path]:
        """Every file that reading this source would open."""
        self.check()
        tables = [Path(name).expanduser() for name in (self.codes, self.descriptions) if name]
        layout = locate(self.notes, self.codes)
        layouts = [layout, *map(locate, filter(None, self.more_notes))]
        files = [path for layout in layouts for path in (*layout.files, *layout.mimic_codes)]
        return [*dict.fromkeys([*files, *filter(Path.is_file, tables)])]


@dataclass(frozen=True)
class Task(Options):
    """The labels to learn, and the split."""

    level: str = option("code", "Learns codes or their categories.", choices=["code", "category"])
    top: int = option(0, "Keeps the N most frequent labels; 0 keeps all.", low=0, high=MAX_LABELS)
    min_count: int = option(0, "Keeps labels that at least this many examples have.", low=0)
    label_list: str = option("", "A file of the labels to learn, one to a line.")
    require_label: bool = option(False, "Leaves out examples that have none of the chosen labels.")
    unlabelled: str = option("", "More notes, without codes, for word2vec.")
    splits: tuple[str, ...] = option(
        (),
        "A table of admission ids and splits, or lists of ids in files named for train, dev and "
        "test; * is a wildcard. Admissions in none are left out.",
    )
    dev_share: float = option(0.1, "Share for validation, if none is marked.", low=0.01, high=0.5)
    test_share: float = option(0.1, "Share for testing, if no split is given.", low=0, high=0.5)
    split_method: str = option(
        "stable",
        "A stable split keeps each patient's place as notes arrive; a stratified one spreads rare "
        "labels evenly.",
        choices=["stable", "stratified"],
    )
    split_seed: int = option(0, "Seed of the split; --seed does not move it.", low=0, high=2**31)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.label_list and (self.top or self.min_count):
            raise InputError("--label_list fixes the labels. Pass --top=0 --min_count=0 with it.")
        if self.dev_share + self.test_share > 0.9:
            raise InputError("--dev_share and --test_share leave too little to train on.")

    def check(self) -> None:
        _require(self.label_list, "--label_list")
        if self.unlabelled != DEMO:
            _require(self.unlabelled, "--unlabelled")
        self.split_files()

    def files(self) -> list[Path]:
        self.check()
        listed = [Path(self.label_list).expanduser()] if self.label_list else []
        unlabelled = locate(self.unlabelled).files if self.unlabelled else ()
        return [*listed, *unlabelled, *self.split_files()]

    def absolute(self) -> Self:
        """The same task, usable from any working directory."""
        return replace(
            self,
            label_list=_absolute(self.label_list),
            unlabelled=DEMO if self.unlabelled == DEMO else _absolute(self.unlabelled),
            splits=tuple(map(_absolute, self.splits)),
        )

    def split_files(self) -> list[Path]:
        files = []
        for pattern in self.splits:
            path = Path(pattern).expanduser()
            if path.is_dir():
                found = sorted(path.glob("[!.]*.*"))
            else:
                names = [str(path)] if path.exists() else glob.glob(str(path))  # noqa: PTH207
                found = sorted(map(Path, names))
            if not found:
                raise InputError(f"No file matches {pattern}. Give --splits the published lists.")
            files += found
        return files


def _absolute(name: str) -> str:
    return name and str(Path(name).expanduser().absolute())


def _require(name: str, flag: str) -> None:
    if name and not Path(name).expanduser().exists():
        raise InputError(f"{name} does not exist. Check the path given to {flag}.")
