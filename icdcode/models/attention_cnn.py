"""The thesis's model (Zhang 2019, chapter III): one convolution, then attention for each label.

For a note's word vectors x₁ … x_N, followed by zeros, and filters of width f:

    hₙ = tanh(W ∗ xₙ…ₙ₊f₋₁ + b)       H is (N, filters)      FilterTable, TokenConvolution
    a_c = softmax(H u_c)              (N,) for label c       LabelAttention
    r_c = Hᵀ a_c                      (filters,)             LabelAttention
    y_c = sigmoid(w_c · r_c + b_c)                           AttentionLogits

The loss is binary cross-entropy summed over labels, with an L2 penalty. This is also the
architecture of CAML (Mullenbach et al. 2018).
"""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.label_attention import AttentionLogits, LabelAttention
from icdcode.layers.stream import Tensors
from icdcode.layers.token_convolution import FilterTable, TokenConvolution
from icdcode.models.contract import (
    VECTOR_SCALE,
    Architecture,
    Built,
    Candidates,
    TrainingData,
    assemble,
    most_attended,
    word_table,
)


def build(data: TrainingData) -> Built:
    settings = data.settings
    filters = FilterTable(settings["filter_size"][0], settings["num_filters"], data.bfloat16)
    attention = LabelAttention(data.trained, bfloat16=data.bfloat16, name="attention")
    output = AttentionLogits()

    def read(rows: Any, stream: Tensors) -> Tensors:
        features = TokenConvolution("tanh")(rows, stream["tokens"])  # H: (chunks, CHUNK, filters)
        state = attention(features, stream["tokens"], stream["owner"], stream["examples"])
        return {"features": features, "state": state}

    table = word_table(VECTOR_SCALE * data.vectors(), settings["dropout"], filters)
    network = assemble(table, read, lambda pooled: output(pooled["state"]))
    output.bias.assign(data.log_odds)
    return Built(network)


def explain(network: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    """The windows that each label attends to."""
    return most_attended(network, batch, labels, network.get_layer("table").output.shape[1])


ARCHITECTURE = Architecture(build, explain, mergeable=True, average_epochs=1)
