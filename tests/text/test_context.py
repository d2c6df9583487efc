import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import icdcode
from icdcode.text.context import _graph, read_notes
from icdcode.text.rules import TokenRule, listed_words, token_rule

PIECES = st.sampled_from(
    [*"\n\n.,:?(-)", "no ", "history of ", "negative", "Gout ", "a ", "FHx", "Plan", "[ ] ", "1. "]
    + ["(-)", "if ", "or ", "none", "Impression:", "Labs:", "E. ", "coli", "2012", "de la ", "(+)"]
)
NOTES = st.lists(st.lists(PIECES, max_size=12).map("".join), max_size=4)


@given(texts=NOTES)
def test_a_note_reads_the_same_alone_and_among_others(texts):
    alone = [read_notes([text])[1] for text in ["", *texts]]
    for together, parts in zip(read_notes(texts)[1], zip(*alone, strict=True), strict=True):
        np.testing.assert_array_equal(together, np.concatenate(parts))


def test_a_span_with_no_word_takes_nothing_from_the_next_sentence():
    plain = {"status": "present", "section": None}
    assert icdcode.context("", [(0, 0)]) == [plain]
    assert icdcode.context("Gout. No fever", [(4, 5)]) == [plain]
    assert icdcode.context("No fever", []) == []


@pytest.mark.parametrize("span", [(3, 99), (-1, 2), (5, 3), (1,), 4, ("1", "2")])
def test_a_bad_span_is_refused(span):
    with pytest.raises(icdcode.InputError, match="span"):
        icdcode.context("No fever", [span])


def test_a_saved_rule_holds_its_cues_and_headings():
    rule = token_rule("clinical")
    saved = TokenRule.from_arrays(rule.to_arrays())
    assert (saved.cues, saved.headings, saved.roots) == (rule.cues, rule.headings, rule.roots)
    assert {"denies", "niega", "assessment"} <= set(listed_words(saved))


def test_a_rule_that_was_saved_and_loaded_is_not_traced_again():
    rule = token_rule("clinical")
    loaded = TokenRule.from_arrays(rule.to_arrays())
    assert _graph(loaded) is _graph(rule)
    assert loaded != dataclasses.replace(rule, cues=rule.cues[1:])
