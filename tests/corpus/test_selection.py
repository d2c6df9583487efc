import functools

import pytest

from icdcode.corpus.selection import COPIES, NO_CHOSEN_LABEL, REPEATS, UNLISTED, select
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


def test_a_stratified_split_parts_neither_patients_nor_identical_texts(chosen):
    # Notes 0 and 1 share a patient, and 1 and 2 a text; and so on in fours.
    notes = [
        {"patient": n // 2, "text": f"note {n - (n % 4 == 2)}", "codes": ["I10"]}
        for n in range(200)
    ]
    stratified = functools.partial(chosen, notes, split_method="stratified")
    selection = stratified()
    fours = selection.split.reshape(50, 4)
    assert (fours == fours[:, :1]).all()
    assert [(selection.split == part).sum() for part in range(3)] == [160, 20, 20]
    assert (stratified().split == selection.split).all()
    assert (stratified(split_seed=1).split != selection.split).any()


def test_dev_comes_from_train_and_unmarked_notes_follow_their_patient(chosen):
    notes = [{"text": f"note {n}", "codes": ["I10"], "patient": n // 2} for n in range(22)]
    notes[0]["split"] = "test"
    split = chosen(notes).split
    assert split[:2].tolist() == [2, 2]
    assert set(split[2:].tolist()) == {0, 1} and (split[::2] == split[1::2]).all()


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


def numbered(count, **fields):
    notes = [{"text": f"note {n}", "codes": ["I10"]} for n in range(count)]
    return [note | {name: of(n) for name, of in fields.items()} for n, note in enumerate(notes)]


def by_text(selection, notes):
    return {notes[i]["text"]: x for i, x in zip(selection.examples, selection.split, strict=True)}


@pytest.mark.parametrize("fields", [{}, {"patient": lambda n: f"p{n % 170}"}])
def test_no_note_changes_split_as_others_arrive_in_any_order(chosen, fields):
    notes = numbered(400, **fields)
    before = by_text(chosen(notes[:150]), notes)
    after = by_text(chosen(notes[::-1]), notes[::-1])
    assert before.items() <= after.items()
    assert set(before.values()) == {0, 1, 2}


def test_a_further_source_moves_no_patient(write, read):
    notes = numbered(300, patient=lambda n: f"p{n % 200}")
    first, more = write("first.jsonl", notes[:150]), write("more.jsonl", notes[150:])
    before, after = (select(read(first, more_notes=x), Task()).split for x in ((), (more,)))
    assert (after[:150] == before).all() and (after[200:] == after[:100]).all()


def test_a_text_that_two_patients_share_moves_neither_and_stays_in_one_split(chosen):
    notes = numbered(200, patient=lambda n: f"p{n}")
    before = chosen(notes).split.tolist()
    copy = notes[before.index(0)] | {"patient": notes[before.index(2)]["patient"]}
    after = chosen([*notes, copy])
    assert (after.split.tolist(), after.left_out) == (before, {REPEATS: 1})


def test_a_corpus_of_stock_phrases_is_split_by_phrase_and_loses_no_note(chosen):
    selection = chosen(numbered(200, patient=lambda n: f"p{n}", text=lambda n: f"note {n % 10}"))
    by_phrase = selection.split.reshape(20, 10)
    assert (by_phrase == by_phrase[0]).all() and set(by_phrase[0]) == {0, 1, 2}


def test_lists_match_no_row_number_beside_real_ids_and_miss_no_uncoded_admission(
    chosen, write, caplog
):
    notes = [*numbered(3, id=lambda n: f"a{n}"), {"id": "a3", "text": "Never coded."}]
    lists = "id,split\na0,train\na1,dev\na2,test\na3,train\n"
    assert chosen(notes, splits=(write("all.csv", lists),)).split.tolist() == [0, 1, 2]
    assert not caplog.text
    numbers = (write("all.csv", f"{lists}5,test\n"),)
    selection = chosen([*notes, {"text": "No id.", "codes": ["I10"]}], splits=numbers)
    assert selection.left_out[UNLISTED] == 1
