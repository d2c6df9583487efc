import pytest

from icdcode.codes.label import Label
from icdcode.corpus.read import Evidence
from icdcode.reports.evidence_figures import (
    claims_of,
    count_evidence,
    evidence_figures,
    gold_places,
)

FEVER, COUGH, RASH = (Label("other", name) for name in ("fever", "cough", "rash"))
# One discontinuous mention, out of text order, in the second note.
PLACES = gold_places([Evidence(FEVER, 1, 50, 60, 0), Evidence(FEVER, 1, 30, 35, 0)], ["a", "b"])


def code(label, *spans, assigned=True):
    evidence = [{"note": note, "start": start, "end": end} for note, start, end in spans]
    return label._asdict() | {"assigned": assigned, "evidence": evidence}


@pytest.mark.parametrize(
    ("spans", "hits"),
    [
        ([("b", 30, 60)], 1),
        ([("b", 20, 70)], 1),
        ([("b", 19, 60)], 0),
        ([("b", 30, 71)], 0),
        ([("b", 50, 60)], 0),
        ([("a", 30, 60)], 0),
        ([("b", 0, 5), ("b", 30, 60)], 0),
        ([], 0),
    ],
)
def test_the_first_span_must_cover_a_whole_mention_within_ten_characters(spans, hits):
    assert count_evidence(claims_of([code(FEVER, *spans)]), PLACES, {FEVER})["hits"] == hits


def test_a_wrong_code_costs_precision_and_a_right_one_without_gold_spans_costs_nothing():
    codes = [code(label, ("b", 30, 60)) for label in (FEVER, COUGH, RASH)]
    codes.append(code(Label("other", "pain"), assigned=False))
    figures = evidence_figures(count_evidence(claims_of(codes), PLACES, {FEVER, COUGH}))
    assert list(figures.values()) == pytest.approx([2 / 3, 1 / 2, 1])
