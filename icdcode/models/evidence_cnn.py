"""The default model: each label attends to a convolution's windows and to a lexicon's hits.

The convolution learns whatever predicts a frequent label. The lexicon knows a phrase from one
example, or from a code's description alone. Each has its own loss, so that neither crowds out the
other, and they are mixed on held-out notes. docs/evidence_cnn.md has the equations.
"""

import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.codes.label import Label
from icdcode.corpus.own_terms import read_own_terms
from icdcode.layers import pooling
from icdcode.layers.stream import Tensors
from icdcode.models.contract import (
    Architecture,
    Built,
    Candidates,
    Finished,
    TrainingData,
    chunk_peaks,
)
from icdcode.models.evidence import calibration, guidelines
from icdcode.models.evidence.constants import Constants, changed
from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.build import Lexicon, for_new_notes
from icdcode.models.evidence.lexicon.counting import INPUTS
from icdcode.models.evidence.lexicon.features import PLACE
from icdcode.models.evidence.lexicon.fitting import learn_lexicon
from icdcode.models.evidence.lexicon.names import public_words
from icdcode.models.evidence.loss import loss
from icdcode.models.evidence.network import Convolution, layers, network
from icdcode.models.label_weights import label_weights
from icdcode.text.names import STATUSES

_STANDARDISING_NOTES = 100

_log = logging.getLogger(__name__)


def build(data: TrainingData) -> Built:
    constants, notes = changed(data.settings["constants"]), len(data.partition.train)
    lexicon = learn_lexicon(data, constants)
    if lexicon.overruled and constants.context:
        _log.info(
            "These notes' coders code findings that are %s, so the model will too, though the "
            "coding guidelines do not.",
            " or ".join(STATUSES[status] for status in lexicon.overruled),
        )
    whole = _network(data, lexicon, constants)
    lookup, start, attention, output, mix = layers(
        whole, "term_hits", "guidelines", "hit_attention", "output", "mix"
    )
    some = data.batches(np.sort(data.partition.train)[:_STANDARDISING_NOTES])
    streams = ({name: batch[name] for name in INPUTS} for batch in some)
    if len(features := np.concatenate([start(lookup(x))["features"] for x in streams])):
        attention.mean.assign(features.mean(axis=0))
        spread = features.var(axis=0)
        # A corpus that hardly has some kind of section says nothing of it. The network must not
        # guess, and leaves such places to the built-in scores.
        of_place = np.isin([*lookup.names, "", ""], PLACE)
        unseen = of_place & (spread < constants.least_place_variance)
        attention.scale.assign(~unseen / np.sqrt(spread + 0.01))
    mix.floor.assign(np.append(data.log_odds + constants.no_hit, mix.floor[data.trained :]))
    if output:
        output.bias.assign(data.log_odds[: mix.count] / constants.gain)
    mix.frequent.assign(calibration.first_mix(constants, notes))
    caution = constants.caution / notes * bool(start.units)
    return Built(whole, lexicon.untrained, functools.partial(loss, constants, caution))


def _network(data: TrainingData, lexicon: Lexicon, constants: Constants) -> keras.Model:
    frequent = max(int(np.sum(data.counts >= constants.fewest_examples)), 1)
    labels = min(frequent, constants.most_labels)
    branch = Convolution(labels, data.vectors(), data.settings, data.bfloat16) if labels else None
    return network(lexicon, data.trained, constants, branch)


def finish(built: Built, data: TrainingData) -> Finished:
    """Calibrates, and saves the lexicon that has learnt from the validation notes too."""
    lookup, start, mix = layers(built.network, "term_hits", "guidelines", "mix")
    constants = lookup.constants
    calibration.calibrate(built, mix, data, constants)
    labels = [*data.labels, *built.untrained]
    # Weighting a label's positives by w in the loss would multiply its best odds by w.
    mix.shift.assign(np.log(label_weights(data.settings["label_weights"], labels)))
    dev = data.score(built.network, data.partition.dev, built.untrained)
    held_out = calibration.held_out(built, mix, data, dev, constants)

    tables = for_new_notes({weight.name: weight.numpy() for weight in lookup.weights})
    columns = {table: list(names) for table, names in lookup.columns if table in tables}
    final = _network(data, Lexicon(tables, columns, built.untrained, ()), constants)
    for new, old in zip(final.weights, built.network.weights, strict=True):
        if not new.path.startswith("term_hits/"):
            new.assign(old)
    usual = float(guidelines.shipped()["threshold"]) if start.units else None
    return Finished(final, dev, held_out, usual)


def explain(whole: keras.Model, batch: Tensors, labels: tf.Tensor) -> Candidates:
    """Hits and windows, each by the probability that it alone would give, and its branch's say."""
    lookup, attention, output, mix = layers(whole, "term_hits", "attention", "output", "mix")
    constants = lookup.constants
    asked = ops.paired(tf.range(tf.shape(labels)[0])[:, None], labels)
    wanted = ops.among(ops.paired(batch["hit_owner"], batch["hit_label"]), tf.reshape(asked, [-1]))
    score = tf.math.log_sigmoid(batch["hit_score"]) + constants.phrase_bonus * batch["hit_phrase"]
    columns = (batch["hit_label"], batch["hit_first"], batch["hit_last"], score)
    hits = Candidates(*ops.keep(wanted, *columns))
    if not attention:
        return hits

    labels = tf.gather(tf.sort(labels)[:, : attention.labels], batch["owner"])  # Frequent first.
    scored = tf.minimum(labels, attention.labels - 1)
    peaks = chunk_peaks(attention.scores(batch["features"], scored), batch, labels, 1)
    real = (peaks.label < attention.labels) & (peaks.score > pooling.LOWEST / 2)
    peaks = Candidates(*ops.keep(real, *peaks))
    logits = constants.gain * (peaks.score + tf.gather(output.bias.value, peaks.label))
    of_hits, of_windows, _ = tf.unstack(tf.math.log(tf.maximum(mix.frequent.value, 1e-9)))
    say = of_windows - of_hits - constants.window_handicap
    peaks = peaks._replace(score=tf.math.log_sigmoid(logits) + say)
    return Candidates(*(tf.concat(pair, axis=0) for pair in zip(hits, peaks, strict=True)))


def known_words(
    labels: Sequence[Label], own: Mapping[Label, str], settings: Mapping[str, Any]
) -> list[str]:
    systems = sorted({label.system for label in labels})
    return public_words(labels, own, read_own_terms(settings["terms"], systems))


ARCHITECTURE = Architecture(
    build,
    explain,
    finish=finish,
    mergeable=True,
    min_count=3,
    known_words=known_words,
    average_epochs=3,
    weight_decay=0.05,
    rates={"hit_attention": 2, "skip": 5, "attention": 0.5, "output": 0.5},
)
