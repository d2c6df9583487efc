import pytest

from icdcode.codes.crosswalk import ICD9, equivalent, equivalents
from icdcode.codes.label import WHO, Label


@pytest.mark.parametrize(
    ("code", "icd9", "who"),
    [
        ("I10", "401.9", "I10"),  # Not the malignant kind, which the mappings list first.
        ("J44.9", "496", "J44.9"),
        ("I25.10", "414.01", "I25.1"),  # Not the shorter and vaguer 429.2.
        ("I50.22", "428.22", "I50.9"),
        ("I21.9", "410.91", "I21.9"),  # Newer than the mappings.
        ("N18.31", "585.3", "N18.3"),
        ("R05.9", "786.2", "R05"),
        ("E11", "250.00", "E11.9"),  # A heading.
        ("W19.XXXA", "E888.9", "W19"),
    ],
)
def test_a_code_has_its_nearest_complete_equivalent(code, icd9, who):
    assert equivalent(code, ICD9) == Label(ICD9, icd9)
    assert equivalent(code, WHO) == Label(WHO, who)


def test_other_targets_that_are_as_short_are_kept_nearest_first():
    assert [label.code for label in equivalents("I50.9", ICD9)] == ["428.9", "428.0"]


@pytest.mark.parametrize(
    ("code", "system"), [("U07.1", ICD9), ("Z68.41", WHO), ("I10", "icd9_procedure")]
)
def test_some_codes_have_no_equivalent(code, system):
    assert equivalent(code, system) is None
