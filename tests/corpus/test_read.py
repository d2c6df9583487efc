import gzip
import json
import subprocess
import sys

import pytest

from icdcode.codes.label import Label
from icdcode.corpus.read import UNCODED, Evidence, group_notes, unlabelled_notes
from icdcode.corpus.source import Source, Task
from icdcode.storage.errors import InputError
from icdcode.text.notes import MAX_CHARACTERS

NOTES = [
    {"id": "a", "text": "Known AF.", "codes": ["42731", "427.31"]},
    {"id": "b", "text": "Well.", "codes": []},
    {"id": "c", "text": "Not coded yet."},
]


def test_uncoded_notes_are_counted_and_never_negatives(write, read, content):
    corpus = read(write("notes.jsonl", NOTES))
    assert content(corpus) == {"a": (["Known AF."], ["427.31"]), "b": (["Well."], [])}
    assert corpus.left_out == {UNCODED: 1}


def test_unlabelled_reading_keeps_every_note_and_any_codes(write, read, content):
    notes = [*NOTES, {"text": "", "split": "new"}]
    found = content(read(write("notes.jsonl", notes), labelled=False))
    assert [(id, codes) for id, (_, codes) in found.items()] == [
        ("a", ["427.31"]),
        ("b", []),
        ("c", None),
        ("4", None),
    ]


def test_unreadable_codes_do_not_stop_prediction(write, read, caplog):
    path = write("notes.jsonl", [{"text": "x", "codes": ["38.9"]}])
    assert read(path, labelled=False, systems=["icd9_diagnosis"]).examples[0].labels is None


def test_gzip_arrays_and_usual_keys_read_as_json_lines_do(write, read, content):
    lines = "".join(json.dumps(note) + "\r\n\r\n" for note in NOTES)
    renamed = [{"Note ID": n["id"], "TEXT": n["text"], "icd_codes": n.get("codes")} for n in NOTES]
    expected = content(read(write("notes.jsonl", NOTES)))
    for name, data in {
        "a.jsonl.gz": gzip.compress(lines.encode("utf-8-sig")),
        "b.json": json.dumps(NOTES, indent=2),
        "c.jsonl": renamed,
        "d": NOTES,
    }.items():
        assert content(read(write(name, data))) == expected


def test_extra_keys_do_not_regroup_notes(write, read, content):
    extra = [note | {"visit": 1, "set": "ward 4"} for note in NOTES]
    assert content(read(write("a.jsonl", extra))) == content(read(write("b.jsonl", NOTES)))


def test_an_admission_is_one_example_in_time_order_with_its_evidence(write, read):
    span = {"code": "i10", "start": 4, "end": 7}
    notes = [
        {
            "id": 2,
            "admission": 7.0,
            "time": "2019-03-02T10:00+00:00",
            "text": "has HTN",
            "codes": "I10",
            "evidence": [span],
        },
        {"id": "x", "text": "other", "codes": []},
        {
            "id": 1,
            "admission": "7",
            "time": "2019-03-02T11:00+02:00",
            "text": "first",
            "patient": "p",
        },
    ]
    corpus = read(write("notes.jsonl", notes))
    example = corpus.examples[0]
    assert (example.id, example.patient) == ("7", "p")
    assert [note.id for note in corpus.admission(0).notes] == ["1", "2"]
    assert example.evidence == (Evidence(Label("icd10_diagnosis", "I10"), 1, 4, 7, 0),)
    assert read(write("notes.jsonl", notes), evidence=False).examples[0].evidence == ()
    assert group_notes(notes) == [corpus.admission(0), corpus.admission(1)]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"text": "Quill', "line 2: not valid JSON"),
        ('"Quill"', "line 2: not a JSON object"),
        ('{"id": "b"}', 'line 2: a note needs "text"'),
        ('{"id": "a", "text": "Quill"}', "line 2: the id is that of .*line 1"),
        ('{"text": "Quill", "split": "Quill"}', "line 2: the split must be"),
        ('{"text": "Quill", "codes": [250.00]}', "line 2.*spreadsheet"),
        ('{"text": "Quill", "codes": [true]}', "line 2: a code must be a string"),
        ('{"text": "Quill", "evidence": [{"code": "486", "start": 1, "end": 6}]}', "line 2: each"),
        (json.dumps({"text": "Quill" * (MAX_CHARACTERS // 5 + 1)}), "line 2: more than 2,000,000"),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named_and_never_quoted(write, read, second, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(write("notes.jsonl", f"{json.dumps(NOTES[0])}\n{second}\n"))
    assert "Quill" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("notes.jsonl", "", "holds no notes"),
        ("notes.jsonl", NOTES[2:], "holds no coded notes.*1 examples that were never coded"),
        ("notes.jsonl.gz", gzip.compress(b'{"text": "x"}\n' * 99)[:-9], "cut short"),
        ("notes.jsonl", '{"text": "é"}'.encode("cp1252"), "--encoding"),
        ("notes.jsonl", '{"text": "e"}'.encode("utf-16-le"), "--encoding"),
        ("notes.doc", "x", "unknown format"),
        ("notes.zip", "PK", "not a whole zip"),
        ("notes.xlsx", "PK", "not a readable workbook"),
        ("notes.parquet", "PAR1", "damaged"),
    ],
    ids=range(9),
)
def test_a_bad_file_gets_its_cause(write, read, name, data, message):
    with pytest.raises(InputError, match=message):
        read(write(name, data))


def test_too_many_labels_are_refused(write, read, monkeypatch):
    monkeypatch.setattr("icdcode.corpus.labelling.MAX_LABELS", 2)
    with pytest.raises(InputError, match="3 different codes, and the limit is 2"):
        read(write("notes.jsonl", [{"text": "x", "codes": ["a", "b", "c"]}]))


def test_choosing_a_revision_leaves_out_admissions_of_the_other(write, read, content):
    notes = [{"text": "old", "codes": ["401.9", "V10"]}, {"text": "new", "codes": ["I10"]}]
    corpus = read(write("notes.jsonl", notes), code_system="icd10_diagnosis")
    assert content(corpus) == {"2": (["new"], ["I10"])}
    assert corpus.left_out == {"examples coded in ICD-9": 1}


def test_a_models_systems_or_a_codes_own_settle_doubt(write, read):
    path = write("a.jsonl", [{"text": "x", "codes": ["4019"]}])
    assert read(path, systems=["icd9_procedure"]).examples[0].labels[0].code == "40.19"
    codes = [{"code": "4019", "system": f"icd9_{kind}"} for kind in ("diagnosis", "procedure")]
    corpus = read(
        write("b.jsonl", [{"text": "x", "codes": codes}]), kinds=("diagnosis", "procedure")
    )
    assert [label.code for label in corpus.examples[0].labels] == ["401.9", "40.19"]


def test_own_descriptions_pass_over_rows_that_are_no_codes(write, read):
    table = write(
        "titles.csv", "Code;Description\n390-459;Circulatory\n42731;Fibrilación, auricular\n"
    )
    corpus = read(write("notes.jsonl", NOTES), descriptions=table)
    assert corpus.descriptions == {Label("icd9_diagnosis", "427.31"): "Fibrilación, auricular"}


def test_word2vec_gets_no_copy_of_a_test_note_and_no_note_of_a_test_patient(write, read):
    path = write("notes.jsonl", [{"text": "held out", "codes": ["I10"], "patient": "p"}])
    more = [
        {"text": "held out\n"},
        {"text": "same person", "patient": "p"},
        {"text": "fresh", "patient": "q"},
    ]
    task = Task(unlabelled=write("more.jsonl", more))
    assert list(unlabelled_notes(Source(path), task, read(path).examples)) == [("fresh", "q")]


def test_standard_input_is_read_without_numerical_libraries():
    script = (
        "import sys; from icdcode.corpus.read import *; "
        "corpus = read_corpus(Source('-'), labelled=False); "
        "print(corpus.admission(0).notes[0].text, {'numpy', 'polars'} & set(sys.modules))"
    )
    for given in ('{"text": "Chest pain"}', "Chest pain", "id,text\n1,Chest pain"):
        done = subprocess.run(
            [sys.executable, "-c", script], input=given, capture_output=True, text=True
        )
        assert done.stdout == "Chest pain set()\n"


def test_one_stray_among_recorded_codes_does_not_cost_the_others_their_audit(write, read, content):
    codes = [f"J45.{n}" for n in (20, 21, 22, 30, 31, 32, 40, 41, 42, 50, 51, 52)]
    notes = [{"id": code, "text": "Asthma.", "codes": [code]} for code in codes]
    notes[0]["codes"].append("0DTJ4ZZ")
    corpus = read(write("notes.jsonl", notes), labelled=False, systems=["icd10_diagnosis"])
    assert [found for _, found in content(corpus).values()] == [[code] for code in codes]
    assert corpus.left_out == {"recorded codes, as some cannot be read": 1}
