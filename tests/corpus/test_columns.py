import pytest

from icdcode.corpus.columns import code_columns


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("dx1,dx1_poa,dx1_description,DX 2,Dx3 Code,zip_code,PR", "dx1,DX 2,Dx3 Code"),
        ("DIAG_01,DIAG_02,proc1,admitting diagnosis", "DIAG_01,DIAG_02,proc1"),
        ("diagnosis_1,diagnosis_code_1,diagnosis_2", "diagnosis_code_1,diagnosis_2"),
        ("Diagnosis,ICD-10", "ICD-10"),
        (
            "Primary diagnosis code,Secondary diagnoses",
            "Primary diagnosis code,Secondary diagnoses",
        ),
        ("labels,icd_version,ICD9_DGNS_CD_1", "labels,ICD9_DGNS_CD_1"),
    ],
)
def test_columns_of_codes_are_told_from_columns_about_codes(header, expected):
    names = header.split(",")
    assert [names[column.position] for column in code_columns(names, ())] == expected.split(",")


def test_icd9_is_a_revision_unless_the_columns_are_counting():
    assert [column.revision for column in code_columns(["icd9", "icd10"], ())] == ["9", "10"]
    assert {column.revision for column in code_columns([f"icd{n}" for n in range(1, 11)], ())} == {
        ""
    }
