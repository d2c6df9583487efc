import gzip

import openpyxl
import polars as pl
import pytest

from icdcode.storage.errors import InputError

SEPSIS, DIABETES = 'Sepsis, "florid".\nSeen by Dr Müller.', "Diabetes."
QUOTED = '"Sepsis, ""florid"".\nSeen by Dr Müller."'
EXPECTED = {"1": ([SEPSIS], ["038.9", "427.31"]), "2": ([DIABETES], ["250.00"])}
CSV = f"id,text,codes\n1,{QUOTED},038.9;427.31\n2,Diabetes.,250.00\n3,Uncoded.,\n"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "table",
    [
        CSV,
        "\ufeff" + CSV + "\n,,\n\n(3 rows)\n",
        "Discharge summary,,\nExported 2024-01-02,,\n\n" + CSV,
        f"sep=;\nNote ID; Note Text ;ICD-9 Codes\n1.0;{QUOTED};0389 42731\n2.0;Diabetes.;25000\n",
        f"id, text, codes\n1, {QUOTED}, 038.9|427.31\n2, Diabetes., 250.00\n",
        f"ID\tNOTE\tDX1\tDX 2\n1\t{QUOTED}\t038.9\t427.31\n2\tDiabetes.\t250.00\n"
        "3\tx\tNULL\tNULL\n",
        f"encounter_id,text,icd_code\n1,{QUOTED},038.9\n2,Diabetes.,250.00\n1,{QUOTED},427.31\n",
        f"text,code\n{QUOTED},038.9\nDiabetes.,250.00\n{QUOTED},427.31\n",
        f"row_id,text,code\n1,{QUOTED},038.9\n2,Diabetes.,250.00\n3,{QUOTED},427.31\n",
        f",id,text,codes\n0,1,{QUOTED},\"['038.9', '427.31']\"\n1,2,Diabetes.,['250.00']\n",
        f'id,text,diagnosis,icd code\n1,{QUOTED},Sepsis,"038.9, 427.31"\n'
        '2,Diabetes.,DM,="250.00"\n',
        f"id,text,dx1,dx2,proc1\n1,{QUOTED},0389,42731,3893\n2,Diabetes.,25000,,\n",
    ],
    ids=range(12),
)
def test_tables_as_people_save_them_read_alike(write, read, content, table):
    assert content(read(write("notes.csv", table))) == EXPECTED


def test_every_format_reads_alike(write, read, content, tmp_path):
    frame = pl.DataFrame(
        {"id": [1.0, 2.0, 3.0], "text": [SEPSIS, DIABETES, "x"], "other": [{"a": 1}] * 3}
        | {"codes": [["038.9", "427.31"], ["250.00"], None]}
    )
    frame.write_parquet(tmp_path / "notes [1].parquet")
    rows = [["Export"], [], ["id", "text", "dx1", "dx2"], [1, SEPSIS, "038.9", 427.31]]
    book = workbook(
        tmp_path / "notes.xlsx", About=[["Notes"]], Data=[*rows, [2, DIABETES, "250.00"]]
    )
    zipped = write("notes.csv.gz", gzip.compress(CSV.encode()))
    for path in (tmp_path / "notes [1].parquet", book, zipped):
        assert content(read(path)) == EXPECTED
    assert content(read(write("a.csv", CSV.encode("cp1252")), encoding="cp1252")) == EXPECTED


def test_flags_name_unusual_columns(write, read, content):
    path = write("notes.csv", "Fall,Anamnese,Verlauf,HD,ND 1\n7,Fieber,Besser,A41.9,I10\n")
    with pytest.raises(InputError, match="--text_column"):
        read(path)
    flags = {"text_column": ("anamnese", "Verlauf"), "code_columns": ("HD", "nd*")}
    corpus = read(path, id_column="Fall", **flags)
    assert content(corpus) == {"7": (["Fieber\n\nBesser"], ["A41.9", "I10"])}
    with pytest.raises(InputError, match="no column MRN for --patient_column"):
        read(path, patient_column="MRN", **flags)


def test_a_misleading_heading_can_be_set_aside(write, read):
    path = write("notes.csv", "mrn,visit,text,codes\n7,1,a,I10\n8,1,b,I10\n")
    assert len(read(path, admission_column="none").examples) == 2


def test_headings_tell_diagnoses_from_procedures(write, read, content):
    path = write("notes.csv", "id,text,dx1,proc1\n1,a,4019,4019\n2,b,4280,\n")
    both = read(path, kinds=("diagnosis", "procedure"))
    assert content(both)["1"][1] == ["40.19", "401.9"]
    assert content(read(path, kinds=("procedure",))) == {"1": (["a"], ["40.19"]), "2": (["b"], [])}


def test_opaque_labels_keep_their_spaces_and_numbers(write, read, content):
    path = write("notes.csv", 'text,labels\na,"1,2"\nb,Type 2;B12 C10\n')
    assert content(read(path, code_system="other")) == {
        "1": (["a"], ["1", "2"]),
        "2": (["b"], ["B12 C10", "Type 2"]),
    }


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("id,text,codes\n1,Quill, again,I10\n", "row 2: 4 cells under 3 headings"),
        ('id,text,codes\n1,"Quill,I10\n2,"b",I10\n', "row 2: a quotation mark"),
        ('id,text,codes\n1,a,I10\n2,"Quill', "row 3: a quotation mark"),
        ("id,codes,text\n1,I10,Mrs\nQuill is well\n2,I10,b\n", "row 3: part of a row"),
        ("id,text,codes\n1,Mrs\nQuill is well,I10\n", "row 3: part of a row"),
        ("id,text,codes\n1.23457E+11,Quill,I10\n", "row 2: a spreadsheet has rounded"),
        ("id;text;code\n1;Quill;401,9\n", r"row 2 \(401,9\).*spreadsheet"),
        ("id,text,dx1,dx2\n1,a,401.9,038.9\n2,b,250.0,V10.3\n", r"row 3 \(250.0\).*spreadsheet"),
        ("id,text\n1,Quill\n", "no column of codes among id, text"),
        ("id,note,report,codes\n1,a,b,I10\n", "could be in any of note, report"),
        ('id,blurb,codes\n1,"Quill\nSummary\nwell",I10\n', "--text_column"),
        ("visit,mrn,text,codes\n1,7,a,I10\n1,8,b,I10\n", "row 3: the patient differs"),
    ],
    ids=range(12),
)
def test_a_damaged_table_is_refused_with_its_cause(write, read, table, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(write("notes.csv", table))
    assert "Quill" not in str(refusal.value)


def test_a_workbooks_number_is_doubted_even_beside_text_cells(read, tmp_path):
    rows = [[], ["id", "text", "code"], [123456789012345, "a", "038.9"], [2, "b", 250.00]]
    with pytest.raises(InputError, match=r"sheet Data, row 4 \(250\).*spreadsheet"):
        read(workbook(tmp_path / "a.xlsx", Data=rows))
    assert read(workbook(tmp_path / "b.xlsx", Data=rows[:3])).examples[0].id == "123456789012345"


def test_a_sheet_must_be_chosen_and_cut_cells_are_counted(read, tmp_path):
    old, new = ([["text", "codes"], [text, "I10"]] for text in ("a", "b" * 32_767))
    path = workbook(tmp_path / "notes.xlsx", Old=old, New=new)
    with pytest.raises(InputError, match="Old, New could be meant.*--sheet"):
        read(path)
    assert [read(path, sheet=name).cut_by_excel for name in ("Old", "New")] == [0, 1]


def test_codes_may_be_on_another_sheet(read, content, tmp_path):
    notes, codes = [["visit", "note"], [1, "a"]], [["visit", "code"], [1, "I10"]]
    path = workbook(tmp_path / "notes.xlsx", Notes=notes, Codes=codes)
    assert content(read(path, codes_sheet="Codes")) == {"1": (["a"], ["I10"])}


def test_a_separate_table_joins_by_admission(write, read, content):
    notes = write("notes.csv", "note_id,visit_id,text\n8,7,a\n9,7,b\n7,8,c\n")
    table = "id,visit_id,type,code\n1,7,DX,4019\n2,7,DX,4019\n3,7,PX,3893\n4,5,DX,4280\n"
    corpus = read(notes, codes=write("codes.csv", table))
    assert content(corpus) == {"7": (["a", "b"], ["401.9"])}
    assert corpus.left_out == {
        "rows of codes that match no note": 1,
        "examples that were never coded": 1,
        "codes of a kind that --kinds does not name": 1,
    }
    with pytest.raises(InputError, match="row 2: the id fits more than one admission"):
        read(notes, codes=write("codes.csv", "id,code\n7,I10\n"))
    with pytest.raises(InputError, match="No id in"):
        read(notes, codes=write("codes.csv", "visit_id,code\n007,I10\n"))


def test_text_files_take_admission_and_patient_from_the_table_of_codes(
    write, read, content, tmp_path
):
    for name, text in {
        "A.txt": "one\r\n",
        "2023/b.txt": "two",
        "._A.txt": "x",
        "c.txt": "three",
    }.items():
        write(f"notes/{name}", text)
    codes = write("notes/codes.csv", "file,visit,mrn,codes\nA.txt,v,p,I10\nb,v,p,I10\nc,w,q,[]\n")
    corpus = read(tmp_path / "notes", codes=codes)
    assert content(corpus) == {"v": (["one\r\n", "two"], ["I10"]), "w": (["three"], [])}
    assert [example.patient for example in corpus.examples] == ["p", "q"]


def test_a_folder_of_tables_takes_splits_from_their_names(write, read, tmp_path):
    for name in ("train", "val"):
        write(f"parts/{name}.csv", f"text,codes\n{name} note,I10\n")
    assert [example.split for example in read(tmp_path / "parts").examples] == ["train", "dev"]


@pytest.mark.parametrize(
    ("later", "earlier"),
    [
        ("02/03/2019 08:00", "14/02/2019 09:00"),
        ("3/2/19 8:00 AM", "2/14/19 9:00 PM"),
        ("2.3.2019", "14.2.2019"),
        ("2 Mar 2019", "February 14 2019"),
        ("201903020800", "201902140900"),
        ("43526.33", "43510.5"),
        ("1551513600", "1550134800"),
    ],
)
def test_dates_order_notes_however_they_are_spelt(write, read, later, earlier):
    table = f"visit,date,text,codes\n1,{later},b,I10\n1,{earlier},a,I10\n"
    notes = read(write("notes.csv", table)).admission(0).notes
    assert [(n.text, n.time[:10]) for n in notes] == [("a", "2019-02-14"), ("b", "2019-03-02")]


def test_an_ambiguous_date_is_refused_only_where_order_depends_on_it(write, read, content):
    table = "visit,date,text,codes\n1,01/02/2024,a,I10\n{},02/01/2024,b,I10\n"
    assert read(write("apart.csv", table.format(2))).admission(0).notes[0].time is None
    together = write("together.csv", table.format(1))
    with pytest.raises(InputError, match="--date_order"):
        read(together)
    assert content(read(together, date_order="dmy"))["1"][0] == ["b", "a"]


@pytest.mark.parametrize("note", ['"Better" he said.', '"Better, he said.', '"No" and "yes"'])
@pytest.mark.parametrize("later", ["Gout.", 'Says "gout".'])
def test_an_unquoted_tsv_keeps_a_notes_own_quotation_marks(write, read, content, note, later):
    path = write("a.tsv", f"id\ttext\tcodes\n1\t{note}\tI10\n2\t{later}\tM10.9\n3\tFlu.\tJ11.1")
    assert [texts for texts, _ in content(read(path)).values()] == [[note], [later], ["Flu."]]


@pytest.mark.parametrize("rows", ['1\t"Well.\n2\tIs 70"\n', '1\t"Well.\nAnd\n', '1\t"Wel'])
def test_a_tsv_that_may_or_may_not_be_quoted_is_refused(write, read, rows):
    with pytest.raises(InputError, match=r"row 2: .*quotation mark"):
        read(write("a.tsv", f"id\ttext\n{rows}"), labelled=False)
