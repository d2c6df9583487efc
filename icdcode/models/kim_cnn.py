"""Kim's CNN (2014): filters of one or more widths, each one's maximum, and a linear output."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.keyed_dropout import KeyedDropout
from icdcode.layers.max_convolution import MaxConvolution
from icdcode.layers.pooling import LOWEST
from icdcode.layers.stream import CHUNK, Tensors
from icdcode.models.contract import (
    VECTOR_SCALE,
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
    filters = MaxConvolution(settings["filter_size"], settings["num_filters"], name="filters")
    output = keras.layers.Dense(data.trained, name="output")

    def read(rows: Any, stream: Tensors) -> Tensors:
        maxima, starts = filters(rows, stream["tokens"], stream["owner"], stream["examples"])
        maxima = KeyedDropout(settings["dropout"])(maxima, stream["example_keys"])
        return {"maxima": maxima, "starts": starts}

    table = word_table(VECTOR_SCALE * data.vectors(), settings["dropout"])
    network = assemble(table, read, lambda pooled: output(pooled["maxima"]), pooled=["maxima"])
    output.bias.assign(data.log_odds)
    return Built(network)


def explain(network: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    """The windows whose winning filters add most to each label's logit."""
    width = max(network.get_layer("reader").get_layer("filters").widths)
    weights = tf.transpose(network.get_layer("head").get_layer("output").kernel)
    terms = tf.transpose(tf.gather(weights, labels), [0, 2, 1]) * batch["maxima"][..., None]
    size = tf.size(batch["words"])
    # Filters catch one word at different offsets, so a window shares in those that overlap it.
    votes: tf.Tensor = sum(
        tf.math.unsorted_segment_sum(
            terms * (1 - abs(shift) / width), batch["starts"] + shift + width, size + 2 * width
        )
        for shift in range(1 - width, width)
    )
    votes = tf.reshape(votes[width:-width], (size // CHUNK, CHUNK, tf.shape(labels)[1]))
    scores = tf.where(votes != 0, votes, LOWEST)
    return chunk_peaks(scores, batch, tf.gather(labels, batch["owner"]), width)


ARCHITECTURE = Architecture(build, explain)
