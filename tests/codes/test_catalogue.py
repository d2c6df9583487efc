import pytest

from icdcode.codes.catalogue import (
    ancestors,
    billable,
    chapter,
    describe,
    is_symptom,
    standing,
    synonyms,
)
from icdcode.codes.label import CM, WHO, Label


@pytest.mark.parametrize(
    ("system", "code", "description", "in_chapter"),
    [
        ("icd9_diagnosis", "427.31", "Atrial fibrillation", "circulatory"),
        ("icd9_diagnosis", "424", "Other diseases of endocardium", "circulatory"),
        ("icd9_diagnosis", "V45.81", "Aortocoronary bypass status", "Factors"),
        ("icd9_procedure", "96.04", "Insertion of endotracheal tube", "Miscellaneous"),
        ("icd10_diagnosis", "I10", "Essential (primary) hypertension", "circulatory"),
        ("icd10_diagnosis", "E11", "Type 2 diabetes mellitus", "Endocrine"),
        ("icd10_diagnosis", "O9A", "Maternal malignant neoplasms", "Pregnancy"),
        ("icd10_procedure", "0DTJ", "Resection of Appendix", "surgical"),
    ],
)
def test_codes_and_prefixes_are_described(system, code, description, in_chapter):
    assert describe(Label(system, code)).startswith(description)
    assert in_chapter in chapter(Label(system, code))


def test_unknown_and_opaque_codes_have_no_description():
    assert describe(Label("icd9_diagnosis", "401.77")) == ""
    assert describe(Label("other", "427.31")) == chapter(Label("other", "427.31")) == ""


def test_symptoms_are_their_own_chapter():
    codes = ["779.9", "780.60", "799.9", "800.00"]
    assert [is_symptom(Label("icd9_diagnosis", c)) for c in codes] == [False, True, True, False]
    assert is_symptom(Label("icd10_diagnosis", "R50.9"))


def test_ancestors_end_with_the_category():
    assert [label.code for label in ancestors(Label("icd9_diagnosis", "427.31"))] == [
        "427.3",
        "427",
    ]
    assert [label.code for label in ancestors(Label("icd10_procedure", "0DTJ"))] == ["0DT"]
    assert ancestors(Label("icd10_diagnosis", "I10")) == []


def test_synonyms_are_inclusion_terms_and_short_titles():
    assert "high blood pressure" in synonyms(Label("icd10_diagnosis", "I10"))
    assert synonyms(Label("icd9_diagnosis", "401.9")) == ["Hypertension NOS"]


@pytest.mark.parametrize(
    ("system", "code", "expected", "complete", "title"),
    [
        (CM, "E66.813", "current", True, "Obesity, class 3"),
        (CM, "W19.XXXA", "current", True, "Unspecified fall, initial encounter"),
        (CM, "G35", "retired", False, "Multiple sclerosis"),
        (CM, "M54.5", "retired", False, "Low back pain"),
        (CM, "E11", "incomplete", False, "Type 2 diabetes mellitus"),
        (CM, "I10.99", "unknown", False, ""),
        ("icd9_diagnosis", "038.1", "incomplete", False, "Staphylococcal septicemia"),
        ("icd9_diagnosis", "276.5", "incomplete", False, "Volume depletion"),
        ("icd9_diagnosis", "780.6", "incomplete", False, "Fever"),
        (WHO, "D64.9", "current", True, "Anaemia, unspecified"),
        (WHO, "S72.00", "current", True, "Fracture of neck of femur"),
        (WHO, "W10.0", "current", True, "Fall on and from stairs and steps"),
        (WHO, "I50", "incomplete", False, "Heart failure"),
        ("other", "cats", "current", None, ""),
    ],
)
def test_a_code_is_current_retired_incomplete_or_unknown(system, code, expected, complete, title):
    label = Label(system, code)
    assert (standing(label), billable(label), describe(label)) == (expected, complete, title)


def test_who_codes_borrow_terms_only_from_a_code_of_the_same_title():
    assert "high blood pressure" in synonyms(Label(WHO, "I10"))
    assert synonyms(Label(WHO, "I50.0")) == []
