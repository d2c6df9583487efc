import csv
import gzip
import shutil
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

from icdcode.config import cli
from icdcode.config.settings import Hyperparameters, Output
from icdcode.corpus.label_table import read_label_table
from icdcode.corpus.mimic import MARKED_WRONG, NO_ADMISSION, NO_NOTE, OTHER_CATEGORY
from icdcode.corpus.read import UNCODED, read_corpus
from icdcode.corpus.selection import select
from icdcode.corpus.source import Source, Task
from icdcode.storage.errors import InputError
from icdcode.text.rules import token_rule
from icdcode.text.tokens import Tokeniser

FLAGFILES = Path(__file__).parents[2] / "flagfiles"
BOTH = ("diagnosis", "procedure")
NOTES_III = (
    "row_id subject_id hadm_id chartdate charttime storetime category description cgid iserror text"
)
NOTES_IV = "note_id subject_id hadm_id note_type note_seq charttime storetime text"


def table(path, header, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with (gzip.open if path.suffix == ".gz" else open)(path, "wt", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([header.split(), *rows])


def note_iii(row, admission, text, day=1, kind="Report", category="Discharge summary", error=""):
    patient = f"p{admission}"
    return [row, patient, admission, f"2151-07-{day:02}", "", "", category, kind, "", error, text]


def note_iv(patient, admission):
    return [
        f"{admission}-DS-1",
        patient,
        admission,
        "DS",
        1,
        "2180-05-07 00:00:00",
        "",
        f"Stay\n{admission}",
    ]


@pytest.fixture
def mimic3(tmp_path):
    notes = [
        note_iii(1, 100, "Addendum.", kind="Addendum"),
        note_iii(2, 100, "Report on [**Known lastname 12**]\nsepsis."),
        note_iii(3, 100, "Wrong patient.", error=1),
        note_iii(4, 100, "Chest film.", day=2, category="Radiology "),
        note_iii(5, "", "Outpatient."),
        note_iii(6, 200, "Never coded."),
    ]
    table(tmp_path / "NOTEEVENTS.csv.gz", NOTES_III.upper(), notes)
    header = "ROW_ID SUBJECT_ID HADM_ID SEQ_NUM ICD9_CODE"
    diagnoses = [
        (100, "0389"),
        (100, "0389"),
        (100, "2765"),
        (100, "3893"),
        (200, ""),
        (300, "486"),
    ]
    table(tmp_path / "DIAGNOSES_ICD.csv.gz", header, [[1, 1, a, 1, c] for a, c in diagnoses])
    table(tmp_path / "PROCEDURES_ICD.csv", header, [[1, 1, 100, 1, c] for c in ("3893", "0066")])
    return tmp_path


def test_report_and_addendum_are_one_example_and_the_rest_is_counted(mimic3, read, content):
    corpus = read(mimic3)
    texts = ["Report on [**Known lastname 12**]\nsepsis.", "Addendum."]
    assert content(corpus) == {"100": (texts, ["038.9", "276.5", "389.3"])}
    reasons = [MARKED_WRONG, OTHER_CATEGORY, NO_ADMISSION, NO_NOTE, UNCODED]
    assert corpus.left_out == dict.fromkeys(reasons, 1)
    assert content(read(mimic3 / "NOTEEVENTS.csv.gz")) == content(corpus)


@pytest.mark.parametrize("rule", ["thesis", "clinical"])
def test_placeholders_are_not_words(mimic3, read, rule):
    tokeniser = Tokeniser(token_rule(rule))
    tokens = tokeniser.split([read(mimic3).admission(0).notes[0].text, "Name: ___"])
    assert [tokeniser.words[word] for word in tokens.words] == ["report", "on", "sepsis", "name"]


def test_one_spelling_is_a_diagnosis_and_a_procedure(mimic3, read, content):
    assert content(read(mimic3, kinds=BOTH))["100"][1] == [
        "00.66",
        "038.9",
        "276.5",
        "38.93",
        "389.3",
    ]


def test_other_categories_are_read_on_request(mimic3, read, content):
    assert content(read(mimic3, note_categories=("radiology",)))["100"][0] == ["Chest film."]
    assert len(content(read(mimic3, note_categories=("all",)))["100"][0]) == 3
    with pytest.raises(InputError, match="It has: Discharge summary, Radiology"):
        read(mimic3, note_categories=("Radiology", "Echo"))


@pytest.fixture
def mimic4(tmp_path):
    table(tmp_path / "text/note/discharge.csv.gz", NOTES_IV, [note_iv(n, n) for n in (1, 2, 3)])
    header = "subject_id hadm_id seq_num icd_code icd_version"
    diagnoses = [(1, "E8800", 9), (2, "E8801", 10), (2, "I10  ", 10), (3, "I10", 10)]
    table(tmp_path / "hosp/diagnoses_icd.csv.gz", header, [[a, a, 1, *c] for a, *c in diagnoses])
    table(tmp_path / "hosp/procedures_icd.csv.gz", header, [[2, 2, 1, "0016070", 10]])
    return tmp_path


def test_mimic4_is_refused_until_a_revision_is_chosen(mimic4, read, content):
    with pytest.raises(InputError, match="1 ICD-9 codes .* and 3 ICD-10 codes"):
        read(mimic4)
    with pytest.raises(InputError, match="--codes.*hosp/"):
        read(mimic4 / "text")
    flags = {"notes": mimic4 / "text", "codes": str(mimic4 / "hosp")}
    assert content(read(**flags, code_system="icd9_diagnosis")) == {"1": (["Stay\n1"], ["E880.0"])}
    procedures = read(**flags, code_system="icd10_procedure")
    assert content(procedures) == {"2": (["Stay\n2"], ["0016070"]), "3": (["Stay\n3"], [])}
    assert procedures.left_out == {"examples coded in ICD-9": 1}
    assert len(read(mimic4 / "text", labelled=False).examples) == 3


def counted(corpus):
    selection = select(corpus, Task())
    counts = selection.targets.sum(axis=0).A1
    return {(s, c.replace(".", "")): n for (s, c), n in zip(selection.labels, counts, strict=True)}


def independent_count(folder, revision):
    counts = {}
    for kind, name in [("diagnosis", "diagnoses_icd"), ("procedure", "procedures_icd")]:
        path = next(path for path in folder.iterdir() if path.name.lower().startswith(name))
        rows = pl.read_csv(path, infer_schema=False).rename({"icd9_code": "icd_code"}, strict=False)
        if "icd_version" in rows.columns:
            rows = rows.filter(icd_version=revision)
        codes = Counter(rows.unique(["hadm_id", "icd_code"])["icd_code"].str.strip_chars())
        counts |= {(f"icd{revision}_{kind}", code): count for code, count in codes.items()}
    return counts


def test_counts_on_the_real_mimic3_demo_equal_an_independent_count(shared_data, tmp_path, read):
    folder = shutil.copytree(
        shared_data / "mimic-iii-demo", tmp_path / "demo", copy_function=shutil.copyfile
    )
    folder.chmod(0o700)
    admissions = pl.read_csv(folder / "ADMISSIONS.csv")["hadm_id"]
    notes = [note_iii(n, admission, f"Note {n}") for n, admission in enumerate([*admissions] * 2)]
    table(folder / "NOTEEVENTS.csv", NOTES_III, notes)
    corpus = read(folder, kinds=BOTH)
    assert len(corpus.examples) == 129
    assert counted(corpus) == independent_count(folder, "9")


@pytest.mark.parametrize("revision", ["9", "10"])
def test_counts_on_the_real_mimic4_demo_equal_an_independent_count(
    shared_data, tmp_path, read, revision
):
    hosp = shared_data / "mimic-iv-demo" / "hosp"
    admissions = pl.read_csv(hosp / "admissions.csv.gz")["subject_id", "hadm_id"].rows()
    table(tmp_path / "note/discharge.csv.gz", NOTES_IV, [note_iv(*row) for row in admissions])
    corpus = read(tmp_path, codes=str(hosp), kinds=BOTH, code_system=f"icd{revision}_diagnosis")
    assert len(corpus.examples) + sum(corpus.left_out.values()) == 275
    assert counted(corpus) == independent_count(hosp, revision)


@pytest.mark.parametrize(
    ("name", "examples", "labels"),
    [
        ("thesis_codes", 30, ["401.9", "486"]),
        ("thesis_categories", 30, ["401", "486"]),
        ("mimic3_full", 29, ["401.9", "96.04", "486"]),
        ("mimic3_top50", 29, ["401.9", "96.04", "486"]),
        ("mimic3_clean", 29, ["401.9", "96.04"]),
        ("mimic4_icd9", 29, ["401.9", "96.04"]),
        ("mimic4_icd10", 29, ["I10", "0DTJ4ZZ"]),
    ],
)
def test_each_mimic_flagfile_defines_its_task(tmp_path, monkeypatch, name, examples, labels):
    monkeypatch.chdir(tmp_path)
    flags = [f"--flagfile={FLAGFILES / name}.flags", "--notes=mimic"]
    source, task, _, _ = cli.parse(flags, Source, Task, Hyperparameters, Output)
    version, *codes = (
        (10, "I10", "J189", "0DTJ4ZZ") if "icd10" in name else (9, "4019", "486", "9604")
    )
    header, stays = "hadm_id icd_code icd_version", range(30)
    diagnoses = [[n, codes[0], version] for n in stays] + [[3, codes[1], version]]
    table(tmp_path / "mimic/diagnoses_icd.csv", header, diagnoses)
    table(
        tmp_path / "mimic/procedures_icd.csv", header, [[n, codes[2], version] for n in range(12)]
    )
    table(tmp_path / "mimic/discharge.csv", NOTES_IV, [note_iv(n, n) for n in stays])
    parts = {"train": range(20), "val": range(20, 25), "test": range(25, 29)}
    for pattern in task.splits:  # In the published formats, at the published paths.
        Path(pattern).parent.mkdir(parents=True)
        if pattern.endswith(".feather"):
            rows = [(n, part) for part, ids in parts.items() for n in ids]
            pl.DataFrame(rows, ["_id", "split"], orient="row").write_ipc(pattern, compression="lz4")
            continue
        for part, ids in zip(["train", "dev", "test"], parts.values(), strict=True):
            Path(pattern.replace("*", part)).write_text("".join(f"{n}\n" for n in ids))
    selection = select(read_corpus(source, labelled=True), task)
    assert len(selection.examples) == examples
    assert [label.code for label in selection.labels[: selection.chosen]] == labels
    if task.splits:
        assert selection.split.tolist() == [0] * 20 + [1] * 5 + [2] * 4


def test_a_summary_dated_without_a_time_follows_that_days_notes(mimic3, read, content):
    nursing = note_iii(3, 100, "Evening.", category="Nursing")
    nursing[4] = "2151-07-01 22:00:00"
    later = note_iii(4, 100, "Next day.", day=2, category="ECG")
    table(mimic3 / "NOTEEVENTS.csv.gz", NOTES_III, [note_iii(1, 100, "Summary."), later, nursing])
    texts, _ = content(read(mimic3, note_categories=("all",)))["100"]
    assert texts == ["Evening.", "Summary.", "Next day."]


def test_codes_follow_their_sequence_numbers(mimic3, read):
    rows = [[100, 2, "4019"], [100, 10, "0389"], [100, 1, "486"]]
    table(mimic3 / "DIAGNOSES_ICD.csv.gz", "HADM_ID SEQ_NUM ICD9_CODE", rows)
    corpus = read(mimic3, kinds=BOTH)
    assert [label.code for label in corpus.examples[0].labels][:3] == ["486", "401.9", "038.9"]
    assert (corpus.code_order, corpus.uncoded) == ("stated", {"200"})


def test_a_dotted_list_of_labels_may_hold_both_kinds(write):
    path = Path(write("TOP_50_CODES.csv", "038.9\n38.93\n311\n496\n96.6\nV58.61\n"))
    labels = read_label_table(path, ["icd9_diagnosis", "icd9_procedure"], source=Source())
    assert [label.code for label in labels] == path.read_text().split()
