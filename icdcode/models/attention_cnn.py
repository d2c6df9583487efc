"""The thesis's model: one convolution, then attention and an output for each label."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.label_attention import AttentionLogits, LabelAttention
from icdcode.layers.stream import Tensors
from icdcode.layers.token_convolution import FilterTable, TokenConvolution
from icdcode.models.contract import (
    Architecture,
    Built,
    Candidates,
    TrainingData,
    assemble,
    chunk_peaks,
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

    table = word_table(0.3 * data.vectors(), settings["dropout"], filters)
    network = assemble(table, read, lambda pooled: output(pooled["state"]))
    output.bias.assign(data.log_odds)
    return Built(network)


def explain(network: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    """The windows that each label attends to."""
    labels = tf.gather(labels, batch["owner"])
    scores = network.get_layer("reader").get_layer("attention").scores(batch["features"], labels)
    return chunk_peaks(scores, batch, labels, network.get_layer("table").output.shape[1])


ARCHITECTURE = Architecture(build, explain, mergeable=True, average_epochs=1)
