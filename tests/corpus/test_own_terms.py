import pytest

from icdcode.codes.label import CM, OTHER, Label
from icdcode.corpus.own_terms import read_own_terms
from icdcode.storage.errors import InputError
from tests.corpus.documents import sheet

EXPECTED = (
    [("NA", "sodium"), ("PA", "B12 deficiency")],
    [("DKD", Label(CM, "E11.22")), ("DKD", Label(CM, "N18.9"))],
)
MERGED = [["Term", "Meaning"], ["NA", "sodium"], ["PA", "B12 deficiency"], ["DKD", "E11.22"]]


@pytest.mark.parametrize(
    "table",
    [
        "term,meaning,code\nNA,sodium,\nPA,B12 deficiency,\nDKD,,E11.22;N18.9\n",
        "NA,sodium\nPA,B12\xa0deficiency\nDKD,e1122\nDKD,N18.9\n",
        "NA\tsodium\nPA\tB12 deficiency\nDKD\t\tE11.22\tN18.9\n",
        "\ufeffWard list\r\n\r\nAcronym;Full form;Dx code\r\nNA;sodium;NULL\r\n"
        "PA;B12 deficiency;-\r\nDKD;N/A;E11.22 - Diabetic kidney disease\r\n;;N18.9\r\n",
        "ICD 1,ICD 2,Stands for,Abbr.\n,,sodium,NA\n,,B12 deficiency,PA\nE11.22,N18.9,,DKD\n",
        "term,meaning\nNA,sodium\nPA,B12 deficiency\nDKD,E11.22 Diabetes\nditto,N18.9\n",
        sheet([*MERGED, ["", "N18.9"]], ["A4:A5"]),
    ],
    ids=range(7),
)
def test_a_table_is_read_as_people_save_it(write, table):
    path = write("terms.csv" if isinstance(table, str) else "terms.xlsx", table)
    assert read_own_terms(path, [CM]) == EXPECTED


def test_terms_that_are_not_filled_in_are_counted(write, caplog):
    path = write("terms.csv", "term,meaning\nCardiology,\nAF,atrial fibrillation\n")
    assert read_own_terms(path, [CM]).meanings == [("AF", "atrial fibrillation")]
    assert "1 terms with neither meaning nor code" in caplog.text


def test_opaque_labels_come_only_from_the_column_of_codes(write):
    path = write("terms.csv", "term,meaning,label\nAF,fibrillation,Heart disease\n")
    assert read_own_terms(path, [OTHER]) == (
        [("AF", "fibrillation")],
        [("AF", Label(OTHER, "Heart disease"))],
    )


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("term,code\nAF,I48.99\n", "row 2: its code is not"),
        ("AF,I48.99\n", "row 1: its code is not"),
        ("term,ward\nAF,A\n", "not a table of terms"),
        ("term,meaning\n,gout\n", "row 2 lacks a term"),
        ("AF\nDM\n", "gives no term a meaning"),
        ("MD,Ménière\n".encode("cp1252"), "Save it as UTF-8"),
        ("MD,Ménière\n".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(write, table, message):
    with pytest.raises(InputError, match=message):
        read_own_terms(write("terms.csv", table), [CM])
