import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit, softmax

import icdcode
from icdcode.models.contract import cross_entropy


def test_a_trained_model_computes_the_thesis_equations_and_quotes_its_attention(trained_run):
    coder = icdcode.load(trained_run("attention_cnn"))
    words = ["history", "of", "hypertension", "and", "new", "atrial", "fibrillation", "today"]
    vectors, kernel, bias, u, w, b = coder.scorer.network.get_weights()
    width = coder.run.settings["filter_size"][0]
    x = vectors[coder.vocabulary.encode(tf.constant(words))[:, 0]]
    x, taps = np.pad(x, [(0, width - 1), (0, 0)]), np.split(kernel, width, axis=1)
    h = np.tanh(sum(x[j : j + len(words)] @ taps[j] for j in range(width)) + bias)
    a = softmax(h @ u, axis=0)
    y = expit(((a.T @ h) * w.T).sum(axis=1) + b)

    (prediction,) = coder.predict(" ".join(words), top_k=len(y))
    codes = {code["code"]: code for code in prediction["codes"]}
    for label, probability, first in zip(coder.run.labels, y, a.argmax(axis=0), strict=True):
        assert codes[label.code]["probability"] == pytest.approx(probability, abs=1e-5)
        assert codes[label.code]["evidence"][0]["text"] == " ".join(words[first : first + width])


def test_the_loss_is_cross_entropy_summed_over_labels():
    outputs = {"logits": tf.constant([[0.0, np.log(3)]])}
    loss = cross_entropy(outputs, {"targets": tf.constant([[1.0, 0.0]])}, tf.ones(2))
    np.testing.assert_allclose(loss, [np.log(2) + np.log(4)], rtol=1e-6)
