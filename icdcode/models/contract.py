"""What a model must supply to be trained, saved, explained and exported like every other.

A network is a Keras functional model of three parts, each a functional model too:

    table    distinct words → rows. Computed once for the whole vocabulary in prediction.
    reader   rows and a stream → a dict of tensors: pooled state, and whatever evidence needs.
    head     some of the reader's outputs → `logits`, (batch, labels).
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, NamedTuple, Protocol

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.config.models import MODELS
from icdcode.corpus.splits import Partition
from icdcode.layers import stream
from icdcode.layers.keyed_dropout import KeyedDropout
from icdcode.layers.pooling import LOWEST
from icdcode.layers.stream import CHUNK, Tensors
from icdcode.layers.word_vectors import WordVectors
from icdcode.metrics.scored import Scored
from icdcode.records.dataset import Dataset
from icdcode.text.vocabulary import Vocabulary

# Standardised word vectors start this large under tanh filters, which larger ones would saturate.
VECTOR_SCALE = 0.3


class TrainingData(Protocol):
    """A read-only view of all that a model may learn from in one run."""

    @property
    def settings(self) -> Mapping[str, Any]: ...

    @property
    def dataset(self) -> Dataset: ...

    @property
    def partition(self) -> Partition: ...

    @property
    def labels(self) -> Sequence[Label]:
        """The trained labels."""

    @property
    def trained(self) -> int:
        """How many labels are trained."""

    @property
    def targets(self) -> sparse.csr_array:
        """(all examples, trained labels)"""

    @property
    def counts(self) -> np.ndarray:
        """How many training examples have each trained label."""

    @property
    def log_odds(self) -> np.ndarray:
        """Of each trained label among the training examples."""

    @property
    def bfloat16(self) -> bool:
        """Whether large products may be rounded in training."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def reading(self) -> stream.Reading: ...

    @property
    def public_stems(self) -> np.ndarray:
        """Sorted hashes of the stems of words that come from public lists, and so name no one."""

    @property
    def public_roots(self) -> np.ndarray: ...

    def vectors(self) -> np.ndarray:
        """Standardised word vectors, by number in the vocabulary."""

    def encode(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """`Vocabulary.encode` of public texts' tokens, end to end, and the length of each text."""

    def batches(self, examples: np.ndarray) -> Iterator[dict[str, np.ndarray]]:
        """Whole examples in rising order, as streams with `targets` and `evidence`.

        A stem or root that the model may not keep is UNSEEN. `spellings` are not hidden: compare
        them with public lists, and never store them.
        """

    def score(
        self, network: keras.Model, examples: np.ndarray, untrained: Sequence[Label] = ()
    ) -> Scored:
        """Scores examples, in rising order, as prediction would."""

    def scored(
        self,
        probabilities: np.ndarray,
        of_untrained: sparse.csr_array,
        examples: np.ndarray,
        untrained: Sequence[Label] = (),
    ) -> Scored:
        """Sets scores of these examples beside their gold labels."""


# Takes the outputs of reader and head, the batch, and a weight for each trained label.
Loss = Callable[[Tensors, Tensors, tf.Tensor], tf.Tensor]


class Built(NamedTuple):
    """A network, and any labels that it scores without training. Their logits come last."""

    network: keras.Model
    untrained: Sequence[Label] = ()
    loss: Loss | None = None  # In place of the architecture's, if it depends on the run.


class Candidates(NamedTuple):
    """Possible evidence, as parallel vectors. Each depends on its own note alone.

    `first` and `last` are inclusive places in the flattened stream. `score` is on a log scale: a
    span's weight is the softmax of the scores of its label's spans.
    """

    label: tf.Tensor
    first: tf.Tensor
    last: tf.Tensor
    score: tf.Tensor


class Finished(NamedTuple):
    """The network to save, the validation scores to report, and those to set the threshold by."""

    network: keras.Model
    dev: Scored
    held_out: Scored
    usual_threshold: float | None = None  # Of the model that this one started from.


def cross_entropy(outputs: Tensors, batch: Tensors, weights: tf.Tensor) -> tf.Tensor:
    """Each example's binary cross-entropy, summed over labels, with `weights` on the positives."""
    losses = tf.nn.weighted_cross_entropy_with_logits(batch["targets"], outputs["logits"], weights)
    return tf.reduce_sum(losses, axis=1)


# Takes the trained labels, the user's own descriptions, and the run's settings.
KnownWords = Callable[[Sequence[Label], Mapping[Label, str], Mapping[str, Any]], Sequence[str]]


@dataclass(frozen=True)
class Architecture:
    # Makes the network. A model that the loop does not train is fitted here.
    build: Callable[[TrainingData], Built]
    # Takes the network, a stream with the reader's outputs, and labels to explain, (batch, K).
    explain: Callable[[keras.Model, Tensors, tf.Tensor], Candidates]
    loss: Loss = cross_entropy
    # Refits or calibrates after the loop.
    finish: Callable[[Built, TrainingData], Finished] | None = None
    # Whether all of the head's inputs are `pooling` states, so that a stay is read note by note.
    mergeable: bool = False
    min_count: int = 5  # Rarer words are unknown.
    # Public words, which are spelt right though no note has them. Setting this turns on the
    # correction of typing errors.
    known_words: KnownWords | None = None
    average_epochs: float = 0  # The saved weights are a moving average over about this long.
    weight_decay: float = 0  # Decoupled, as in AdamW, for weights of two or more axes.
    rates: Mapping[str, float] = field(default_factory=dict)  # Rate factors, by layer name.


def architecture(model: str) -> Architecture:
    """Importing a model's module also registers its layers with Keras."""
    found: Architecture = import_module(
        MODELS[model].module or f"icdcode.models.{model}"
    ).ARCHITECTURE
    return found


def word_table(
    vectors: np.ndarray, dropout: float = 0, project: Callable[[Any], Any] = lambda rows: rows
) -> keras.Model:
    """The usual table: look up each distinct word, drop some of its values, and `project` it."""
    distinct = keras.Input((), dtype="int32", name="distinct")
    keys = keras.Input((), dtype="int32", name="word_keys")
    lookup = WordVectors(*vectors.shape, embeddings_initializer="zeros", name="vectors")
    rows = project(KeyedDropout(dropout)(lookup(distinct), keys))
    lookup.embeddings.assign(vectors)
    return keras.Model({"distinct": distinct, "word_keys": keys}, rows, name="table")


def assemble(
    table: keras.Model,
    read: Callable[[Any, Tensors], Tensors],
    head: Callable[[Tensors], Any],
    pooled: Sequence[str] = ("state",),
) -> keras.Model:
    """Joins the parts. `read` and `head` apply layers; `head` gets the outputs named `pooled`.

    `head` returns the logits, or a dict that has them. A layer may belong to one part only: Keras
    would load it as two.
    """
    rows, inputs = _like(table.output, "rows"), stream.symbolic()
    outputs = read(rows, inputs)
    used = _sources(outputs)
    inputs = {name: tensor for name, tensor in inputs.items() if name in used}
    reader = keras.Model(inputs | {"rows": rows}, outputs, name="reader")

    states = {name: _like(outputs[name], name) for name in pooled}
    ends = head(states)
    top = keras.Model(states, ends if isinstance(ends, dict) else {"logits": ends}, name="head")

    words = {name: _like(tensor, name) for name, tensor in table.input.items()}
    inputs = {name: _like(tensor, name) for name, tensor in inputs.items()}
    outputs = reader(inputs | {"rows": table(words)})
    return keras.Model(words | inputs, outputs | apply(top, outputs), name="network")


def apply(part: keras.Model, tensors: Tensors, **kwargs: Any) -> Any:
    """Calls a network, or one of its parts, on those of `tensors` that it takes."""
    return part({name: tensors[name] for name in part.input}, **kwargs)


def chunk_peaks(scores: tf.Tensor, batch: Tensors, labels: tf.Tensor, width: int) -> Candidates:
    """Each chunk's best position for each label, as a span of `width` tokens from there.

    Scores are (chunks, CHUNK, K), and labels (chunks, K).
    """
    scores = tf.where(batch["words"][..., None] > 0, scores, LOWEST)
    starts = CHUNK * tf.range(tf.shape(scores)[0])[:, None]
    first = starts + tf.argmax(scores, axis=1, output_type=tf.int32)
    parts = (labels, first, first + width - 1, tf.reduce_max(scores, axis=1))
    return Candidates(*(tf.reshape(part, [-1]) for part in parts))


def most_attended(
    network: keras.Model, batch: Tensors, labels: tf.Tensor, width: int = 1
) -> Candidates:
    """Explains a reader that gives `features` to a `LabelAttention` named "attention"."""
    labels = tf.gather(labels, batch["owner"])
    scores = network.get_layer("reader").get_layer("attention").scores(batch["features"], labels)
    return chunk_peaks(scores, batch, labels, width)


def _like(tensor: keras.KerasTensor, name: str) -> keras.KerasTensor:
    return keras.Input(tensor.shape[1:], dtype=tensor.dtype, name=name)


def _sources(outputs: Tensors) -> set[str]:
    return {
        source.name
        for output in outputs.values()
        for source in keras.utils.get_source_inputs(output)
    }
