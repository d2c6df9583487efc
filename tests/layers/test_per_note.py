import keras
import numpy as np
import pytest
import tensorflow as tf

from icdcode.layers import per_note
from icdcode.layers.per_note import PerNote


def recurrent(vectors, mask):
    lstm = keras.layers.LSTM(3, return_sequences=True)
    return keras.layers.Bidirectional(lstm)(vectors, mask=mask)


@pytest.mark.parametrize("training", [False, True])
def test_each_note_is_read_as_it_would_be_alone(training, monkeypatch):
    monkeypatch.setattr(per_note, "_POSITIONS", 24)  # So that prediction takes several groups.
    random = np.random.default_rng(0)
    rows = random.standard_normal((9, 4), np.float32)
    spans = [slice(0, 5), slice(32, 72), slice(96, 97), slice(128, 139)]
    tokens = np.zeros(192, np.int32)
    for span in spans:
        tokens[span] = random.integers(1, 9, span.stop - span.start)
    layer = PerNote.of(4, recurrent)
    read = tf.function(lambda x: layer(tf.constant(rows), x, training=training))

    expected = np.zeros((192, 6), np.float32)
    for span in spans:
        note = tokens[None, span]
        expected[span] = layer.encoder([rows[note], note > 0])[0]
    np.testing.assert_allclose(read(tokens.reshape(-1, 32)), expected.reshape(-1, 32, 6), atol=1e-5)
    assert read(np.zeros((6, 32), np.int32)).shape == (6, 32, 6)
