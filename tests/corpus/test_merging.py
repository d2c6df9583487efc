from contextlib import closing

import pytest

from icdcode.corpus.merging import REPLACED
from icdcode.corpus.source import Source
from icdcode.review import batches, changes, rows
from icdcode.review.batches import Arrival
from icdcode.review.database import Database


def note(text, code, **more):
    return {"text": text, "codes": code and [code], **more}


@pytest.fixture
def merged(write, read):
    def read_both(earlier, later):
        return read(write("a.jsonl", earlier), more_notes=(write("b.jsonl", later),))

    return read_both


def test_the_later_source_wins_and_keeps_the_earlier_split(merged, content):
    earlier = [note("Old.", "I10", id="a", patient="p", split="test"), note("B.", "I10", id="b")]
    corpus = merged(earlier, [note("New.", "E11.9", admission="a"), note("C.", "I10", id="c")])
    assert list(content(corpus).items())[0] == ("a", (["New."], ["E11.9"]))
    assert (corpus.examples[0].patient, corpus.examples[0].split) == ("p", "test")
    assert (len(corpus.examples), corpus.left_out) == (3, {REPLACED: 1})


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({}, {"id": "1"}),
        ({"id": "1"}, {}),
        ({"id": "1"}, {"id": "1"}),
        ({"id": "summary"}, {"id": "summary"}),
        ({"id": "note_1"}, {"id": "note_1"}),
        ({"admission": "a", "patient": "p"}, {"admission": "a", "patient": "q"}),
    ],
)
def test_different_notes_with_one_number_both_stay(merged, content, first, second):
    corpus = merged([note("One.", "I10", **first)], [note("Two.", "E11.9", **second)])
    assert list(content(corpus).values()) == [(["One."], ["I10"]), (["Two."], ["E11.9"])]


@pytest.mark.parametrize(("first", "second"), [({}, {}), ({"id": "a"}, {}), ({}, {"id": "a"})])
def test_a_note_without_an_id_is_known_by_its_text(merged, content, first, second):
    corpus = merged([note("One.", "I10", **first)], [note("One.", "E11.9", **second)])
    assert content(corpus) == {"a" if first or second else "1": (["One."], ["E11.9"])}


def test_an_uncoded_copy_takes_no_codes_away(merged, content):
    corpus = merged([note("One.", "I10", id="a")], [note("One.", None, id="a")])
    assert content(corpus) == {"a": (["One."], ["I10"])}


def test_column_flags_apply_to_the_sources_that_have_the_columns(write, read):
    a, b = (write(f"{name}.csv", f"Verlauf,HD\n{name},I10\n") for name in "ab")
    more = (a, b, write("c.csv", "text,codes\nc,I10\n"))
    corpus = read("", more_notes=more, text_column=("Verlauf",), code_columns=("HD",))
    assert len(corpus.examples) == 3
    assert [str(path) for path in Source(more_notes=more).files()] == [*more]


def test_a_finished_review_replaces_its_admission(write, read, content, tmp_path):
    arrivals = [Arrival(id, [{"id": "n", "text": "Gout.", "time": None}]) for id in ("a", "b")]
    code = "icd10_diagnosis M10.9"
    evidence = [{"note": "n", "start": 0, "end": 4}]
    decision = {"verdict": "accepted", "evidence": evidence, "lost": False}
    after = {"codes": {code: decision}, "order": [code], "done": True}
    notes = write("a.jsonl", [note("Gout.", "I10", admission="a")])
    with closing(Database(tmp_path / "reviews")) as database:
        batches.add(database, "May", arrivals)
        with database.reading() as sql:
            edition = rows.load(sql, 1).edition
        changes.save(database, 1, {"before": {"order": []}, "after": after}, edition, "Ana")
        for first in (notes, ""):
            corpus = read(first, more_notes=(str(tmp_path / "reviews"),))
            assert content(corpus) == {"a": (["Gout."], ["M10.9"])}
            assert len(corpus.examples[0].evidence) == 1
