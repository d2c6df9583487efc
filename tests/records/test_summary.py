import json

import numpy as np
import pytest

from icdcode.corpus.read import read_corpus
from icdcode.corpus.selection import select
from icdcode.corpus.source import Source, Task
from icdcode.records.summary import cut_short, render, summarise

TABLE = """text,codes,split
a,401.9;401.1,train
b,401.9,train
c,401.77,train
d,[],dev
e,486,test
f,,train
"""


@pytest.fixture
def summary(tmp_path):
    (tmp_path / "notes.csv").write_text(TABLE)
    corpus = read_corpus(Source(str(tmp_path / "notes.csv")), labelled=True)

    def of(**flags):
        lengths, task = np.array([10, 20, 30, 40, 50]), Task(**flags)
        return json.loads(json.dumps(summarise(corpus, select(corpus, task), task, lengths, 0.25)))

    return of


def test_every_label_is_listed_even_without_a_description_or_a_training_note(summary):
    counts = {label["code"]: label["count"] for label in summary()["labels"]}
    assert counts == {"401.9": 2, "401.1": 1, "401.77": 1, "486": 1}
    assert summary(top=1)["labels"] == [{"code": "401.9", "system": "icd9_diagnosis", "count": 2}]


def test_counts_and_coverage_match_a_worked_example(summary):
    found = summary(top=1)
    assert (found["notes"], found["tokens"]) == ({"train": 3, "dev": 1, "test": 1}, 150)
    assert found["without_chosen_label"] == 3
    assert found["codes"]["coverage"]["10"] == {"count": 4, "share": 0.8}
    first = found["categories"]["most_frequent"][0]
    assert (first["description"], first["count"]) == ("Essential hypertension", 3)


def test_only_training_notes_are_cut_short(summary):
    assert [cut_short(summary(), limit)["notes"] for limit in (0, 10, 20, 30)] == [0, 2, 1, 0]


def test_the_text_says_what_was_cut_and_left_out_and_that_patients_are_unknown(summary):
    text = render(summary(), 20)
    assert "1 training examples (33.3%) at 20 tokens" in text
    assert "1 examples that were never coded" in text
    assert "5 examples name no patient" in text


def test_codes_that_are_retired_or_do_not_exist_are_counted(tmp_path):
    rows = ["a,I10.99;M54.5;E11.65", "b,M54.5;I10", "c,J45.909", "d,E11"]
    (tmp_path / "notes.csv").write_text("\n".join(["text,codes", *rows]))
    corpus = read_corpus(Source(str(tmp_path / "notes.csv")), labelled=True)
    found = summarise(corpus, select(corpus, Task()), Task(), np.ones(4, int), 0)
    assert [(code["code"], code["count"]) for code in found["retired_codes"]] == [("M54.5", 2)]
    assert "Codes that are retired: 1, assigned 2 times (M54.5 Low back pain)" in render(found)
    assert "Codes that do not exist: 1, assigned 1 times (I10.99)" in render(found)
