import pytest
import tensorflow as tf

from icdcode.text.rules import token_rule
from icdcode.text.stems import substitute


def stems(*words):
    return substitute(tf.constant(words), token_rule("clinical").stems)


def root(stems):
    return substitute(stems, token_rule("clinical").roots)


@pytest.mark.parametrize(
    "words",
    [
        ("lymphomas", "lymphoma", "linfoma"),
        ("anaemia", "anemia", "anemias"),
        ("stenosis", "estenosis"),
        ("pneumonia", "neumonia"),
        ("infection", "infections", "infeccion", "infecciones"),
        ("diarrhoea", "diarrhea", "diarrea"),
    ],
)
def test_inflections_and_cognates_share_a_stem(words):
    assert len(set(stems(*words).numpy())) == 1


def test_derived_words_share_a_root():
    assert set(root(stems("ulcer", "ulcerated", "ulceracion")).numpy()) == {b"ulcer"}


@pytest.mark.parametrize(
    "words",
    [("hypertension", "hypotension"), ("diarrea", "diario"), ("ii", "iii"), ("hta", "ta")],
)
def test_different_meanings_keep_different_roots(words):
    assert len(set(root(stems(*words)).numpy())) == 2
