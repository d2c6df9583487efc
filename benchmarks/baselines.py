"""Times training steps of kim_cnn and ha_gru beside plain padded Keras, and of attention_cnn.

    python -m benchmarks.baselines --notes=codiesp.zip --data_dir=data/codiesp

Every model has its default size and reads the same examples. The plain ones pad each batch only
to its own longest note or sentence. Tracing and compiling are not timed.
"""

import itertools
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.source import Source, Task
from icdcode.corpus.splits import Partition
from icdcode.layers.sentences import split_sentences
from icdcode.models.ha_gru import UNITS
from icdcode.records.build import prepare
from icdcode.training.data import RunData
from icdcode.training.steps import Steps


@dataclass(frozen=True)
class Trial(Options):
    """The measurement."""

    data_dir: str = option("data/baselines", "Where prepared notes are kept.")
    examples: int = option(450, "Most training examples in a pass.", low=16)


class RandomVectors(RunData):
    """Speed does not depend on the vectors' values, so word2vec is skipped."""

    def vectors(self) -> np.ndarray:
        shape = (self.vocabulary.size, self.settings["embedding_dim"])
        return np.random.default_rng(0).standard_normal(shape, np.float32)


def embed(words: Any, data: RunData) -> Any:
    vectors = layers.Embedding(data.vocabulary.size, data.settings["embedding_dim"])(words)
    return layers.Dropout(data.settings["dropout"])(vectors)


def plain_kim_cnn(data: RunData) -> keras.Model:
    settings = data.settings
    words = keras.Input((None,), dtype="int32")
    filters = layers.Conv1D(settings["num_filters"], settings["filter_size"], activation="tanh")
    maxima = layers.GlobalMaxPooling1D()(filters(embed(words, data)))
    logits = layers.Dense(data.trained)(layers.Dropout(settings["dropout"])(maxima))
    return keras.Model(words, logits)


class PlainHaGru(keras.Model):
    def __init__(self, data: RunData) -> None:
        super().__init__()
        words = keras.Input((None,), dtype="int32")
        real = ops.greater(words, 0)
        states = self.gru()(embed(words, data), mask=real)
        scores = layers.Dense(1, use_bias=False)(layers.Dense(UNITS, "tanh")(states))
        weights = ops.softmax(ops.where(real[..., None], scores, -1e9), axis=1)
        self.encode = keras.Model(words, ops.sum(weights * states, axis=1))
        self.sentence_gru = self.gru()
        self.query, self.value = layers.Dense(data.trained), layers.Dense(data.trained)

    @staticmethod
    def gru() -> layers.Layer:
        return layers.Bidirectional(layers.GRU(UNITS, return_sequences=True))

    def call(self, words: tf.Tensor) -> tf.Tensor:  # (batch, sentences, words)
        batch, sentences, length = ops.shape(words)
        vectors = self.encode(ops.reshape(words, (-1, length)))
        real = words[:, :, 0] > 0
        states = self.sentence_gru(ops.reshape(vectors, (batch, sentences, 2 * UNITS)), mask=real)
        weights = ops.softmax(ops.where(real[..., None], self.query(states), -1e9), axis=1)
        return ops.sum(weights * self.value(states), axis=1)


def sentences_of(data: RunData) -> Iterator[list[np.ndarray]]:
    for batch in data.batches(data.partition.train):
        for example in range(len(batch["examples"])):
            words, breaks = (batch[name][batch["owner"] == example] for name in ("words", "breaks"))
            sentence = split_sentences(words, breaks)[1].numpy()
            yield np.split(words[words > 0], np.flatnonzero(np.diff(sentence)) + 1)


def plain_pass(data: RunData) -> Callable[[], Any]:
    nested = data.settings["model"] == "ha_gru"
    model = PlainHaGru(data) if nested else plain_kim_cnn(data)
    notes = [note if nested else np.concatenate(note) for note in sentences_of(data)]
    targets = data.targets[data.partition.train].toarray().astype(np.float32)
    size = data.settings["batch_size"]
    batches = [
        (tf.ragged.constant(notes[at : at + size]).to_tensor(), targets[at : at + size])
        for at in range(0, len(notes), size)
    ]
    model(batches[0][0][:1])
    optimiser = keras.optimizers.Adam()
    words = tf.TensorSpec([None] * (2 + nested), tf.int32)

    @tf.function(input_signature=[words, tf.TensorSpec([None, data.trained])])
    def step(words: tf.Tensor, gold: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            logits = model(words, training=True)
            loss = tf.reduce_mean(tf.nn.sigmoid_cross_entropy_with_logits(gold, logits))
        optimiser.apply(tape.gradient(loss, model.trainable_weights), model.trainable_weights)
        return loss

    step(*batches[0])
    return lambda: [float(step(*batch)) for batch in batches]


def our_pass(data: RunData) -> Callable[[], Any]:
    data.compiled = True  # As on the whole corpus.
    built = data.architecture.build(data)
    steps = Steps(built, data, tf.distribute.get_strategy(), np.ones(data.trained))
    losses = steps.run(0)
    list(itertools.islice(losses, 2 * steps.per_epoch))  # By then XLA has met most shapes.
    return lambda: list(itertools.islice(losses, steps.per_epoch))


def seconds(one_pass: Callable[[], Any]) -> float:
    started = time.perf_counter()
    one_pass()
    return time.perf_counter() - started


def main(source: Source, trial: Trial) -> None:
    warnings.filterwarnings("ignore", ".*does not support masking")  # The GRUs do use it.
    dataset = prepare(source, Task(top=50), "thesis", Path(trial.data_dir))
    whole = dataset.partition()
    partition = Partition(whole.train[: trial.examples], whole.dev, whole.test)
    count = len(partition.train)
    print(f"{count} examples of {dataset.lengths[partition.train].mean():.0f} tokens\n")
    print("| Model | Notes a second | Plain Keras | Times as fast |\n| --- | --- | --- | --- |")
    ours = {}
    for model in ("kim_cnn", "ha_gru", "attention_cnn"):
        data = RandomVectors(dataset, partition, Hyperparameters(model).resolved())
        ours[model] = seconds(our_pass(data))
        cells = ["", ""]
        if model != "attention_cnn":
            plain = seconds(plain_pass(data))
            cells = [f"{count / plain:.0f}", f"{plain / ours[model]:.1f}"]
        print(f"| `{model}` | {count / ours[model]:.0f} | {' | '.join(cells)} |", flush=True)
    print(f"\nattention_cnn takes {ours['attention_cnn'] / ours['ha_gru']:.0%} of ha_gru's time.")


if __name__ == "__main__":
    cli.run(__doc__, main, Source, Trial)
