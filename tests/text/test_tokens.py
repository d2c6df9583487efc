import functools
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from icdcode.text import graph_tokens, names
from icdcode.text.rules import token_rule
from icdcode.text.tokens import Tokeniser


def split(rule, *texts):
    tokeniser = Tokeniser(token_rule(rule))
    tokens = tokeniser.split(texts)
    return [tokeniser.words[word] for word in tokens.words], tokens


def test_the_thesis_rule_deletes_punctuation_and_drops_tokens_with_digits():
    words, _ = split("thesis", "Pt s/p CABG x3, (type-2) DM; HbA1c 7.2% -- non-smoker.")
    assert words == ["pt", "sp", "cabg", "dm", "nonsmoker"]


def test_the_clinical_rule_keeps_numbers():
    assert split("clinical", "Type-2 DM, stage 4")[0] == ["type", "2", "dm", "stage", "4"]


@pytest.mark.parametrize("rule", ["thesis", "clinical"])
def test_accents_match_however_they_are_encoded(rule):
    text = "NEUMONÍA del riñón"
    assert split(rule, unicodedata.normalize("NFD", text))[0] == split(rule, text)[0]
    assert split(rule, text)[0] == ["neumonia", "del", "rinon"]


@pytest.mark.parametrize("rule", ["thesis", "clinical"])
def test_offsets_hold_after_emoji_placeholders_and_windows_line_ends(rule):
    text = "😀 Dr [**Last Name (un) 12**]\r\n\ud800 saw (fever)."
    words, tokens = split(rule, "an earlier note", text)
    assert words[3:] == ["dr", "saw", "fever"]
    offsets = zip(tokens.starts[3:], tokens.ends[3:], strict=True)
    shown = [text[slice(*pair)] for pair in offsets]
    assert shown == ["Dr", "saw", "fever"]


def test_a_wrapped_line_or_a_decimal_point_ends_no_sentence():
    words, tokens = split("clinical", "No fever,\nor 3.5 chills. Plan\n\nrest now", "", "Well")
    assert dict(zip(words, (tokens.marks & names.BREAK_BITS).tolist(), strict=True)) == {
        **dict.fromkeys(["no", "or", "3", "5", "rest"], 0),
        **dict.fromkeys(["chills", "plan", "now", "well"], 2),
        "fever": 1,
    }
    assert tokens.lengths.tolist() == [9, 0, 1]


@pytest.mark.parametrize(
    ("text", "words", "breaks"),
    [
        ("肺炎、CT正常。咳", "肺 炎 ct 正 常 咳", [0, 1, 0, 0, 2, 2]),
        ("インフルエンザの熱", "インフルエンザ の 熱", [0, 0, 2]),
        ("มีไข้", "มี ไ ข้", [0, 0, 2]),
        (
            "Herzmuskelentzündung, Niereninsuffizienz",
            "herz muskel entzundung nieren insuffizienz",
            [0, 0, 1, 0, 2],
        ),
        ("Herzogs Hausarzt, myelinoclasis", "herzogs hausarzt myelinoclasis", [0, 1, 2]),
    ],
)
def test_text_without_spaces_is_cut_into_tokens(text, words, breaks):
    found, tokens = split("clinical", text)
    assert (found, (tokens.marks & names.BREAK_BITS).tolist()) == (words.split(), breaks)


def test_a_long_run_of_punctuation_is_one_paragraph_break():
    words, tokens = split("clinical", "a" + "(\r" * 100_000 + ")b")
    assert words == ["a", "b"]
    assert tokens.marks[0] & names.BLANK_LINE


def test_more_text_than_one_batch_holds_reads_as_its_notes_do():
    note = "- No fever, (+) cough.\n" * 1000
    (words, one), (all_words, many) = split("clinical", note), split("clinical", *[note] * 9)
    assert all_words == words * 9
    np.testing.assert_equal(vars(many), {name: np.tile(x, 9) for name, x in vars(one).items()})


@functools.cache
def in_graph(rule):
    run = functools.partial(graph_tokens.split, token_rule(rule))
    return tf.function(run, input_signature=[tf.TensorSpec([None], tf.string)])


PIECES = st.sampled_from(
    [*"aÉ1 .,!?:;-+/#•()[]'sxﬁ肺。カー\u0e01\u0e34\n\r\t\x00\x01\x85\u0301😀İ\U00020001"]
    + [
        "[**",
        "**]",
        "[**1**]",
        "word ",
        "Herzmuskel",
        "fraktur",
        "=" * 50,
        "[ ]",
        "[x]",
        "(-)",
        "\n- ",
    ]
)
TEXT = st.lists(PIECES | st.characters(exclude_categories=["Cs"]), max_size=30).map("".join)


@pytest.mark.parametrize("rule", ["thesis", "clinical"])
@given(texts=st.lists(TEXT, min_size=1, max_size=4))
@example(texts=["Herzmuskel a", "b Herz"])
def test_notes_read_alike_together_and_one_by_one(rule, texts):
    together, apart = Tokeniser(token_rule(rule)), Tokeniser(token_rule(rule))
    for text, tokens in zip(texts, together.split(texts).grouped([1] * len(texts)), strict=True):
        np.testing.assert_equal(vars(tokens), vars(apart.split([text])))
    assert together.words == apart.words


@pytest.mark.parametrize("rule", ["thesis", "clinical"])
@given(texts=st.lists(TEXT, min_size=1, max_size=4))
def test_both_runners_of_a_rule_agree(rule, texts):
    words, tokens = split(rule, *texts)
    graph_words, breaks, lengths = in_graph(rule)(tf.constant(texts))
    assert [word.decode() for word in graph_words.numpy()] == words
    np.testing.assert_array_equal(breaks, tokens.marks)
    np.testing.assert_array_equal(lengths, tokens.lengths)
