import numpy as np
import tensorflow as tf

from icdcode.layers.stream import Reading
from icdcode.records.writing import Coded, to_records
from icdcode.text.rules import token_rule
from icdcode.text.tokens import Tokeniser
from icdcode.training.batches import Batcher
from tfrecords.schema import serialise

EXAMPLES = [
    Coded(["a b, c. d", "e f"], 4, labels=[0, 2], evidence=[(2, 1, 2, 3, 0), (0, 0, 0, 1, 1)]),
    Coded(["..."], 5),
    Coded(["f a"], 6, labels=[1], evidence=[(1, 0, 0, 3, 0)]),
]


def batch(max_tokens=0):
    records = to_records(Tokeniser(token_rule("thesis")), EXAMPLES)
    batcher = Batcher(
        np.arange(7)[:, None].repeat(4, axis=1),
        np.array([-1, 0, 1], np.int32),
        Reading(token_rule("thesis"), 8),
    )
    made = batcher.labelled(tf.constant([serialise(record) for record in records]), max_tokens)
    return {name: tensor.numpy() for name, tensor in made.items()}


def test_each_note_starts_its_own_chunk_with_labels_and_evidence_in_place():
    made = batch()
    assert made["words"][:, :5].tolist() == [
        [1, 2, 3, 4, 0],
        [5, 6, 0, 0, 0],
        [0] * 5,
        [6, 1, 0, 0, 0],
    ]
    assert made["breaks"][0, :4].tolist() == [0, 1, 2, 2]
    assert made["owner"].tolist() == [0, 0, 1, 2]
    assert made["targets"].tolist() == [[0, 1], [0, 0], [1, 0]]
    assert made["evidence"].tolist() == [[0, 1, 33, 33, 0], [2, 0, 96, 97, 0]]
    np.testing.assert_array_equal(made["distinct"][made["tokens"]], made["words"])


def test_max_tokens_cuts_each_example_and_the_evidence_past_the_cut():
    made = batch(max_tokens=3)
    assert made["words"][made["words"] > 0].tolist() == [1, 2, 3, 6, 1]
    assert made["evidence"][:, 0].tolist() == [2]
