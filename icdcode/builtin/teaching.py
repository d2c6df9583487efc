"""Trains the built-in scores. A text's hits never change, so they are found only once."""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from scipy import linalg

from icdcode.builtin.lessons import Lesson
from icdcode.corpus.own_terms import OwnTerms
from icdcode.layers import stream
from icdcode.layers.stream import Reading, Tensors
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.guidelines import Guidelines
from icdcode.models.evidence.hit_attention import log_sum_exp
from icdcode.models.evidence.hit_scorer import FIRST_LOGIT
from icdcode.models.evidence.lexicon import columns, features
from icdcode.models.evidence.lexicon.counting import INPUTS, NOT_CODED
from icdcode.models.evidence.lexicon.graphs import as_arrays
from icdcode.models.evidence.loss import entropy
from icdcode.models.evidence.network import term_hits
from icdcode.models.evidence.untrained import untrained_lexicon
from icdcode.rules.checks import broken_rules
from icdcode.text.tokens import Tokeniser

_NETWORKS, _UNITS = 3, 40  # Their mean varies less from seed to seed than one network does.
_TEXTS_A_BATCH, _EPOCHS = 256, 18
_RATE, _DECAY, _NOISE = 0.01, 0.6, 0.25  # Noise on the features keeps the scores smooth.
_GENERATED_WEIGHT = 0.25  # Of a generated statement's codes, beside a written one's.


class Batch(NamedTuple):
    """Hits, and the cells that pool them: one for each label that a text has a hit for."""

    hits: dict[str, np.ndarray]
    cell: np.ndarray  # Of each hit.
    cells: np.ndarray  # (cells, 2): the text and the label.
    right: np.ndarray
    weight: np.ndarray
    lessons: Sequence[Lesson]


class Teacher:
    def __init__(self) -> None:
        self.constants = Constants()
        self.vocabulary, lexicon = untrained_lexicon(OwnTerms())
        self.labels = lexicon.untrained
        self.numbers = {label.code: number for number, label in enumerate(self.labels)}
        self.reads = [*columns.PUBLIC, *features.PUBLIC]
        self.lookup = term_hits(lexicon, self.constants, learnt=False)
        self.names = self.lookup.names

    def read(self, lessons: Sequence[Lesson]) -> list[Batch]:
        starts = range(0, len(lessons), _TEXTS_A_BATCH)
        return [self._batch(lessons[start : start + _TEXTS_A_BATCH]) for start in starts]

    def fit(self, batches: Sequence[Batch], seed: int) -> dict[str, np.ndarray]:
        """The weights of one wide network that holds several trained ones side by side."""
        layers = [self._fit_one(batches, _NETWORKS * seed + n) for n in range(_NETWORKS)]
        kernels, biases = (
            [[weight.numpy() for weight in same] for same in zip(*lists, strict=True)]
            for lists in ([x.kernels for x in layers], [x.biases for x in layers])
        )
        of_hidden = linalg.block_diag(*(kernel[:_UNITS] for kernel in kernels[2]))
        of_rivalry = np.hstack([kernel[_UNITS:] for kernel in kernels[2]])
        weights = {"mean": layers[0].mean.numpy(), "scale": layers[0].scale.numpy()}
        weights |= {
            "kernel_0": np.hstack(kernels[0]),
            "kernel_2": np.vstack([of_hidden, of_rivalry]),
        }
        weights |= {f"bias_{n}": np.concatenate(biases[n]) for n in (0, 2)}
        for n in (1, 3):
            weights[f"kernel_{n}"] = np.vstack(kernels[n]) / _NETWORKS
            weights[f"bias_{n}"] = np.mean(biases[n], axis=0)
        return weights

    def _fit_one(self, batches: Sequence[Batch], seed: int) -> Guidelines:
        keras.utils.set_random_seed(seed)
        layer = Guidelines(self.names, self.reads, 0, units=_UNITS, learns=True)
        layer.build(None)
        layer.offsets.assign(self.constants.ruled_out * np.isin(range(6), NOT_CODED))
        every = np.concatenate([layer.pick(batch.hits, self.reads) for batch in batches])
        layer.mean.assign(every.mean(axis=0))
        layer.scale.assign(1 / np.sqrt(every.var(axis=0) + 0.1))
        weights = [*layer.kernels, *layer.biases]
        rate = keras.optimizers.schedules.CosineDecay(_RATE, _EPOCHS * len(batches))
        adam = keras.optimizers.AdamW(rate, weight_decay=_DECAY)
        adam.exclude_from_weight_decay(layer.biases)

        @tf.function(reduce_retracing=True, autograph=False)
        def step(hits: Tensors, cell: tf.Tensor, right: tf.Tensor, weight: tf.Tensor) -> None:
            with tf.GradientTape() as tape:
                alone, score = _logits(layer, hits, cell, tf.size(right), _NOISE)
                losses = entropy(right, score) + self.constants.alone_loss * entropy(right, alone)
                loss = tf.reduce_sum(weight * losses) / _TEXTS_A_BATCH
            adam.apply(tape.gradient(loss, weights), weights)

        order = np.random.default_rng(seed)
        for number in np.concatenate([order.permutation(len(batches)) for _ in range(_EPOCHS)]):
            batch = batches[number]
            step(batch.hits, batch.cell, batch.right, batch.weight)
        return layer

    def _batch(self, lessons: Sequence[Lesson]) -> Batch:
        tokeniser = Tokeniser(self.vocabulary.rule)
        tokens = tokeniser.split([lesson.text for lesson in lessons])
        encoded = self.vocabulary.encode(tf.constant(tokeniser.words)).numpy()[tokens.words]
        marks, lengths = (tf.constant(x, tf.int32) for x in (tokens.marks, tokens.lengths))
        owner = tf.range(len(lessons))
        reading = Reading.of(self.vocabulary.rule, {})
        packed = stream.pack(
            tf.constant(encoded), marks, lengths, owner, -tf.ones_like(owner), reading
        )
        hits = as_arrays(self.lookup({name: packed[name] for name in INPUTS}))
        pairs = np.stack([hits["owner"], hits["label"]], axis=1)
        cells, cell = np.unique(pairs, axis=0, return_inverse=True)

        def column(name: str) -> np.ndarray:
            return hits["features"][:, self.names.index(name)]

        fullness = np.zeros(len(cells))
        np.maximum.at(
            fullness,
            cell,
            column("whole") * (column("spent") + column("complete") - column("beaten") / 2),
        )
        sound = np.bincount(cell, column("complete") * (1 - column("beaten")), len(cells)) > 0
        right, weight = np.zeros((2, len(cells)), np.float32)
        bounds = np.searchsorted(cells[:, 0], np.arange(len(lessons) + 1))
        for lesson, start, stop in zip(lessons, bounds, bounds[1:], strict=False):
            own = slice(start, stop)
            right[own], weight[own] = self._truth(lesson, cells[own, 1], fullness[own], sound[own])
        # Whether an outpatient's uncertain diagnosis is coded is for the checks to say.
        doubted = column("status:uncertain") * (1 - column("note_has:stay"))
        weight[sound & (right == 0) & (np.bincount(cell, 1 - doubted, len(cells)) == 0)] = 0
        return Batch(hits, cell.astype(np.int32), cells, right, weight, lessons)

    def _truth(
        self, lesson: Lesson, found: np.ndarray, fullness: np.ndarray, sound: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Whether each found label is right, and how much that counts."""
        codes = [self.labels[number].code for number in found]
        right = np.zeros(len(codes))
        for gold in lesson.codes:
            if under := [i for i, code in enumerate(codes) if code.startswith(gold)]:
                right[max(under, key=lambda i: fullness[i])] = 1
        weight = np.full(len(codes), 1 if lesson.written else _GENERATED_WEIGHT, np.float32)
        gold_labels = [self.labels[self.numbers[x]] for x in lesson.codes if x in self.numbers]
        categories = {gold[:3] for gold in lesson.codes}
        for i in np.flatnonzero(sound & (right == 0)):
            # The checks drop a vaguer sibling and join the parts of a combination code, so a sound
            # hit on either is no mistake of the scores.
            label = self.labels[found[i]]
            broken = broken_rules([*gold_labels, label], ["combination"]) if lesson.written else []
            if codes[i][:3] in categories or any(label in rule.remove for rule in broken):
                weight[i] = 0
        return right, weight


def _logits(
    layer: Guidelines, hits: Tensors, cell: tf.Tensor, cells: tf.Tensor, noise: float
) -> list[tf.Tensor]:
    """Each cell's logit from its hits' scores alone, and then from those after rivalry."""
    public = layer.public(hits)
    public["features"] += tf.random.normal(tf.shape(public["features"]), 0, noise) / layer.scale
    scores = layer.scores(public, FIRST_LOGIT)
    return [log_sum_exp(score + layer.offset(hits), cell, cells) for score in scores]
