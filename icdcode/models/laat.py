"""LAAT (Vu, Nguyen and Nguyen 2020): a bidirectional LSTM, then attention for each label.

H = BiLSTM(X)            (tokens, 2 × units)
Z = tanh(H W)            (tokens, units)
a_c = softmax(Z u_c)
y_c = sigmoid(w_c · (a_cᵀ H) + b_c)
"""

from typing import Any

import keras
from keras import layers

from icdcode.layers.label_attention import AttentionLogits, LabelAttention
from icdcode.layers.per_note import PerNote
from icdcode.layers.stream import Tensors
from icdcode.models.contract import (
    Architecture,
    Built,
    TrainingData,
    assemble,
    most_attended,
    word_table,
)


def build(data: TrainingData) -> Built:
    units = data.settings["units"]
    attention = LabelAttention(data.trained, keys=units, name="attention")
    output = AttentionLogits()

    def encode(vectors: Any, mask: Any) -> Any:
        states = layers.Bidirectional(layers.LSTM(units, return_sequences=True))(vectors, mask=mask)
        keys = layers.Dense(units, "tanh", use_bias=False)(states)
        return keras.ops.concatenate([keys, states], axis=-1)  # Z, then H

    def read(rows: Any, stream: Tensors) -> Tensors:
        features = PerNote.of(rows.shape[-1], encode)(rows, stream["tokens"])
        state = attention(features, stream["tokens"], stream["owner"], stream["examples"])
        return {"features": features, "state": state}

    table = word_table(data.vectors(), data.settings["dropout"])
    network = assemble(table, read, lambda pooled: output(pooled["state"]))
    output.bias.assign(data.log_odds)
    return Built(network)


ARCHITECTURE = Architecture(build, most_attended, mergeable=True)
