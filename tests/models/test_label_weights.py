import pytest

from icdcode.codes.label import Label
from icdcode.models.label_weights import label_weights
from icdcode.storage.errors import InputError

LABELS = [Label("icd10_diagnosis", code) for code in ("J18.9", "R50.9", "I10")]


def test_causes_halves_the_symptoms():
    assert label_weights("causes", LABELS).tolist() == [1, 0.5, 1]


def test_a_table_weighs_its_codes_and_leaves_the_rest(tmp_path):
    path = tmp_path / "weights.csv"
    path.write_text("code;weight\nj189;2,5\nI10;0.25\n")
    assert label_weights(str(path), LABELS).tolist() == [2.5, 1, 0.25]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("I10,high", "weight of I10"),
        ("I10,-1", "weight of I10"),
        ("I10,nan", "weight of I10"),
        ("K35.80,2", "no code of the training notes"),
    ],
)
def test_a_table_that_cannot_apply_is_refused(tmp_path, row, message):
    path = tmp_path / "weights.csv"
    path.write_text(f"code,weight\n{row}\n")
    with pytest.raises(InputError, match=message):
        label_weights(str(path), LABELS)
