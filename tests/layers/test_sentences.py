import numpy as np
import tensorflow as tf

from icdcode.layers.sentences import LONGEST_SENTENCE, SentenceReader, split_sentences

TOKENS = np.array([[1, 2, 3, 4], [5, 0, 0, 0], [6, 7, 0, 0]], np.int32)
BREAKS = np.array([[1, 2, 0, 0], [0, 0, 0, 0], [0, 2, 0, 0]], np.int32)


def test_a_sentence_ends_at_a_full_stop_or_with_its_note_but_not_at_a_comma():
    places, sentence = split_sentences(TOKENS, BREAKS)
    assert places.numpy().tolist() == [0, 1, 2, 3, 4, 8, 9]
    assert sentence.numpy().tolist() == [0, 0, 1, 1, 1, 2, 2]


def test_text_without_full_stops_is_cut_into_sentences():
    tokens = np.ones((1, 2 * LONGEST_SENTENCE + 3), np.int32)
    sentence = split_sentences(tokens, 0 * tokens)[1]
    assert np.bincount(sentence).tolist() == [LONGEST_SENTENCE, LONGEST_SENTENCE, 3]


def test_both_encoders_equal_reading_one_sentence_at_a_time():
    rows = tf.constant(np.random.default_rng(0).normal(size=(8, 18)), tf.float32)
    reader = SentenceReader()
    found = reader(rows, TOKENS, BREAKS, tf.constant([0, 0, 1]))

    def sentence_vector(words):
        states = reader.word_gru(rows, tf.constant(words), tf.zeros(len(words), tf.int32))
        return tf.reduce_sum(tf.nn.softmax(reader.query(reader.hidden(states)), 0) * states, 0)

    def note_features(sentences):
        vectors = reader.project(tf.stack([sentence_vector(words) for words in sentences]))
        places = tf.range(len(sentences))
        return reader.sentence_gru(vectors, places, 0 * places)

    expected = np.concatenate([note_features([[1, 2], [3, 4, 5]]), note_features([[6, 7]])])
    real = found["real"][:, 0] > 0
    np.testing.assert_allclose(found["features"][real][:, 0], expected, atol=1e-5)
    assert found["sentence_owner"][real].numpy().tolist() == [0, 0, 1]
