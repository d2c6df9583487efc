"""`laat` and `multirescnn` equal their papers' equations in plain Keras, one unpadded note."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from scipy.special import expit, softmax

import icdcode

WORDS = ["history", "of", "hypertension", "and", "new", "atrial", "fibrillation", "today"]


def parts(run_dir):
    """The note's vectors, the encoder, u, w and b, and what the run says beside a longer note."""
    coder = icdcode.load(run_dir)
    table, reader, head = map(coder.scorer.network.get_layer, ("table", "reader", "head"))
    vectors = table.get_weights()[0][coder.vocabulary.encode(tf.constant(WORDS))[:, 0]]
    (encoder,) = (layer.encoder for layer in reader.layers if hasattr(layer, "encoder"))
    texts = [" ".join(WORDS), "fever " * 50]
    scores = coder.score(icdcode.Admission("", (icdcode.Note("", text),)) for text in texts)[0]
    attention = [*reader.get_layer("attention").get_weights(), *head.get_weights()]
    return vectors[None], encoder, attention, scores[0]


def attend(keys, values, u, w, b):
    return expit(((softmax(keys @ u, axis=0).T @ values) * w.T).sum(axis=1) + b)


def test_laat_attends_by_a_projection_and_pools_the_lstms_states(trained_run):
    x, encoder, attention, found = parts(trained_run("laat"))
    *recurrent, projection = encoder.get_weights()
    lstm = layers.Bidirectional(layers.LSTM(projection.shape[1], return_sequences=True))
    lstm.build(x.shape)
    lstm.set_weights(recurrent)
    h = lstm(x)[0].numpy()
    np.testing.assert_allclose(found, attend(np.tanh(h @ projection), h, *attention), atol=1e-5)


def test_multirescnn_is_a_residual_block_on_each_width_of_filter(trained_run):
    x, encoder, attention, found = parts(trained_run("multirescnn"))

    def block(width):
        convolution = layers.Conv1D(16, width, padding="same", use_bias=False)
        return lambda inputs: layers.BatchNormalization()(convolution(inputs))

    def channel(width):
        c = layers.Conv1D(x.shape[-1], width, padding="same", activation="tanh")(inputs)
        inner = keras.ops.tanh(block(width)(c))
        return keras.ops.tanh(block(width)(inner) + block(1)(c))

    def as_made(model):
        """Layers with weights by kind, and in the order in which Keras numbered them."""
        names = {x: x.name.rpartition("_") for x in model.layers if x.weights}
        number = {x: int(name[2]) if name[2].isdigit() else 0 for x, name in names.items()}
        return sorted(names, key=lambda layer: (type(layer).__name__, number[layer]))

    inputs = keras.Input(x.shape[1:])
    plain = keras.Model(inputs, layers.Concatenate()([channel(3), channel(5)]))
    for ours, theirs in zip(as_made(encoder), as_made(plain), strict=True):
        theirs.set_weights(ours.get_weights())
    h = plain(x)[0].numpy()
    np.testing.assert_allclose(found, attend(h, h, *attention), atol=1e-5)
