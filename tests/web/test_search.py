from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM, OTHER, Label
from icdcode.web.family import family
from icdcode.web.search import CodeSearch
from tests.keyword_coder import KeywordCoder
from tests.web.ward_coder import WardCoder


def codes(search, query, limit=3):
    return [found["code"] for found in search.search(query, limit)]


def test_the_usual_code_is_in_the_first_three_for_what_clinicians_type(ward_search):
    lines = Path(__file__).with_name("search_phrases.tsv").read_text().splitlines()
    phrases = [line.split("\t") for line in lines if not line.startswith("#")]
    missed = [phrase for phrase, code in phrases if code not in codes(ward_search, phrase)]
    assert len(missed) <= 0.05 * len(phrases), missed


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("hypert", "I10"),
        ("asthma exac", "J45.901"),
        ("pnuemonia", "J18.9"),
        ("anaemia", "D64.9"),
        ("dementia", "F03.90"),
        ("ankle sprain", "S93.409A"),
        ("L ankle sprain", "S93.402A"),
        ("left ankle sprain subsequent", "S93.402D"),
        ("migraine w/o aura", "G43.009"),
        ("h/o breast cancer", "Z85.3"),
        ("fhx colon cancer", "Z80.0"),
        ("i509", "I50.9"),
        ("E11", "E11.9"),
    ],
)
def test_the_likeliest_reading_comes_first(ward_search, query, first):
    assert codes(ward_search, query)[0] == first


@pytest.mark.parametrize("query", ["I10.99", "I5099", "zzzz", "", " ( "])
def test_what_is_no_code_finds_none(ward_search, query):
    assert codes(ward_search, query) == []


@given(st.text(max_size=30) | st.from_regex(r"[A-Za-z][0-9]{1,2}\.?[0-9X]{0,3}", fullmatch=True))
def test_only_codes_that_exist_are_offered(ward_search, query):
    assert set(codes(ward_search, query, 10)) <= catalogue(CM).keys()


def test_clinicians_words_find_icd9_codes_too(icd9_search):
    usual = {"UTI": "599.0", "CHF": "428.0", "stroke": "434.91", "copd": "496", "AKI": "584.9"}
    assert {query: codes(icd9_search, query)[0] for query in usual} == usual


def test_opaque_labels_are_found_by_name_by_description_and_by_the_models_own_words():
    class Opaque(WardCoder):
        def _code(self, code, notes):
            return super()._code(code, notes) | {"system": OTHER, "billable": None}

    coder = Opaque({"M10.9": "gota"})
    coder.run.systems, coder.run.labels = (OTHER,), [Label(OTHER, "M10.9")]
    search = CodeSearch(coder)
    assert [codes(search, query) for query in ("m10", "gout", "gota")] == [["M10.9"]] * 3


def test_a_model_of_categories_is_offered_categories():
    coder = KeywordCoder()
    coder.run.level, coder.run.labels = "category", [Label("icd9_diagnosis", "427")]
    coder.run.descriptions = ["Cardiac dysrhythmias"]
    assert [codes(CodeSearch(coder), "UTI")[0]] == ["599"]


def test_a_codes_family_has_its_siblings_and_inherited_notes(ward_search):
    found = family(Label(CM, "S72.001A"), ward_search)
    assert [one["code"] for one in found.ancestors] == ["S72", "S72.0", "S72.00", "S72.001"]
    assert {"S72.001A", "S72.001D"} <= {one["code"] for one in found.relatives}
    assert ("S72", "Excludes1") in [(note.code, note.kind) for note in found.notes]
