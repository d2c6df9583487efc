"""MultiResCNN (Li and Yu 2020): filters of several widths, each with a residual block.

For each width k, where ∗ is a convolution over k words, centred, and N is batch normalisation:

    C = tanh(W ∗ X + b)                                 (tokens, size of a word vector)
    H_k = tanh(N(W₂ ∗ tanh(N(W₁ ∗ C))) + N(C W₃))       (tokens, filters)

With H as all the H_k side by side:  a_c = softmax(H u_c),  y_c = sigmoid(w_c · (a_cᵀ H) + b_c).
"""

from typing import Any

import keras
from keras import layers

from icdcode.layers.keyed_dropout import KeyedDropout
from icdcode.layers.label_attention import AttentionLogits, LabelAttention
from icdcode.layers.per_note import PerNote, zero_padding
from icdcode.layers.stream import Tensors
from icdcode.models.contract import (
    Architecture,
    Built,
    TrainingData,
    assemble,
    most_attended,
    word_table,
)

_MOMENTUM = 0.9  # PyTorch's, as the authors used. Keras's 0.99 lags far behind on a small corpus.


def build(data: TrainingData) -> Built:
    settings = data.settings
    attention = LabelAttention(data.trained, name="attention")
    output = AttentionLogits()

    def encode(vectors: Any, mask: Any) -> Any:
        filters = settings["num_filters"]
        channels = [_channel(vectors, mask, width, filters) for width in settings["filter_size"]]
        return keras.ops.concatenate(channels, axis=-1)

    def read(rows: Any, stream: Tensors) -> Tensors:
        features = PerNote.of(rows.shape[-1], encode)(rows, stream["tokens"])
        features = KeyedDropout(settings["dropout"])(features, stream["chunk_keys"])
        state = attention(features, stream["tokens"], stream["owner"], stream["examples"])
        return {"features": features, "state": state}

    table = word_table(data.vectors(), settings["dropout"])
    network = assemble(table, read, lambda pooled: output(pooled["state"]))
    output.bias.assign(data.log_odds)
    return Built(network)


def _channel(vectors: Any, mask: Any, width: int, filters: int) -> Any:
    def normalised(inputs: Any, width: int) -> Any:
        convolution = layers.Conv1D(filters, width, padding="same", use_bias=False)
        normalise = layers.BatchNormalization(momentum=_MOMENTUM)
        return normalise(convolution(zero_padding(inputs, mask)), mask=mask)

    base = layers.Conv1D(vectors.shape[-1], width, padding="same", activation="tanh")(vectors)
    deep = normalised(keras.ops.tanh(normalised(base, width)), width)
    return keras.ops.tanh(deep + normalised(base, 1))


ARCHITECTURE = Architecture(build, most_attended, mergeable=True)
