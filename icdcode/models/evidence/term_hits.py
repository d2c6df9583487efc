"""Looks a stream up in a lexicon, and describes each hit by a vector."""

from collections.abc import Mapping
from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.stream import CHUNK, Tensors
from icdcode.models.evidence.lexicon import matching
from icdcode.models.evidence.lexicon.concepts import DENIAL, OTHER_PERSON
from icdcode.models.evidence.lexicon.matching import WHOLE, WIDTH, Extent, Hits, Tables, Words
from icdcode.models.evidence.lexicon.terms import EXPECTED, IN_USE, RARITY, SPECIFICITY, WEIGHT

_OWN_FEATURES = 33  # Of the match and its context, beside those that the lexicon has of the term.


@keras.saving.register_keras_serializable("icdcode")
class TermHits(keras.layers.Layer):
    """Holds a lexicon's tables as fixed weights. `layout` gives the shape and type of each.

    Input: a stream. Output: parallel rows, one for each hit:
        features     what is known of the term, how well it matched, and what stands around it
        label, owner, note
        first, last  places in the flattened stream
        words        (hits, WIDTH) numbers, which hits on the same word share
        mass         the weight of the words found
        phrase       the same if they stand together, and else 0
    """

    def __init__(self, layout: Mapping[str, Any], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.layout = {name: (list(shape), dtype) for name, (shape, dtype) in layout.items()}
        for name, (shape, dtype) in sorted(self.layout.items()):
            self.add_weight(shape, "zeros", dtype, trainable=False, autocast=False, name=name)
        self.built = True

    @classmethod
    def holding(cls, lexicon: Tables, **kwargs: Any) -> "TermHits":
        layer = cls({name: (x.shape, x.dtype.name) for name, x in lexicon.items()}, **kwargs)
        for weight in layer.weights:
            weight.assign(lexicon[weight.name])
        return layer

    @property
    def tables(self) -> dict[str, tf.Tensor]:
        return {weight.name: tf.convert_to_tensor(weight.value) for weight in self.weights}

    def call(self, stream: Tensors) -> Tensors:
        tables = self.tables
        words = matching.content_words(tables, stream)
        hits = matching.match(tables, words)
        owner = tf.gather(stream["owner"], tf.gather(words.place, hits.words[:, 0]) // CHUNK)
        views = tables["example_views"]
        view = tf.gather(views, tf.minimum(stream["examples"] + 1, tf.size(views) - 1))
        cell = tf.stack([tf.gather(view, owner), hits.term], axis=1)
        wanted = hits.coverage >= tf.gather_nd(tables["view_least"], cell)
        owner, cell, *kept = matching.keep(wanted, owner, cell, *hits)
        hits = Hits(*kept)

        extent = matching.extent(tables, words, hits)
        mass, of_match = _match_features(tables, words, hits, extent)
        own = [*of_match, *_context_features(tables, words, extent), *_place(words, extent.first)]
        features = [
            tf.cast(tf.gather_nd(tables["view_features"], cell), tf.float32),
            tf.transpose(tf.stack([tf.cast(column, tf.float32) for column in own])),
        ]
        return {
            "features": tf.concat(features, axis=1),
            "label": tf.gather(tables["term_label"], hits.term),
            "owner": owner,
            "note": tf.gather(words.note, extent.first),
            "first": tf.gather(words.place, extent.first),
            "last": tf.gather(words.place, extent.last),
            "words": hits.words,
            "mass": mass,
            "phrase": tf.where(extent.gaps == 0, mass, 0.0),
        }

    def compute_output_spec(self, stream: Any) -> dict[str, keras.KerasTensor]:
        numbers = ("label", "owner", "note", "first", "last")
        return {name: keras.KerasTensor((None,), "int32") for name in numbers} | {
            "features": keras.KerasTensor(
                (None, self.layout["view_features"][0][2] + _OWN_FEATURES)
            ),
            "words": keras.KerasTensor((None, WIDTH), "int32"),
            "mass": keras.KerasTensor((None,)),
            "phrase": keras.KerasTensor((None,)),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"layout": self.layout}


def _match_features(
    tables: Tables, words: Words, hits: Hits, extent: Extent
) -> tuple[tf.Tensor, list[tf.Tensor]]:
    """The weight found; and what was found, what is missing, and whether that is elsewhere."""
    concepts = tf.gather(tables["term_concepts"], hits.term)
    facts = tf.gather(tables["concept_facts"], concepts)  # (hits, WIDTH, facts)
    found = hits.found[..., None] * facts
    lacking = facts - found
    mass = tf.reduce_sum(found[..., WEIGHT], axis=1)
    missing, all_missing = lacking[..., WEIGHT], tf.reduce_sum(lacking, axis=1)
    elsewhere = tf.reduce_sum(
        missing * _in_note(words, concepts, extent.first, missing > 0), axis=1
    )
    rarest = tf.reduce_max(found, axis=1)
    clauses = tf.gather(words.clause, extent.last) - tf.gather(words.clause, extent.first)
    return mass, [
        mass,
        hits.coverage,
        hits.coverage >= WHOLE,
        extent.literal,
        extent.tight,
        tf.math.log1p(extent.gaps),
        extent.gaps == 0,
        tf.math.log1p(tf.cast(clauses, tf.float32)),
        tf.reduce_sum(hits.found, axis=1),
        rarest[:, RARITY],
        rarest[:, SPECIFICITY],
        tf.reduce_max(missing, axis=1),
        all_missing[:, WEIGHT],
        all_missing[:, EXPECTED],
        all_missing[:, IN_USE],
        elsewhere / (mass + all_missing[:, WEIGHT]),
        all_missing[:, WEIGHT] - elsewhere,
    ]


def _in_note(words: Words, concepts: tf.Tensor, at: tf.Tensor, asked: tf.Tensor) -> tf.Tensor:
    """1 where a concept that is `asked` about occurs anywhere in the note of word `at`."""
    base = tf.cast(words.note, tf.int64)[:, None] * 2**32
    present = tf.unique(tf.reshape(base + tf.cast(words.concepts, tf.int64), [-1])).y
    cells = tf.where(asked)
    sought = tf.gather_nd(tf.gather(base, at) + tf.cast(concepts, tf.int64), cells)
    known = tf.unique(tf.concat([present, sought], 0)).idx[tf.size(present) :] < tf.size(present)
    return tf.scatter_nd(cells, tf.cast(known, tf.float32), tf.shape(asked, tf.int64))


def _context_features(tables: Tables, words: Words, extent: Extent) -> list[tf.Tensor]:
    """Denials and relatives nearby, and whether the phrase goes on to either side."""
    first, last = extent.first, extent.last
    columns = tf.stack([words.concepts[:, 0], words.clause, words.sentence, words.place], axis=1)
    columns = tf.pad(columns, [[1, 1], [0, 0]], constant_values=-1)

    def word(at: tf.Tensor) -> list[tf.Tensor]:
        return tf.unstack(tf.gather(columns, at + 1), 4, axis=1)

    def closeness(cue: tf.Tensor, edge: tf.Tensor) -> list[tf.Tensor]:
        (_, clause, sentence, _), (_, own_clause, own_sentence, _) = word(cue), word(edge)
        near = tf.math.rsqrt(tf.cast(tf.abs(cue - edge), tf.float32))
        return [tf.where(sentence == own_sentence, near, 0.0), clause == own_clause]

    def cues(concept: int) -> tf.Tensor:
        at = matching.indices(words.concepts[:, 0] == concept)
        return tf.concat([[-1], at, [tf.size(words.place)]], axis=0)

    denials, others = cues(DENIAL), cues(OTHER_PERSON)
    before, after = tf.searchsorted(denials, first) - 1, tf.searchsorted(denials, last, "right")
    features = [
        *closeness(tf.gather(denials, before), first),
        *closeness(tf.gather(denials, after), last),
        after - before > 1,
        *closeness(tf.gather(others, tf.searchsorted(others, first) - 1), first),
    ]
    for edge, step in [(first, -1), (last, 1)]:
        (concept, clause, _, place), (_, own_clause, _, own_place) = word(edge + step), word(edge)
        rarity = tf.gather(tables["concept_facts"], tf.maximum(concept, 0))[:, RARITY]
        joined = clause == own_clause
        features += [joined, joined & (place == own_place + step), tf.where(joined, rarity, 0.0)]
    return features


def _place(words: Words, at: tf.Tensor) -> list[tf.Tensor]:
    """How far into its note a word is: headings and conclusions count for more."""
    note = tf.gather(words.note, at)
    start, stop = (tf.searchsorted(words.note, note, side) for side in ("left", "right"))
    opening = tf.gather(words.sentence, at) == tf.gather(words.sentence, start)
    return [opening, *(tf.math.log1p(tf.cast(n, tf.float32)) for n in (at - start, stop - at))]
