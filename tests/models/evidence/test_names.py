from icdcode.codes.label import Label
from icdcode.models.evidence.lexicon.names import names, suggestible


def test_a_name_loses_what_a_note_would_not_say():
    label = Label("other", "x")
    [(name, _)] = names(label, {label: "Other (primary) gout without tophus, unspecified site"})
    assert name.replace(",", " ").split() == ["gout"]


def test_prefixes_are_suggested_only_where_the_corpus_uses_them():
    prefix, full = Label("icd10_procedure", "0TT1"), Label("icd10_procedure", "0TT10ZZ")
    assert {prefix, full} <= suggestible([Label("icd10_procedure", "BW20")], "code")
    assert prefix not in suggestible([Label("icd10_procedure", "BW03ZZZ")], "code")


def test_a_model_of_categories_suggests_only_categories():
    found = suggestible([Label("icd9_diagnosis", "401")], "category")
    assert Label("icd9_diagnosis", "428") in found
    assert not any("." in label.code for label in found)
