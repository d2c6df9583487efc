import sqlite3
from contextlib import closing

import pytest

from icdcode.review import batches, changes, edits, rows, worklist
from icdcode.review.batches import Arrival
from icdcode.review.database import FILE, Database, is_reviews_folder
from icdcode.review.finished import finished_notes
from icdcode.storage.errors import InputError

SEPSIS, FIBRILLATION = "icd9_diagnosis 038.9", "icd9_diagnosis 427.31"


def note(text, id="n", time=None):
    return {"id": id, "text": text, "time": time}


def alone(id, text, **more):
    return Arrival(id, [note(text, id)], **more)


def decision(verdict="accepted", *spans):
    evidence = [{"note": "n", "start": start, "end": end} for start, end in spans]
    return {"verdict": verdict, "evidence": evidence, "lost": False}


def save(database, coder="Ana", before=None, edition=None, **after):
    edition = edition or load(database).edition
    return changes.save(database, 1, {"before": before or {}, "after": after}, edition, coder)


def load(database, number=1):
    with database.reading() as sql:
        return rows.load(sql, number)


@pytest.fixture
def database(tmp_path):
    with closing(Database(tmp_path / "reviews")) as database:
        batches.add(database, "jan", [Arrival("a1", [note("Sepsis. Zebedee has AF.")], "p1")])
        yield database


def test_the_folder_is_made_by_the_first_write_for_its_owner_alone(tmp_path):
    folder = tmp_path / "reviews"
    with closing(Database(folder)) as database:
        assert (worklist.batch_list(database), folder.exists()) == ([], False)
        batches.add(database, "jan", [alone("a", "Sepsis.")])
        assert is_reviews_folder(folder)
        for path in (folder, *folder.glob(f"{FILE}*")):
            assert not path.stat().st_mode & 0o077


def test_a_newer_or_damaged_store_is_refused(database):
    database.close()
    with closing(sqlite3.connect(database.folder / FILE)) as sql:
        sql.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        Database(database.folder)
    (database.folder / FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="cannot be opened"):
        Database(database.folder)


def test_only_finished_admissions_are_training_notes_in_the_coders_order(database):
    save(database, codes={SEPSIS: decision("accepted", (0, 6)), FIBRILLATION: decision()})
    assert list(finished_notes(database.folder)) == []
    save(database, before={"order": []}, order=[FIBRILLATION, SEPSIS], done=True)
    (found,) = finished_notes(database.folder)
    assert (found["admission"], found["patient"]) == ("a1", "p1")
    assert [code["code"] for code in found["codes"]] == ["427.31", "038.9"]
    assert found["evidence"] == [
        {"system": "icd9_diagnosis", "code": "038.9", "start": 0, "end": 6}
    ]


def test_coders_may_decide_different_codes_but_not_overwrite_each_other(database):
    save(database, "Ana", codes={SEPSIS: decision()})
    save(database, "Ben", codes={FIBRILLATION: decision()})
    with pytest.raises(changes.Conflict, match="Ana has accepted 038.9"):
        save(database, "Ben", codes={SEPSIS: decision("rejected")})
    with pytest.raises(changes.Conflict, match="Ben has changed which codes"):
        save(database, "Ana", {"order": []}, order=[SEPSIS], done=True)
    save(database, "Ben", {"order": []}, order=[SEPSIS, FIBRILLATION], done=True)
    with pytest.raises(changes.Conflict, match="Ben has finished"):
        save(database, "Ana", {"codes": {SEPSIS: decision()}}, codes={SEPSIS: None})
    assert [entry["coder"] for entry in changes.history(database, 1)] == ["Ana", "Ben", "Ben"]


def test_a_change_that_is_sent_twice_counts_once(database):
    for _ in range(2):
        save(database, codes={SEPSIS: decision()})
    assert worklist.outcomes(database, None) == {SEPSIS: {"added": 1}}
    assert len(changes.history(database, 1)) == 1


def test_undoing_an_edit_brings_its_evidence_back(database):
    first, _ = save(database, codes={SEPSIS: decision("accepted", (0, 6))})
    case, whole = save(database, notes=[note("Zebedee has AF.")])
    assert case.flags() == {SEPSIS: "lost"}
    with pytest.raises(changes.Conflict, match="notes have changed"):
        save(database, "Ben", {}, first.edition, codes={FIBRILLATION: decision("accepted", (1, 2))})
    case, _ = save(database, before=whole["after"], **whole["before"])
    assert (case.flags(), case.review["codes"]) == ({}, {SEPSIS: decision("accepted", (0, 6))})


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("Cough. Has probable pneumonia.\r\nNo pneumonia before.", 20),
        ("Bad cough. Has pneumonia.\nNo pneumonia ever.", 15),
        ("Cough.\r\nNo pneumonia before.", None),
        ("Cough. Has pneumonitis.\r\nNo pneumonia before.", None),
    ],
)
def test_evidence_follows_its_own_words(text, start):
    old = [note("Cough. Has pneumonia.\r\nNo pneumonia before.")]
    (new,) = edits.moved({SEPSIS: decision("accepted", (11, 20))}, old, [note(text)]).values()
    lost = decision() | {"lost": True}
    assert new == (decision("accepted", (start, start + 9)) if start else lost)


def test_a_batch_that_is_opened_again_adds_only_what_is_new(database):
    save(database, notes=[note("Edited.")])
    save(database, done=True)
    again = [Arrival("a1", [note("Sepsis.\nZebedee has AF.")], "p1"), alone("a2", "Sepsis.")]
    assert batches.add(database, "copy", again).counts == {"known": 1, "new": 1}
    assert load(database).review["done"]
    later = Arrival("a1", [note("Addendum.")], "p1")
    assert batches.add(database, "feb", [later]).counts == {"extended": 1}
    case = load(database)
    assert ([n["id"] for n in case.notes], case.review["done"]) == (["n", "n (2)"], False)


def test_an_id_that_is_used_again_for_another_note_is_another_admission(database):
    for text in ("Sepsis.", "Asthma.", "Asthma."):
        batches.add(database, "typed", [alone("note", text)])
    batches.add(database, "feb", [Arrival("a1", [note("Gout.")], "p2")])
    listed = worklist.admissions(database, "all", None, "", 10)
    assert [row["id"] for row in listed] == ["a1", "note", "note (2)", "a1 (2)"]


def test_rows_without_ids_are_known_by_their_text(database):
    def rows_of(*texts):
        return [alone(str(n), text, numbered=True) for n, text in enumerate(texts, 1)]

    assert batches.add(database, "x", rows_of("Well.", "Well.", "Gout.")).counts == {"new": 3}
    shifted = rows_of("Flu.", "Gout.", "Well.", "Well.")
    assert batches.add(database, "x", shifted).counts == {"new": 1, "known": 3}


def test_a_deleted_batch_leaves_no_trace_in_the_folder(database):
    save(database, codes={SEPSIS: decision()})
    save(database, notes=[note("Zebedee " * 5000)])
    batches.add(database, "feb", [alone("b1", "Asthma.")])
    batches.delete(database, 1)
    assert [(b["name"], b["total"]) for b in worklist.batch_list(database)] == [("feb", 1)]
    assert not worklist.outcomes(database, None)
    assert not any(b"Zebedee" in path.read_bytes() for path in database.folder.iterdir())
