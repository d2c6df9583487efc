import pytest

from icdcode.corpus.selection import COPIES, NO_CHOSEN_LABEL, UNLISTED, select
from icdcode.corpus.source import Task
from icdcode.storage.errors import InputError

CODED = [
    ("train", ["401.9", "401.1", "428.0"]),
    ("train", ["401.9"]),
    ("train", ["486"]),
    ("validation", ["428.0", "401.9"]),
    *[("TEST", ["584.9"])] * 4,
]
NOTES = [{"text": f"note {n}", "split": s, "codes": codes} for n, (s, codes) in enumerate(CODED)]


@pytest.fixture
def chosen(write, read):
    return lambda notes, **flags: select(read(write("notes.jsonl", notes)), Task(**flags))


def codes(selection):
    return [label.code for label in selection.labels[: selection.chosen]]


def test_the_top_labels_are_counted_without_test_notes(chosen):
    selection = chosen(NOTES, top=2)
    assert codes(selection) == ["401.9", "428.0"]
    assert len(selection.labels) == 5 and selection.closed
    assert selection.targets[:4, :2].toarray().tolist() == [[1, 1], [1, 0], [0, 0], [1, 1]]
    assert "584.9" not in codes(chosen(NOTES))


def test_a_category_counts_once_per_admission(chosen):
    selection = chosen(NOTES, level="category", top=1)
    assert (codes(selection), selection.targets[:, 0].sum()) == (["401"], 3)


def test_notes_without_a_chosen_label_stay_unless_asked_and_are_then_counted(chosen):
    assert len(chosen(NOTES, top=1).examples) == 8
    selection = chosen(NOTES, top=1, require_label=True)
    assert (selection.examples.tolist(), selection.left_out) == ([0, 1, 3], {NO_CHOSEN_LABEL: 5})


def test_a_minimum_count_or_a_list_fixes_the_labels(chosen, write):
    assert codes(chosen(NOTES, min_count=3)) == ["401.9", "584.9"]
    assert codes(chosen(NOTES, label_list=write("list.txt", "0389\n4280\n"))) == ["428.0", "038.9"]
    with pytest.raises(InputError, match="Lower --min_count"):
        chosen(NOTES, min_count=5)


def test_a_patient_in_two_splits_is_an_error(chosen):
    notes = [note | {"patient": "p77" if n in (1, 5) else n} for n, note in enumerate(NOTES)]
    with pytest.raises(InputError, match="line 2 is in train and .*line 6 in test"):
        chosen(notes)


def test_the_training_copy_of_a_test_note_is_left_out(chosen):
    selection = chosen([*NOTES, NOTES[-1] | {"split": "train"}])
    assert (selection.examples.tolist(), selection.left_out) == ([*range(8)], {COPIES: 1})


def test_patients_and_identical_texts_are_never_parted(chosen):
    # Notes 0 and 1 share a patient, and 1 and 2 a text; and so on in fours.
    notes = [
        {"patient": n // 2, "text": f"note {n - (n % 4 == 2)}", "codes": ["I10"]}
        for n in range(200)
    ]
    selection = chosen(notes)
    fours = selection.split.reshape(50, 4)
    assert (fours == fours[:, :1]).all()
    assert [(selection.split == part).sum() for part in range(3)] == [160, 20, 20]
    assert (chosen(notes).split == selection.split).all()
    assert (chosen(notes, split_seed=1).split != selection.split).any()


def test_dev_comes_from_train_and_unmarked_notes_follow_their_patient(chosen):
    notes = [{"text": f"note {n}", "codes": ["I10"], "patient": n // 2} for n in range(22)]
    notes[0]["split"] = "test"
    split = chosen(notes).split
    assert split[:2].tolist() == [2, 2]
    assert sorted(split[2:].tolist()) == [0] * 18 + [1] * 2


def test_three_notes_make_three_splits_and_fewer_get_a_message(chosen):
    notes = [{"text": text, "codes": ["I10"]} for text in "abc"]
    assert sorted(chosen(notes).split) == [0, 1, 2]
    with pytest.raises(InputError, match="too few patients"):
        chosen(notes[:2])


def test_lists_replace_the_files_own_splits(chosen, write, tmp_path):
    for name, ids in {"train": "hadm_id\n5\n6\n", "dev": "1\n", "test": "2.0\n"}.items():
        write(f"lists/{name}_full.csv", ids)
    selection = chosen(NOTES, splits=(str(tmp_path / "lists"),))
    assert (selection.examples.tolist(), selection.split.tolist()) == ([0, 1, 4, 5], [1, 2, 0, 0])
    assert selection.left_out == {UNLISTED: 4}
    write("lists/dev_50.csv", "1\n")
    with pytest.raises(InputError, match="list the same split"):
        chosen(NOTES, splits=(str(tmp_path / "lists"),))
    with pytest.raises(InputError, match="row 3: this id is in another split too"):
        chosen(NOTES, splits=(write("all.csv", "id,split\n1,train\n1,test\n"),))
