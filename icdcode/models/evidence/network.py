"""Joins the default model's layers into its table, reader and head."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import keras
import numpy as np

from icdcode.layers.label_attention import AttentionLogits, LabelAttention
from icdcode.layers.stream import Tensors
from icdcode.layers.token_convolution import FilterTable, TokenConvolution
from icdcode.models.contract import assemble, word_table
from icdcode.models.evidence import guidelines
from icdcode.models.evidence.branch_mix import BranchMix
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.context_gate import ContextGate
from icdcode.models.evidence.guidelines import Guidelines
from icdcode.models.evidence.hit_attention import HitAttention
from icdcode.models.evidence.lexicon import features
from icdcode.models.evidence.lexicon.build import Lexicon
from icdcode.models.evidence.lexicon.counting import INPUTS, NOT_CODED
from icdcode.models.evidence.opening_mark import OpeningMark
from icdcode.models.evidence.term_hits import TermHits
from icdcode.models.evidence.word_skip import WordSkip
from icdcode.text.names import HISTORICAL, STATUSES

_HIT_OUTPUTS = ("label", "owner", "first", "last", "phrase")


class Convolution(NamedTuple):
    """The shape of the branch that learns from word vectors."""

    labels: int  # It scores the most frequent ones.
    vectors: np.ndarray
    settings: Mapping[str, Any]
    bfloat16: bool


def term_hits(lexicon: Lexicon, constants: Constants, learnt: bool) -> TermHits:
    """A model that has `learnt` from no notes computes only what the built-in scores need."""
    computed = [*features.PUBLIC, *(features.LEARNT if learnt else features.STANDINGS)]
    unused = () if learnt else ("view_features", "label_views")
    columns = {name: own for name, own in lexicon.columns.items() if name not in unused}
    tables = {name: table for name, table in lexicon.tables.items() if name not in unused}
    return TermHits.holding(tables, columns | {"hit": computed}, constants)


def network(
    lexicon: Lexicon, trained: int, constants: Constants, convolution: Convolution | None
) -> keras.Model:
    """With nothing `trained` and no convolution, this is the built-in model."""
    lookup = term_hits(lexicon, constants, learnt=trained > 0)
    built_in = guidelines.shipped() if lexicon.tables["term_public"].any() else {}
    start = Guidelines(
        lookup.names,
        built_in["features"].tolist() if built_in else [],
        constants.unproven,
        units=len(built_in.get("bias_0", ())),
        name="guidelines",
    )
    attention = HitAttention(
        trained + len(lexicon.untrained),
        units=constants.hit_units if trained else 0,
        rivalry=constants.rivalry,
        name="hit_attention",
    )
    gate, mix = ContextGate(name="gate"), BranchMix(name="mix")

    def read(rows: Any, stream: Tensors) -> Tensors:
        hits = start(lookup({name: stream[name] for name in INPUTS}))
        scored = attention(hits, stream["examples"])
        outputs = {
            "hits": scored["state"],
            **{f"hit_{name}": scored[name] for name in ("alone", "score")},
            **{f"hit_{name}": hits[name] for name in (*_HIT_OUTPUTS, "start")},
        }
        if not convolution:
            return outputs | {"unread": keras.layers.Identity()(rows)}
        tokens = stream["tokens"]
        windows = TokenConvolution("relu", before=(rows.shape[1] - 1) // 2)(rows, tokens)
        windows = gate(windows, stream["status"], stream["section"])
        windows = OpeningMark(name="opening")(windows, stream["words"], stream["breaks"])
        pool = LabelAttention(convolution.labels, tied=True, name="attention")
        pooled = pool(windows, tokens, stream["owner"], stream["examples"])
        return outputs | {"features": windows, "windows": pooled}

    def head(states: Tensors) -> Any:
        if not convolution:
            return mix(states["hits"])
        logits = AttentionLogits(name="output")(states["windows"])
        logits = keras.layers.Rescaling(constants.gain)(logits)
        return {"window_logits": logits, "logits": mix(states["hits"], logits)}

    pooled = ("hits", "windows") if convolution else ("hits",)
    whole = assemble(_table(convolution, constants), read, head, pooled)

    for weight in start.weights:
        if weight.name in built_in:
            weight.assign(built_in[weight.name])
    if built_in and trained:  # Training starts from the built-in scores.
        for last in attention.kernels[1::2]:
            last.assign(np.zeros(last.shape))
    ruled_out = np.isin(range(len(STATUSES)), list(set(NOT_CODED) - set(lexicon.overruled)))
    ruled_out &= constants.context
    start.offsets.assign(constants.ruled_out * ruled_out)
    if convolution:
        ruled_out[HISTORICAL] = False  # A window cannot tell a past disease from a chronic one.
        gate.by_status.assign(1.0 - ruled_out)
    mix.floor.assign(np.full(mix.floor.shape, constants.no_hit_untrained))
    return whole


def layers(whole: keras.Model, *names: str) -> list[Any]:
    """None stands for a layer that the network lacks."""
    found = [*whole.get_layer("reader").layers, *whole.get_layer("head").layers]
    return [next((layer for layer in found if layer.name == name), None) for name in names]


def _table(convolution: Convolution | None, constants: Constants) -> keras.Model:
    if not convolution:
        return word_table(np.zeros((2, 1), np.float32))
    settings, vectors = convolution.settings, convolution.vectors
    width = settings["filter_size"][0]
    filters = FilterTable(width, settings["num_filters"], convolution.bfloat16)
    plain = word_table(constants.vector_scale * vectors, settings["dropout"], filters)
    plain.get_layer("vectors").trainable = False
    skip = WordSkip(len(vectors), (width - 1) // 2, name="skip")
    return keras.Model(plain.input, skip(plain.output, plain.input["distinct"]), name="table")
