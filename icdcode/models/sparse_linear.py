"""A linear support vector machine for each label on tf-idf of words and pairs of words."""

import keras
import tensorflow as tf

from icdcode.layers.sparse_dense import SparseDense
from icdcode.layers.stream import Tensors
from icdcode.models.bag_of_words import BagOfWords, strongest_terms
from icdcode.models.contract import Architecture, Built, Candidates, TrainingData

# L1 suits codes that a few words announce, and L2 topics that many words hint at.
PENALTIES = [("l1", 3), ("l1", 1), ("l1", 10), ("l2", 1), ("l2", 0.3)]
MOST_PAIRS = 100_000


def build(data: TrainingData) -> Built:
    from sklearn.svm import LinearSVC

    from icdcode.models.one_vs_rest import fit_best

    bag = BagOfWords(data, MOST_PAIRS)
    seed = data.settings["seed"]
    candidates = [
        LinearSVC(penalty=penalty, C=c, dual=penalty == "l2", tol=1e-2, random_state=seed)
        for penalty, c in PENALTIES
    ]
    fit = fit_best(candidates, bag.train, bag.dev)
    output = SparseDense(data.trained, fit.weights.nnz, name="output")
    network = bag.network(output)
    output.assign(*fit)
    return Built(network)


def explain(network: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    output = network.get_layer("head").get_layer("output")
    wanted = tf.gather(labels, batch["owner"])[:, None]
    found = [
        strongest_terms(output.weights_at(terms[..., None], wanted), batch, labels, width)
        for width, terms in enumerate(tf.unstack(batch["terms"], axis=1), 1)
    ]
    return Candidates(*(tf.concat(parts, axis=0) for parts in zip(*found, strict=True)))


ARCHITECTURE = Architecture(build, explain, min_count=2)
