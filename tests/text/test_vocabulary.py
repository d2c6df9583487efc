import numpy as np
import tensorflow as tf

from icdcode.text.rules import token_rule
from icdcode.text.vocabulary import UNKNOWN, Vocabulary, build_vocabulary


def encode(vocabulary, *words):
    return Vocabulary.from_arrays(vocabulary.to_arrays()).encode(tf.constant(words)).numpy()


def test_words_seen_under_five_times_are_unknown():
    words, counts = ["", "rare", "cough", "fever"], np.array([0, 4, 5, 9])
    vocabulary = build_vocabulary(token_rule("thesis"), words, counts, 5)
    assert encode(vocabulary, "fever", "cough", "rare", "new")[:, 0].tolist() == [2, 3, 1, 1]
    assert vocabulary.size == 4


def test_a_typing_error_is_read_as_the_frequent_word_but_a_real_word_is_not():
    words, counts = ["fibrillation", "febrile", "aphasia"], np.array([9, 9, 9])
    vocabulary = build_vocabulary(token_rule("clinical"), words, counts, 5, ["aphagia"])
    right, *typed = encode(
        vocabulary, "fibrillation", "fibirllation", "fibrllation", "fibrilmation"
    )
    np.testing.assert_array_equal(np.array(typed)[:, :3], [right[:3]] * 3)  # All but the spelling.
    assert encode(vocabulary, "aphagia", "afebrile")[:, 0].tolist() == [UNKNOWN, UNKNOWN]
