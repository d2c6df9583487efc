"""One-vs-rest logistic regression on embedded unigrams: a note's word vectors, summed by tf-idf."""

import keras
import numpy as np
import tensorflow as tf

from icdcode.layers.stream import Tensors
from icdcode.models.bag_of_words import BagOfWords, strongest_terms
from icdcode.models.contract import Architecture, Built, Candidates, TrainingData


def build(data: TrainingData) -> Built:
    from sklearn.linear_model import LogisticRegression

    from icdcode.models.one_vs_rest import fit_best

    bag = BagOfWords(data)
    vectors = np.pad(data.vectors(), [(0, len(bag.pairs)), (0, 0)])
    sums = (bag.train.features @ vectors).astype(np.float64)
    centre, spread = sums.mean(axis=0), sums.std(axis=0) + 1e-6
    train, dev = (
        x._replace(features=(x.features @ vectors - centre) / spread) for x in (bag.train, bag.dev)
    )
    fit = fit_best([LogisticRegression(C=c) for c in (0.1, 0.01, 1, 10)], train, dev)

    embed = keras.layers.Dense(vectors.shape[1], use_bias=False, name="embed", trainable=False)
    output = keras.layers.Dense(data.trained, name="output")
    network = bag.network(lambda features: output(embed(features)))
    kernel = (fit.weights.toarray() / spread).T
    embed.set_weights([vectors])
    output.set_weights([kernel, fit.bias - np.dot(centre, kernel)])
    return Built(network)


def explain(network: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    head = network.get_layer("head")
    vectors = tf.gather(head.get_layer("embed").kernel.value, batch["words"])
    directions = tf.transpose(head.get_layer("output").kernel)
    directions = tf.gather(directions, tf.gather(labels, batch["owner"]))
    return strongest_terms(tf.matmul(vectors, directions, transpose_b=True), batch, labels)


ARCHITECTURE = Architecture(build, explain)
