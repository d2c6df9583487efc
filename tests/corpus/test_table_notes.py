import polars as pl
import pytest

from icdcode.corpus.note_parts import MISSING_LINES
from icdcode.corpus.table import FOOTER
from icdcode.corpus.table_notes import UNREAD_COLUMNS, UNREAD_PROSE
from icdcode.storage.errors import InputError
from tests.corpus.documents import rtf, sheet

EXPECTED = {"1": (["One."], ["E11.9", "I10", "M10.9"]), "2": (["Two."], ["J18.9"])}


@pytest.mark.parametrize(
    "table",
    [
        "id,text,codes\n1,One.,I10\n,,E11.9\n,,M10.9\n2,Two.,J18.9\n",
        "id,mrn,text,codes\n1,p,One.,\n,p,,I10;E11.9\n1,,,M10.9\n2,p,Two.,J18.9\n",
        "id,text,code\n1,One.,I10\nNA,NA,E11.9\n〃,〃,M10.9\n2,Two.,J18.9\n",
        "text,code\nOne.,I10\n,E11.9\n,M10.9\nTwo.,J18.9\n",
        "id,text,codes,,\n1,One.,I10,E11.9,M10.9\n2,Two.,J18.9,,\n",
        "id,codes,Unnamed: 2,Unnamed: 3,text\n1,I10,E11.9,M10.9,One.\n2,,J18.9,,Two.\n",
        "id,text,dx1,,dx2,\n1,One.,I10,Hypertension,E11.9 M10.9,Others\n2,Two.,J18.9,Pneumonia,,\n",
        "id,text,Diagnoses,,\n,,Principal,2,3\n1,One.,I10,E11.9,M10.9\n2,Two.,J18.9,,\n",
        "id,text,Dx 1,,Dx 2,\n,,Code,POA,Code,POA\n1,One.,I10,Y,E11.9 M10.9,N\n2,Two.,J18.9,Y,,\n",
        "id,line,text,code\n1,1,One.,I10\n1,2,One.,E11.9\n1,3,One.,M10.9\n2,1,Two.,J18.9\n",
        "Export\n\nid\ttext\tcodes\tward\n1\tOne.\tI10 E11.9 M10.9\tA\n2\tTwo.\tJ18.9\tB\n",
        "id,text,Principal,Secondary 1,Other\n1,One.,I10,E11.9,M10.9\n2,Two.,J18.9,,\n",
        "Name,text,code,Title\nAnn,One.,I10,A\n,,E11.9,B\nAnn,,M10.9,C\nBo,Two.,J18.9,D\n",
    ],
    ids=range(13),
)
@pytest.mark.parametrize("name", ["notes.csv", "notes.txt"])
def test_every_code_reaches_its_own_note(write, read, content, table, name):
    corpus = read(write(name, table))
    assert (content(corpus), corpus.left_out) == (EXPECTED, {})


def test_merged_cells_belong_to_each_of_their_rows(write, read, content):
    rows = [
        ["Patient", "Visit ID", "Note", "Diagnoses", ""],
        ["", "", "", "First", "Second"],
        ["p", "a", "One.", "I10", "E11.9"],
        ["", "", "Two.", "", ""],
        ["", "b", "Three.", "J18.9", ""],
        ["", "", "", "M10.9", ""],
    ]
    merged = ["A1:A2", "B1:B2", "C1:C2", "D1:E1", "A3:A6", "B3:B4", "B5:B6", "C5:C6", "D3:D4"]
    corpus = read(write("notes.xlsx", sheet(rows, merged)))
    assert content(corpus) == {
        "a": (["One.", "Two."], ["E11.9", "I10"]),
        "b": (["Three."], ["J18.9", "M10.9"]),
    }
    assert [example.patient for example in corpus.examples] == ["p", "p"]


def test_the_codes_of_a_missing_note_reach_no_other(write, read, content):
    corpus = read(write("a.csv", "mrn,text,codes\np,One.,I10\nq,,E11.9\nq,Two.,I10\n,NULL,M10.9\n"))
    assert [codes for _, codes in content(corpus).values()] == [["I10"], ["I10"]]
    assert corpus.left_out == {"examples without text": 2}


def test_a_table_of_codes_may_have_continuation_rows(write, read, content):
    codes = write("codes.csv", "visit_id,codes,\n1,I10,E11.9\n,M10.9,\n9,I10,\n,I10,\n2,J18.9,\n")
    corpus = read(write("notes.csv", "visit_id,text\n1,One.\n2,Two.\n"), codes=codes)
    assert (content(corpus), sum(corpus.left_out.values())) == (EXPECTED, 2)


def test_where_rows_repeat_their_ids_a_row_without_one_continues_nothing(write, read, content):
    codes = write("codes.csv", "visit_id,code\n1,I10\n,J18.9\n1,E11.9\n1,M10.9\n2,J18.9\n")
    corpus = read(write("notes.csv", "visit_id,text\n1,One.\n2,Two.\n"), codes=codes)
    assert (content(corpus), sum(corpus.left_out.values())) == (EXPECTED, 1)


def test_a_made_up_id_meets_no_real_one(write, read, content):
    corpus = read(write("a.csv", "id,text,codes\n2,One.,I10\n,Two.,E11.9\n3,Three.,J18.9\n"))
    assert [(id, codes) for id, (_, codes) in content(corpus).items()] == [
        ("2", ["I10"]),
        ("2~2", ["E11.9"]),
        ("3", ["J18.9"]),
    ]
    with pytest.raises(InputError, match="No id in"):
        read(write("b.csv", "text\nOne.\n"), codes=write("codes.csv", "id,code\n1,I10\n"))


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("Admission", "Emergency"),
        ("Encounter", "Office Visit"),
        ("Visit", "IP"),
        ("Admission", "2024-01-02"),
        ("Episode", "2 Jan 2024 10:00"),
        ("Stay", "3 days"),
        ("Encounter ID", "Unknown"),
    ],
)
def test_values_that_are_no_ids_join_no_notes(write, read, heading, value):
    path = write("a.csv", f"id,{heading},text\n1,{value},One.\n2,{value},Two.\n")
    assert [example.id for example in read(path, labelled=False).examples] == ["1", "2"]


def test_a_column_that_may_count_visits_gets_a_question(write, read):
    path = write("a.csv", "visit,text,codes\n1,One.,I10\n1,Two.,J18.9\n")
    with pytest.raises(InputError, match="does visit identify an admission"):
        read(path)
    assert len(read(path, admission_column="visit").examples) == 1


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (
            ["There was no evidence of", "atrial flutter."],
            "There was no evidence of atrial flutter.",
        ),
        (["No atrial fibril", "lation."], "No atrial fibrillation."),
        (["Has hyper", "tension"], "Has hypertension"),
        (["Takes ", "xyzzy and", " more"], "Takes xyzzy and more"),
        (["Takes xy", "zzyzumab", " daily"], "Takes xyzzyzumab daily"),
        (["Problems:", "No fever", "", "Gout"], "Problems:\nNo fever\n\nGout"),
        (["Allergies", "None"], "Allergies\nNone"),
        ([rtf("One\nTwo")[:42], rtf("One\nTwo")[42:]], "One\nTwo"),
    ],
)
def test_numbered_lines_are_joined_in_order(write, read, content, parts, text):
    rows = [f'7,{n},"{part}",I10\n' for n, part in enumerate(parts, 1)]
    table = "NOTE_ID,LINE,NOTE_TEXT,ICD10\n" + "8,1,Other.,I10\n".join(reversed(rows))
    corpus = read(write("a.csv", table))
    assert content(corpus) == {"7": ([text], ["I10"]), "8": (["Other."], ["I10"])}
    assert corpus.admission(0).notes[0].extracted
    notes = [{"id": 7, "line": n, "text": part} for n, part in enumerate(parts, 1)]
    assert content(read(write("a.jsonl", notes), labelled=False))["7"][0] == [text]


@pytest.mark.parametrize(
    "table",
    [
        "csn,line,text\n1,1,No sign of\n1,2,gout.\n1,1,Asthma.\n",
        "csn,line,text\n1,1,No sign of\n,2,gout.\n1,1,Asthma.\n",
        "csn,note_id,seq,text\n1,a,2,gout.\n1,a,1,No sign of\n1,b,1,Asthma.\n",
        "csn,seq,text\n1,1,No sign of\n1,2,gout.\n1,1E+00,Asthma.\n",
        "csn,text,text2\n1,No sign of,gout.\n1,Asthma.,\n",
        "csn,text\n1,No sign of\n,gout.\n1,Asthma.\n",
    ],
)
def test_other_ways_of_splitting_a_note_read_alike(write, read, content, table):
    found = content(read(write("a.csv", table), labelled=False))
    assert found == {"1": (["No sign of gout.", "Asthma."], None)}


def test_a_missing_line_is_counted_and_a_second_version_refused(write, read):
    table = "note_id,line,text,codes\n7,1,One.,I10\n7,{},Two.,I10\n"
    assert read(write("a.csv", table.format(3))).left_out == {MISSING_LINES: 1}
    with pytest.raises(InputError, match="row 3: line 1 .* comes again"):
        read(write("b.csv", table.format(1)))


def test_codes_in_an_unread_column_are_counted(write, read):
    corpus = read(write("a.csv", "text,dx1,admitting dx,zip code\nOne.,I10,R07.9,02139\n"))
    assert corpus.left_out == {UNREAD_COLUMNS: 1}


@pytest.mark.parametrize(
    ("table", "order"),
    [
        ("id,text,codes\n1,a,I10;E11.9\n", "listed"),
        ("id,text,other dx,principal dx\n1,a,E11.9,I10\n", "stated"),
        ("id,text,dx10,dx2\n1,a,E11.9,I10\n", "stated"),
        ("id,text,seq_num,code\n1,a,2,E11.9\n1,a,1,I10\n", "stated"),
        ("id,text,primary_dx_yn,code\n1,a,N,E11.9\n1,a,Y,I10\n", "stated"),
    ],
)
def test_the_principal_code_comes_first(write, read, table, order):
    corpus = read(write("a.csv", table))
    assert [label.code for label in corpus.examples[0].labels] == ["I10", "E11.9"]
    assert corpus.code_order == order


def test_sorted_codes_say_nothing_by_their_order(write, read):
    assert read(write("a.csv", "text,codes\na,E11.9;I10\n")).code_order == "none"


@pytest.mark.parametrize(
    "codes",
    [
        pl.Series([["I10", "E11.9"]], dtype=pl.Array(pl.String, 2)),
        pl.Series([[{"code": "I10", "poa": True}, {"code": "E11.9", "poa": False}]]),
        pl.Series([[["I10"], ["E11.9"]]]),
    ],
)
def test_nested_columns_give_their_codes(read, content, tmp_path, codes):
    pl.DataFrame({"text": ["a"], "codes": codes}).write_parquet(tmp_path / "a.parquet")
    assert content(read(tmp_path / "a.parquet")) == {"1": (["a"], ["E11.9", "I10"])}


@pytest.mark.parametrize("table", ["line,text\n1,a\n2,b\n", "csn,line,text\n7,1,a\n8,2,b\n"])
def test_a_column_that_numbers_the_rows_joins_nothing(write, read, table):
    corpus = read(write("a.csv", table), labelled=False)
    assert (len(corpus.examples), corpus.left_out) == (2, {})


def test_a_type_of_admission_in_the_table_of_codes_joins_no_notes(write, read, content):
    codes = write("codes.csv", "file,admission,codes\n1,Urgent,I10 E11.9 M10.9\n2,Urgent,J18.9\n")
    assert content(read(write("a.csv", "id,text\n1,One.\n2,Two.\n"), codes=codes)) == EXPECTED


@pytest.mark.parametrize(
    "line", ["Total,2,4", "H1 Total,,3", ",Page 1 of 2,", "--,----,-----", "Grand total: 2 notes,,"]
)
def test_totals_and_rules_are_counted_and_give_no_note_or_code(write, read, content, line):
    table = f"id,text,codes\n1,One.,I10\n,,E11.9\n{line}\n,,M10.9\n2,Two.,J18.9\n"
    corpus = read(write("a.xlsx", sheet(row.split(",") for row in table.splitlines())))
    assert (content(corpus), corpus.left_out) == (EXPECTED, {FOOTER: 1})


def test_a_note_may_open_as_a_total_does(write, read):
    table = "text,codes\nTotal knee replacement,81.54\nGastrectomy total,43.99\n"
    assert len(read(write("a.csv", table)).examples) == 2


def test_codes_beside_another_name_do_not_go_to_the_note_above(write, read, content):
    corpus = read(write("a.csv", "Patient Name,text,codes\nAnn,One.,I10\nBo,,E11.9\n"))
    assert (content(corpus), sum(corpus.left_out.values())) == ({"1": (["One."], ["I10"])}, 1)


def test_other_columns_of_prose_are_counted_unless_the_text_is_named(write, read, caplog):
    path = write("a.csv", "text,Addendum,codes\nOne.,She came back the next day with gout.,I10\n")
    assert read(path).left_out == {UNREAD_PROSE: 1}
    assert "not read as text: Addendum" in caplog.text
    assert read(path, text_column=("text",)).left_out == {}


def test_rows_without_a_header_are_not_one_note(write, read):
    rows = "".join(f"H{n}\tShe came in today with gout.\tM10.9\n" for n in range(3))
    with pytest.raises(InputError, match="add a header row"):
        read(write("a.txt", rows), labelled=False)
    assert len(read(write("b.txt", rows.replace("H", "")), labelled=False).examples) == 1


def test_cerners_numbered_parts_are_joined(write, read, content):
    table = "ENCNTR_ID,BLOB_SEQ_NUM,BLOB_CONTENTS\n10,2,gout.\n10,1,No sign of \n"
    corpus = read(write("a.csv", table), labelled=False)
    assert content(corpus) == {"10": (["No sign of gout."], None)}


@pytest.mark.parametrize(
    ("typed", "codes", "others"),
    [
        ("E11.9;99213;G0439;J1100", ["E11.9"], 3),
        ("E11.9;99213-25;3074F", ["E11.9"], 2),
        ("E11.9;J7613;J1100", ["E11.9", "J11.00"], 1),
        ("E119;99213;J1100", ["E11.9", "J11.00"], 1),
        ("C50.911 M8500/3 Ductal carcinoma", ["C50.911"], 1),
    ],
)
def test_hcpcs_and_morphology_codes_are_no_diagnoses(write, read, content, typed, codes, others):
    corpus = read(write("a.csv", f"text,codes\nOne.,{typed}\n"))
    assert (content(corpus)["1"][1], sum(corpus.left_out.values())) == (codes, others)
