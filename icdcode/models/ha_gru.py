"""HA-GRU (Baumel et al. 2018): attention over each sentence's words, then over the sentences."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.label_attention import AttentionLogits, LabelAttention
from icdcode.layers.sentences import SentenceReader
from icdcode.layers.stream import Tensors
from icdcode.models.contract import (
    Architecture,
    Built,
    Candidates,
    TrainingData,
    assemble,
    chunk_peaks,
    word_table,
)

UNITS = 128  # In each direction, as in the paper.


def build(data: TrainingData) -> Built:
    attention = LabelAttention(data.trained, name="attention")
    output = AttentionLogits()

    def read(rows: Any, stream: Tensors) -> Tensors:
        encoder = SentenceReader(name="sentences")
        found = encoder(rows, stream["tokens"], stream["breaks"], stream["owner"])
        sentences = found["features"], found["real"], found["sentence_owner"]
        return found | {"state": attention(*sentences, stream["examples"])}

    gates = keras.layers.Dense(6 * UNITS, name="gates")
    table = word_table(data.vectors(), data.settings["dropout"], gates)
    network = assemble(table, read, lambda pooled: output(pooled["state"]))
    output.bias.assign(data.log_odds)
    return Built(network)


def explain(network: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    """The words where the label's attention on a sentence, times the sentence's own, is most."""
    attention = network.get_layer("reader").get_layer("attention")
    sentences = attention.scores(batch["features"], tf.gather(labels, batch["sentence_owner"]))
    scores = tf.gather(sentences[:, 0], batch["sentence"]) + batch["word_scores"][..., None]
    return chunk_peaks(scores, batch, tf.gather(labels, batch["owner"]), 1)


ARCHITECTURE = Architecture(build, explain)
