import pytest

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import Label, category, parse


@pytest.mark.parametrize(
    ("system", "text", "code", "head"),
    [
        ("icd9_diagnosis", "0389", "038.9", "038"),
        ("icd9_diagnosis", "25000", "250.00", "250"),
        ("icd9_diagnosis", "486", "486", "486"),
        ("icd9_diagnosis", "486.", "486", "486"),
        ("icd9_diagnosis", "v4581", "V45.81", "V45"),
        ("icd9_diagnosis", "E8798", "E879.8", "E879"),
        ("icd9_diagnosis", "E915", "E915", "E915"),
        ("icd9_procedure", "9390", "93.90", "93"),
        ("icd9_procedure", "066", "06.6", "06"),
        ("icd10_diagnosis", " e119 ", "E11.9", "E11"),
        ("icd10_diagnosis", "I10", "I10", "I10"),
        ("icd10_diagnosis", "s72.001a", "S72.001A", "S72"),
        ("icd10_procedure", "0dtj4zz", "0DTJ4ZZ", "0DT"),
        ("icd10_procedure", "bw20", "BW20", "BW2"),
        ("other", "mesh-c06.1", "mesh-c06.1", "mesh-c06.1"),
    ],
)
def test_the_dot_goes_where_the_system_puts_it(system, text, code, head):
    assert parse(text, system) == Label(system, code)
    assert category(Label(system, code)) == Label(system, head)


@pytest.mark.parametrize(
    ("system", "text"),
    [
        ("icd9_diagnosis", "38.9"),
        ("icd9_diagnosis", "4019.0"),
        ("icd9_diagnosis", "E879.81"),
        ("icd9_procedure", "401.9"),
        ("icd10_diagnosis", "E1.19"),
        ("icd10_procedure", "0DT.J4ZZ"),
    ],
)
def test_a_misplaced_dot_is_no_code(system, text):
    assert parse(text, system) is None


def test_zeros_tell_codes_apart():
    assert parse("0389", "icd9_diagnosis") != parse("389", "icd9_diagnosis")
    assert parse("93.90", "icd9_procedure") != parse("93.9", "icd9_procedure")


def test_the_same_characters_in_another_system_are_another_label():
    assert parse("V10", "icd9_diagnosis") != parse("V10", "icd10_diagnosis")
    assert parse("3893", "icd9_diagnosis") != parse("3893", "icd9_procedure")


def test_every_code_that_cms_lists_has_a_spelling():
    # The counts of ICD-9-CM version 32.
    assert len(catalogue("icd9_diagnosis")) == 14_567
    assert len(catalogue("icd9_procedure")) == 3_882
