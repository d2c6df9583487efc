from collections import Counter

import pytest

from icdcode.codes.catalogue import catalogue
from icdcode.codes.history import PASSING, history, history_table
from icdcode.codes.label import CM
from icdcode.codes.tabular import tabular
from icdcode.text import wordlists


@pytest.mark.parametrize("language", wordlists.languages())
def test_every_code_of_a_phrase_exists_and_no_phrase_has_two(language):
    phrases = set(wordlists.phrases(language))
    assert len(phrases) > 1000
    assert {code for _, code in phrases} - tabular().keys() - catalogue(CM).keys() == set()
    assert [text for text, codes in Counter(text for text, _ in phrases).items() if codes > 1] == []


@pytest.mark.parametrize("path", sorted(wordlists.FOLDER.glob("*/**/*.tsv")), ids=str)
def test_a_list_says_who_wrote_it(path):
    opening = path.read_text(encoding="utf-8")[:600].lower()
    assert "language model" in opening or "model-written" in opening


def test_every_history_code_is_billable():
    codes = {code for found in history_table().values() for code in found} - {"", PASSING}
    assert codes - catalogue(CM).keys() == set()


def test_the_longest_prefix_gives_the_history_codes():
    assert history("C18.7") == ("Z85.038", "Z80.0")
    assert history("I10").personal == ""
    assert history("I21.4").personal == "I25.2"


def test_a_sense_has_its_conditions():
    senses = [sense for sense in wordlists.abbreviations() if sense.abbreviation == "RA"]
    room_air = next(sense for sense in senses if sense.expansion == "room air" and sense.near)
    assert room_air.upper
    assert "spo2" in room_air.near
