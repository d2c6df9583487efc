"""From a stream to hits: match the terms, complete their codes, and add the history codes."""

from typing import NamedTuple

import tensorflow as tf

from icdcode.layers.stream import CHUNK, Tensors
from icdcode.models.evidence.lexicon import matching, ops
from icdcode.models.evidence.lexicon.matching import WHOLE, Extent, Hits
from icdcode.models.evidence.lexicon.ops import Tables
from icdcode.models.evidence.lexicon.walk import Walked, walk
from icdcode.models.evidence.lexicon.words import Words, read_words
from icdcode.text.names import FAMILY, HISTORICAL, PRESENT

# In `label_history`, where a condition has no history code.
CHRONIC, PASSING = -1, -2


class Found(NamedTuple):
    """Parallel rows, one for each hit."""

    hits: Hits
    extent: Extent  # Of the term's own words.
    walked: Walked  # Its `node` is the hit's label.
    owner: tf.Tensor  # The place of its example in the batch.
    view: tf.Tensor
    first: tf.Tensor  # Into `Words`, with what the walk used in the same sentence.
    last: tf.Tensor
    # Why the guidelines would not code it, or else PRESENT or UNCERTAIN. The family history code
    # of a relative's disease is PRESENT, and so is a chronic disease under "history of".
    standing: tf.Tensor
    as_history: tf.Tensor  # Whether its label is the history code of what the term names.

    @property
    def label(self) -> tf.Tensor:
        return self.walked.node

    def rows(self, rows: tf.Tensor) -> "Found":
        return tf.nest.map_structure(lambda column: tf.gather(column, rows), self)


def find_hits(tables: Tables, stream: Tensors, reach: int) -> tuple[Words, Found]:
    words = read_words(tables, stream)
    hits = matching.match(tables, words, reach)
    owner = tf.gather(stream["owner"], tf.gather(words.place, hits.words[:, 0]) // CHUNK)
    views = tables["example_views"]
    view = tf.gather(
        tf.gather(views, tf.minimum(stream["examples"] + 1, tf.size(views) - 1)), owner
    )
    least = tf.gather_nd(tables["view_least"], tf.stack([view, hits.term], axis=1))
    owner, view, *columns = ops.keep(hits.coverage >= least, owner, view, *hits)
    hits = Hits(*columns)

    extent = matching.extent(tables, words, hits)
    first, last = extent.first, extent.last
    status, node = tf.gather(words.status, first), tf.gather(tables["term_label"], hits.term)
    nothing = tf.zeros_like(hits.coverage)
    walked = Walked(node, hits.words[:, :0], nothing, nothing, nothing > 0)
    if "node_options" in tables:
        sure = (hits.coverage >= WHOLE) & (extent.gaps <= 1) & (status == PRESENT)
        walked = walk(tables, words, node, hits.words, sure)
        sentence = tf.gather(words.sentence, tf.maximum(walked.words, 0))
        inside = (walked.words >= 0) & (sentence == tf.gather(words.sentence, first)[:, None])
        used = tf.where(inside, walked.words, first[:, None])
        first = tf.minimum(first, tf.reduce_min(used, axis=1))
        last = tf.maximum(last, tf.reduce_max(used, axis=1))
    if "term_status" in tables:
        # A name such as "screening for colon cancer" has a status of its own.
        status = tf.where(status == tf.gather(tables["term_status"], hits.term), PRESENT, status)
    found = Found(hits, extent, walked, owner, view, first, last, status, nothing > 0)
    found = found.rows(ops.indices(found.label >= 0))
    return words, _with_history(tables, found) if "label_history" in tables else found


def _with_history(tables: Tables, found: Found) -> Found:
    """Adds a second hit, for the history code, to each that is past or a relative's."""
    personal, family, expected = tf.unstack(tf.gather(tables["label_history"], found.label), 3, 1)
    status = found.standing
    current = (status == expected) | ((status == HISTORICAL) & (personal == CHRONIC))
    status = tf.where(current, PRESENT, status)
    code = tf.where(status == HISTORICAL, personal, tf.where(status == FAMILY, family, -1))
    earned = ops.indices(code >= 0)

    count = tf.size(status)
    label = tf.concat([found.label, tf.gather(code, earned)], axis=0)
    found = found.rows(tf.concat([tf.range(count), earned], axis=0))
    return found._replace(
        walked=found.walked._replace(node=label),
        standing=tf.pad(status, [[0, tf.size(earned)]], constant_values=PRESENT),
        as_history=tf.range(tf.size(label)) >= count,
    )
