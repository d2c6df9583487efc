import json
import re
import statistics
from collections import Counter

import pytest

from icdcode.codes.catalogue import catalogue
from icdcode.config import cli
from icdcode.corpus import demo
from icdcode.storage.errors import InputError

NOTES = list(demo.generate())


def test_a_seed_fixes_the_notes_and_another_shares_none():
    assert list(demo.generate(20)) == NOTES[:20]
    for key in ("id", "patient", "text"):
        assert {n[key] for n in NOTES}.isdisjoint(n[key] for n in demo.generate(20, seed=1))


def test_codes_are_real_and_skewed():
    counts = Counter(code for note in NOTES for code in note["codes"])
    assert len(counts) >= 30
    assert counts.keys() <= catalogue("icd9_diagnosis").keys()
    assert max(counts.values()) > 8 * min(counts.values())


def test_every_note_says_that_it_is_synthetic_and_has_a_summarys_length():
    assert all("SYNTHETIC" in note["text"] for note in NOTES)
    assert 200 <= statistics.median(len(note["text"].split()) for note in NOTES) <= 300


def test_terse_notes_have_statements_lists_and_shorthand_and_name_all_their_codes():
    terse = [note for note in NOTES if len(note["text"].split()) < 60]
    assert len(terse) == len({note["text"] for note in terse}) == len(NOTES) // 4
    for pattern in (r"History of [\w ]+ and \w", r"(?m)^2\. \w", "h/o HTN", "p/w"):
        assert any(re.search(pattern, note["text"]) for note in terse)
    assert all({span["code"] for span in n["evidence"]} == set(n["codes"]) for n in terse)


def test_patients_return():
    assert len({note["patient"] for note in NOTES}) < 0.9 * len(NOTES)


def test_evidence_points_at_the_name_of_a_code_that_the_note_has():
    spans = [(note, span) for note in NOTES for span in note["evidence"]]
    assert all(span["code"] in note["codes"] for note, span in spans)
    written = {n["text"][s["start"] : s["end"]] for n, s in spans if s["code"] == "427.31"}
    assert {name.lower() for name in written} == {"atrial fibrillation", "afib", "af", "a-fib"}


@pytest.mark.parametrize(
    ("pattern", "code"),
    [
        ("no evidence of pneumonia", "486"),
        ("Mother had gout", "274.9"),
        ("(No|Denies) gout", "274.9"),
    ],
)
def test_negated_and_family_findings_are_written_but_not_coded(pattern, code):
    mentions = [note for note in NOTES if re.search(pattern, note["text"])]
    assert mentions
    assert not any(code in note["codes"] for note in mentions)


def test_the_command_writes_new_notes_and_replaces_no_file_unasked(tmp_path):
    flags = ["--count=3", f"--output={tmp_path / 'new.jsonl'}"]
    demo.main(*cli.parse(flags, demo.Request))
    lines = (tmp_path / "new.jsonl").read_text().splitlines()
    assert [json.loads(line) for line in lines] == list(demo.generate(3, seed=1))
    with pytest.raises(InputError, match="--overwrite"):
        demo.main(*cli.parse(flags, demo.Request))
