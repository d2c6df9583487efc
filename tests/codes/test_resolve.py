import pytest

from icdcode.codes.resolve import Seen, resolve
from icdcode.codes.written import Written
from icdcode.storage.errors import InputError


def resolved(texts, systems=(), kinds=("diagnosis",), column="", trusted=False):
    codes = {Written(text, column=column): Seen(f"row {n}") for n, text in enumerate(texts, 2)}
    labels = resolve(codes, systems, kinds, trusted=trusted).values()
    return [label and " ".join(label) for label in labels]


@pytest.mark.parametrize(
    ("texts", "first"),
    [
        (["4019", "42731"], "icd9_diagnosis 401.9"),
        (["9604", "9671", "3893"], "icd9_procedure 96.04"),
        (["V10", "401.9"], "icd9_diagnosis V10"),
        (["V10", "I10"], "icd10_diagnosis V10"),
        (["E8798", "V4581"], "icd9_diagnosis E879.8"),
        (["0213", "0dtj4zz"], "icd10_procedure 0213"),
        (["Cardiac", "renal", "drug"], "other Cardiac"),
    ],
)
def test_the_whole_corpus_settles_the_system(texts, first):
    assert resolved(texts)[0] == first


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["4019"], "either diagnoses or procedures"),
        (["V10"], "either ICD-9 or ICD-10"),
        (["401.9", "428.0", "I10"], r"2 ICD-9 codes \(first at row 2\) and 1 ICD-10 codes"),
        (["401.9", "428.0", "38.9"], r"row 4 \(38.9\).*spreadsheet.*--kinds=diagnosis,procedure"),
        (["0DTJ4ZZ", "3.00E+305"], r"row 3 \(3.00E\+305\).*spreadsheet"),
    ],
)
def test_doubt_is_refused_with_the_row_and_the_remedy(texts, message):
    with pytest.raises(InputError, match=message):
        resolved(texts)


@pytest.mark.parametrize("damaged", [["401.9", "250"], ["401.9", "250.4"], ["42731", "389"]])
def test_zeros_lost_to_a_spreadsheet_are_refused_unless_trusted(damaged):
    with pytest.raises(InputError, match="row 3.*spreadsheet.*--trust_codes"):
        resolved(damaged, column="dx")
    assert len(resolved(damaged, column="dx", trusted=True)) == 2


def test_incomplete_codes_pass_where_zeros_have_survived_or_all_are_categories():
    assert resolved(["276.5", "038.9"], column="dx")[0] == "icd9_diagnosis 276.5"
    assert resolved(["250", "428", "V45"], column="dx")[0] == "icd9_diagnosis 250"


def test_both_kinds_share_a_column_if_each_code_is_clear():
    both = ("diagnosis", "procedure")
    assert resolved(["401.9", "40.19"], kinds=both) == [
        "icd9_diagnosis 401.9",
        "icd9_procedure 40.19",
    ]
    with pytest.raises(InputError, match=r"\(4019\): either a diagnosis or a procedure"):
        resolved(["42731", "4019"], kinds=both)


def test_a_chosen_revision_sets_the_other_aside():
    assert resolved(["401.9", "I10"], ["icd10_diagnosis"]) == [None, "icd10_diagnosis I10"]


def test_words_among_the_codes_are_not_quoted():
    with pytest.raises(InputError, match="row 3: not an ICD-9") as refusal:
        resolved(["401.9", "Mrs Quill has chest pain"])
    assert "Quill" not in str(refusal.value)
