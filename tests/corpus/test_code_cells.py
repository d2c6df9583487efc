import pytest

from icdcode.codes.label import CM, WHO
from icdcode.corpus.labelling import IN_REMARKS
from icdcode.storage.errors import InputError

BOTH = ("diagnosis", "procedure")


@pytest.fixture
def coded(write, read):
    def read_cells(*cells, heading="codes", **flags):
        quoted = ['"' + cell.replace('"', '""') + '"' for cell in cells]
        rows = "".join(f"n{n},Note {n},{cell}\n" for n, cell in enumerate(quoted))
        return read(write("notes.csv", f"id,text,{heading}\n{rows}"), **flags)

    return read_cells


def codes(corpus):
    return " ".join(label.code for example in corpus.examples for label in example.labels)


@pytest.mark.parametrize(
    "cell",
    [
        "M10.9 - Gout, unspecified; I10 - Essential (primary) hypertension",
        "M10.9 Gout, unspecified, I10 Essential (primary) hypertension",
        "M10.9: Gout; chronic\nI10: Hypertension",
        "M109 Gout I10 Hypertension",
        "Gout, unspecified (M10.9), Hypertension [I10]",
        "(M10.9) Gout; Hypertension - I10",
        "1. M10.9\n2. I10",
        "ICD-10-CM: M10.9, ICD-10-CM: I10",
        "M10.9^Gout^I10|I10^Hypertension^I10",
        "M10.9 (POA-Y); I10 (POA: N)",
        "M10.9-Y, I10-1",
        "M109 Y I10 N",
        "M109|Y|I10|N",
        "M109Y;I10N",
        "M10.9* and I10.-",
        'c("M10.9", "I10")',
        "['M10.9 - Gout, unspecified' 'I10 - Hypertension']",
        '[{"code": "M10.9", "title": "Gout"}, {"code": "I10"}]',
    ],
)
def test_codes_are_found_beside_titles_and_flags(coded, write, read, cell):
    assert codes(coded(cell)) == "M10.9 I10"
    assert codes(read(write("a.jsonl", [{"text": "x", "codes": [cell]}]))) == "M10.9 I10"


@pytest.mark.parametrize(
    "cell",
    [
        "E53.8 - Vitamin B12 deficiency",
        "Z3A.38 38 weeks gestation of pregnancy",
        "S22.080A Fracture of T11, T12",
        "Z68.41 Body mass index [BMI] 40.0-44.9, adult",
        "765.09 - Extreme immaturity, 2,500 grams and over",
        "765.03 Extreme immaturity, 750-999 grams",
    ],
)
def test_no_word_of_a_title_is_taken_for_a_code(coded, cell):
    assert codes(coded(cell)) == cell.split()[0]


@pytest.mark.parametrize("cell", ["I10; gout", "I10-I15", "I10 Hypertension, M1O,9X Gout; x9 Flu"])
def test_what_is_neither_code_nor_title_is_refused(coded, cell):
    with pytest.raises(InputError, match="row 2"):
        coded(cell, "E11.9")


def test_opaque_labels_keep_what_looks_like_a_title(coded):
    labels = ["100 Club", *(f"Ward {letter}" for letter in "abcdefg")]
    assert [example.labels[0].code for example in coded(*labels).examples] == labels


@pytest.mark.parametrize(
    ("cells", "system", "expected"),
    [
        (["W10.0", "W02", "E14.9"], WHO, "W10.0 W02 E14.9"),
        (["A17.0†G01*", "I10"], WHO, "A17.0 G01 I10"),
        (["A17.0+ G01*", "I10"], WHO, "A17.0 G01 I10"),
        (["A170D", "G01XA", "W19X"], WHO, "A17.0 G01 W19"),
        (["I10.X", "R51X", "J18.9"], WHO, "I10 R51 J18.9"),
        (["I48.9", "K35.8", "I10"], WHO, "I48.9 K35.8 I10"),
        (["I10", "E11.9", "J18.9"], CM, "I10 E11.9 J18.9"),
        (["R51", "M54.5", "E11.99"], CM, "R51 M54.5 E11.99"),
        (["I10X", "W19.XXXA", "E14.9", "S72.001A"], CM, "I10 W19.XXXA E14.9 S72.001A"),
        (["I48", "W19", "J45"], CM, "I48 W19 J45"),
        (["4019Y", "486XX", "42731"], "icd9_diagnosis", "401.9 486 427.31"),
        (["270346.0", "16070", "0DTJ4ZZ"], "icd10_procedure", "0270346 0016070 0DTJ4ZZ"),
        (["99213", "36415", "80053"], "other", "99213 36415 80053"),
    ],
)
def test_the_system_that_fits_best_is_chosen(coded, cells, system, expected):
    corpus = coded(*cells)
    assert (corpus.systems, codes(corpus)) == ((system,), expected)


def test_a_flag_or_heading_settles_the_edition(coded):
    assert coded("I10", code_system=WHO).systems == (WHO,)
    assert coded("W02", heading="ICD-10-CM").systems == (CM,)


@pytest.mark.parametrize("icd", ["I10", "401.9", "4019;42731"])
def test_cpt_codes_among_icd_codes_are_counted(coded, icd):
    corpus = coded(f"{icd};99213")
    assert len(corpus.examples[0].labels) == len(icd.split(";"))
    assert corpus.left_out == {"codes of CPT or another system that is not ICD": 1}


def test_cpt_codes_are_not_accepted_as_icd9(coded):
    with pytest.raises(InputError, match="CPT"):
        coded("99213", "36415", code_system="icd9_diagnosis")


def test_among_dotted_codes_three_digits_are_a_diagnosis(coded):
    labels = coded("96.04;311;496;401.9", kinds=BOTH).examples[0].labels
    assert [label.code for label in labels] == ["311", "496", "401.9", "96.04"]


def test_a_dictionarys_name_says_the_kind_of_its_codes(coded, write):
    table = write("D_ICD_DIAGNOSES.csv", "icd9_code,short_title,long_title\n4019,HTN,High\n")
    corpus = coded("401.9;40.19", kinds=BOTH, descriptions=table)
    assert corpus.descriptions == {("icd9_diagnosis", "401.9"): "High"}


def test_codes_that_an_audit_cannot_use_are_counted(coded):
    flags = {"labelled": False, "systems": [CM]}
    (reason,) = coded("401.9", "I10", **flags).left_out
    assert reason == "audits of examples coded in ICD-9, which is not the model's revision"
    assert sum(coded("I10;what", **flags).left_out.values()) == 2


def test_a_number_that_no_zero_makes_a_pcs_code_is_refused(coded):
    with pytest.raises(InputError, match=r"row 2 \(999999\).*spreadsheet"):
        coded("999999", "0DTJ4ZZ", heading="icd10_pcs")


@pytest.mark.parametrize(
    ("cell", "mentioned"),
    [
        ("E11.9 (was E10.9); I10", 1),
        ("E11.9\n(was E10.9)\nI10", 1),
        ("E11.9 [not E10.9; or E13.9], I10", 2),
        ("E11.9 - Diabetes, type 2 (E10.9 excluded), I10", 1),
        ("Diabetes (E11.9) (was E10.9), Hypertension (I10)", 1),
        ("Diabetes (E11.9, I10)", 0),
        ("Diabetes (ICD-10: E11.9), Hypertension (ICD-10: I10)", 0),
    ],
)
def test_a_code_in_a_remark_is_counted_and_not_recorded(coded, cell, mentioned):
    corpus = coded(cell)
    assert (codes(corpus), corpus.left_out.get(IN_REMARKS, 0)) == ("E11.9 I10", mentioned)


def test_the_asterisk_code_of_a_pair_is_no_remark(coded):
    assert codes(coded("A17.0† Tuberculous meningitis (G01*)")) == "A17.0 G01"


@pytest.mark.parametrize(
    ("cell", "audited"),
    [
        ("S72.001A", False),
        ("E11.65;I50.22;I10;J45.909;N18.30", False),
        ("I10;E11.9;J18.9;M10.9;K21.9", True),
        ("I10.00;E11.90;E11.20;J44.10;I50.13", True),  # Germany's fifth characters.
    ],
)
def test_a_model_of_whos_icd10_audits_no_icd10_cm_codes(coded, caplog, cell, audited):
    corpus = coded(cell, labelled=False, systems=[WHO])
    assert (corpus.examples[0].labels is not None) == audited
    assert ("gives WHO's ICD-10 and they are ICD-10-CM" in caplog.text) != audited
