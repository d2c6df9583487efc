"""The default model: each label attends to a convolution's windows and to a lexicon's hits.

The convolution learns whatever predicts a frequent label. The lexicon knows a phrase from one
example, or from a code's description alone. Each has its own loss, so that neither crowds out the
other, and they are mixed on held-out notes. docs/evidence_cnn.md has the equations.
"""

from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.layers import pooling
from icdcode.layers.label_attention import AttentionLogits, LabelAttention
from icdcode.layers.stream import Tensors
from icdcode.layers.token_convolution import FilterTable, TokenConvolution
from icdcode.models.contract import (
    Architecture,
    Built,
    Candidates,
    Finished,
    TrainingData,
    assemble,
    chunk_peaks,
    word_table,
)
from icdcode.models.evidence import calibration
from icdcode.models.evidence.branch_mix import BranchMix
from icdcode.models.evidence.hit_attention import HitAttention, sum_exp
from icdcode.models.evidence.lexicon import matching
from icdcode.models.evidence.lexicon.build import Lexicon, build_lexicon, for_new_notes
from icdcode.models.evidence.lexicon.descriptions import known_words
from icdcode.models.evidence.opening_mark import OpeningMark
from icdcode.models.evidence.term_hits import TermHits
from icdcode.models.evidence.word_skip import WordSkip
from icdcode.models.label_weights import label_weights

# The convolution scores labels with this many examples, and this many labels at most.
_FEWEST_EXAMPLES, _MOST_LABELS = 5, 1000
_HIT_UNITS = 48
_VECTOR_SCALE = 0.1  # From larger vectors, the filters learn noise before they learn words.
_GAIN = 2.0  # Values are twice the scores, so attention is softer and more words have a say.
_NO_HIT, _NO_HIT_UNTRAINED = -3.0, -30.0  # Added to a label's log-odds; the logit itself.
_ALONE_LOSS, _SPAN_LOSS = 0.5, 0.3
_WINDOW_HANDICAP = 2.0  # A hit is better evidence than a window that scores about as well.
_PHRASE_BONUS = 0.3  # Of two sure hits, "atrial fibrillation" is better to show than "atrial".
_HIT_OUTPUTS = ("label", "owner", "first", "last", "phrase")


def build(data: TrainingData) -> Built:
    lexicon, untrained = build_lexicon(data)
    network = _network(data, lexicon, len(untrained))
    lookup, attention, output, mix = _layers(network, "term_hits", "hit_attention", "output", "mix")
    some = data.batches(np.sort(data.partition.train)[:100])
    features = np.concatenate([lookup(_inputs(batch))["features"] for batch in some])
    if len(features):
        attention.mean.assign(features.mean(axis=0))
        attention.scale.assign(1 / np.sqrt(features.var(axis=0) + 0.01))
    floor = np.full(len(untrained), _NO_HIT_UNTRAINED)
    mix.floor.assign(np.concatenate([data.log_odds + _NO_HIT, floor]))
    output.bias.assign(data.log_odds[: mix.count] / _GAIN)
    mix.frequent.assign(calibration.FIRST_MIX)
    mix.rare.assign(calibration.UNCHANGED)
    return Built(network, untrained)


def _network(data: TrainingData, lexicon: Lexicon, untrained: int) -> keras.Model:
    settings = data.settings
    width = settings["filter_size"][0]
    centre = (width - 1) // 2
    frequent = int(np.clip(np.sum(data.counts >= _FEWEST_EXAMPLES), 1, _MOST_LABELS))
    labels = data.trained + untrained

    def read(rows: Any, stream: Tensors) -> Tensors:
        tokens, owner, examples = stream["tokens"], stream["owner"], stream["examples"]
        features = TokenConvolution("relu", before=centre)(rows, tokens)
        features = OpeningMark(name="opening")(features, stream["words"], stream["breaks"])
        attention = LabelAttention(frequent, tied=True, name="attention")
        hits = TermHits.holding(lexicon, name="term_hits")(_inputs(stream))
        scored = HitAttention(labels, _HIT_UNITS, name="hit_attention")(hits, examples)
        windows = attention(features, tokens, owner, examples)
        return {
            "features": features,
            "windows": windows,
            "hits": scored["state"],
            "hit_alone": scored["alone"],
            "hit_score": scored["score"],
            **{f"hit_{name}": hits[name] for name in _HIT_OUTPUTS},
        }

    def head(states: Tensors) -> Any:
        windows = keras.layers.Rescaling(_GAIN)(AttentionLogits(name="output")(states["windows"]))
        return {"window_logits": windows, "logits": BranchMix(name="mix")(states["hits"], windows)}

    filters = FilterTable(width, settings["num_filters"], data.bfloat16)
    plain = word_table(_VECTOR_SCALE * data.vectors(), settings["dropout"], filters)
    plain.get_layer("vectors").trainable = False
    skip = WordSkip(data.vocabulary.size, centre, name="skip")
    rows = skip(plain.output, plain.input["distinct"])
    table = keras.Model(plain.input, rows, name="table")
    return assemble(table, read, head, pooled=("hits", "windows"))


def loss(outputs: Tensors, batch: Tensors, _: tf.Tensor) -> tf.Tensor:
    """Label weights are left to `finish`, since calibration would undo them here."""
    entropy, targets = tf.nn.sigmoid_cross_entropy_with_logits, batch["targets"]
    logits = outputs["window_logits"]
    of_windows = tf.reduce_sum(entropy(targets[:, : logits.shape[1]], logits), axis=1)

    # Only labels with a hit have a gradient, so the tens of thousands of others are left out.
    owner, label, score = (outputs[f"hit_{name}"] for name in ("owner", "label", "score"))
    stride = outputs["hits"].shape[-1]
    cells, cell = tf.unique(owner * stride + label)
    right = tf.gather(
        tf.reshape(tf.pad(targets, [[0, 0], [0, stride - targets.shape[1]]]), [-1]), cells
    )

    def pooled(scores: tf.Tensor) -> tf.Tensor:
        highest, total = sum_exp(scores, cell, tf.size(cells))
        return highest + tf.math.log(total)

    logits = pooled(score)
    of_hits = entropy(right, logits) + _ALONE_LOSS * entropy(right, pooled(outputs["hit_alone"]))

    # Where the coder marked evidence, attention should fall on the hits that coincide with it.
    overlap = matching.overlap(label, outputs["hit_first"], outputs["hit_last"], batch["evidence"])
    best = tf.math.unsorted_segment_max(overlap, cell, tf.size(cells))
    missed = logits - pooled(score + 2 * tf.math.log(overlap + 1e-3))
    of_hits += _SPAN_LOSS * best * missed
    return of_windows + tf.math.unsorted_segment_sum(of_hits, cells // stride, tf.shape(targets)[0])


def finish(built: Built, data: TrainingData) -> Finished:
    """Calibrates, and saves the lexicon that has learnt from the validation notes too."""
    network, untrained, _ = built
    lookup, mix = _layers(network, "term_hits", "mix")
    calibration.calibrate(built, mix, data)
    labels = [*data.labels, *untrained]
    # Weighting a label's positives by w in the loss would multiply its best odds by w.
    mix.shift.assign(np.log(label_weights(data.settings["label_weights"], labels)))
    dev = data.score(network, data.partition.dev, untrained)
    held_out = calibration.held_out(built, mix, data, dev)

    final = _network(
        data, for_new_notes({w.name: w.numpy() for w in lookup.weights}), len(untrained)
    )
    for new, old in zip(final.weights, network.weights, strict=True):
        if not new.path.startswith("term_hits/"):
            new.assign(old)
    return Finished(final, dev, held_out)


def explain(network: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    """Hits and windows, each by the probability that it alone would give, and its branch's say."""
    attention, output, mix = _layers(network, "attention", "output", "mix")
    alpha, beta, _ = tf.unstack(tf.math.log(tf.maximum(mix.frequent.value, 1e-9)))
    asked = tf.math.bincount(labels, minlength=batch["hits"].shape[-1], axis=-1)
    wanted = tf.gather_nd(asked, tf.stack([batch["hit_owner"], batch["hit_label"]], axis=1)) > 0
    score = tf.math.log_sigmoid(batch["hit_score"]) + _PHRASE_BONUS * batch["hit_phrase"]
    columns = (batch["hit_label"], batch["hit_first"], batch["hit_last"], score)
    hits = Candidates(*matching.keep(wanted, *columns))

    labels = tf.gather(tf.sort(labels)[:, : attention.labels], batch["owner"])  # Frequent first.
    scored = tf.minimum(labels, attention.labels - 1)
    peaks = chunk_peaks(attention.scores(batch["features"], scored), batch, labels, 1)
    real = (peaks.label < attention.labels) & (peaks.score > pooling.LOWEST / 2)
    peaks = Candidates(*matching.keep(real, *peaks))
    alone = tf.math.log_sigmoid(_GAIN * (peaks.score + tf.gather(output.bias.value, peaks.label)))
    peaks = peaks._replace(score=alone + beta - alpha - _WINDOW_HANDICAP)
    return Candidates(*(tf.concat(pair, axis=0) for pair in zip(hits, peaks, strict=True)))


def _inputs(stream: Tensors) -> Tensors:
    return {name: stream[name] for name in ("stems", "roots", "breaks", "owner", "examples")}


def _layers(network: keras.Model, *names: str) -> list[Any]:
    layers = [*network.get_layer("reader").layers, *network.get_layer("head").layers]
    return [next(layer for layer in layers if layer.name == name) for name in names]


ARCHITECTURE = Architecture(
    build,
    explain,
    loss,
    finish,
    mergeable=True,
    min_count=3,
    known_words=known_words,
    average_epochs=3,
    weight_decay=0.05,
    rates={"hit_attention": 2, "skip": 5, "attention": 0.5, "output": 0.5},
)
