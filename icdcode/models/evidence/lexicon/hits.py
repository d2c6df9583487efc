"""From a stream to hits: match the terms, complete their codes, and add the history codes."""

from typing import NamedTuple

import tensorflow as tf

from icdcode.layers.stream import CHUNK, Tensors
from icdcode.models.evidence.lexicon import matching, ops
from icdcode.models.evidence.lexicon.matching import WHOLE, Extent, Hits
from icdcode.models.evidence.lexicon.ops import Tables
from icdcode.models.evidence.lexicon.walk import SPENT, Walked, walk
from icdcode.models.evidence.lexicon.words import DENIAL, Words, read_words
from icdcode.text.names import FAMILY, HISTORICAL, HYPOTHETICAL, PRESENT, UNCERTAIN

# In `label_history`, where a condition has no history code.
CHRONIC, PASSING = -1, -2
# In `term_public`: a term of the tabular list, or a listed phrase. Any other has 0.
ENTRY, PHRASE = 1, 2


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
    wanted = hits.coverage >= least
    if "term_public" in tables:
        wanted &= ~_borrows_from_shorthand(words, hits)
        wanted &= (tf.gather(tables["term_public"], hits.term) == 0) | ~mixed_moods(
            tables, words, hits
        )
    owner, view, *columns = ops.keep(wanted, owner, view, *hits)
    hits = Hits(*columns)

    extent = matching.extent(tables, words, hits)
    first, last = extent.first, extent.last
    status, node = tf.gather(words.status, first), tf.gather(tables["term_label"], hits.term)
    nothing = tf.zeros_like(hits.coverage)
    walked = Walked(node, hits.words[:, :0], nothing, nothing, nothing > 0)
    if "node_options" in tables:
        sure = (hits.coverage >= WHOLE) & (extent.gaps <= 1) & (status == PRESENT)
        walked = walk(tables, words, node, hits.words, sure)
        # The span grows by the words that completed the code, but not by the encounter's.
        more = tf.where(walked.words[:, :SPENT] >= 0, walked.words[:, :SPENT], first[:, None])

        def within(unit: tf.Tensor) -> tf.Tensor:
            return tf.where(
                tf.gather(unit, more) == tf.gather(unit, first)[:, None], more, first[:, None]
            )

        first, last = (
            tf.minimum(first, tf.reduce_min(within(words.part), axis=1)),
            tf.maximum(last, tf.reduce_max(within(words.sentence), axis=1)),
        )
    if "term_status" in tables:
        # A span has the status of its first word. In "knee pain, possible meniscus tear" the tear's
        # span must therefore begin where the doubt does.
        doubted = tf.gather(words.status, hits.words) == UNCERTAIN
        from_doubt = tf.reduce_min(tf.where(doubted, hits.words, last[:, None]), axis=1)
        first = tf.where(tf.reduce_any(doubted, axis=1) & (status == PRESENT), from_doubt, first)
        # A name such as "screening for colon cancer" has a status of its own.
        status = tf.where(_has_status(tables, hits, status), PRESENT, status)
    found = Found(hits, extent, walked, owner, view, first, last, status, nothing > 0)
    usable = found.label >= 0
    if "term_public" in tables:
        # One word of the tabular list must be that very word: a cyst is not cystinosis.
        entry = tf.gather(tables["term_public"], hits.term) == ENTRY
        usable &= ~entry | (tf.reduce_sum(hits.found, axis=1) > 1) | (extent.literal >= WHOLE)
    found = found.rows(ops.indices(usable))
    if "label_twin" in tables:
        found = _with_other_side(tables, words, found)
    return words, _with_history(tables, found) if "label_history" in tables else found


def mixed_moods(tables: Tables, words: Words, hits: Hits) -> tf.Tensor:
    """Whether the note denies only some of the term's words, as in "varices without bleeding"."""
    moods = tf.gather(words.mood, hits.words)
    mixed = tf.reduce_max(moods, axis=1) != tf.reduce_min(moods, axis=1)
    mixed &= ~_has_status(tables, hits, HYPOTHETICAL)  # As in "flu shot".
    return mixed & ~tf.reduce_any(tf.gather(tables["term_concepts"], hits.term) == DENIAL, axis=1)


def _borrows_from_shorthand(words: Words, hits: Hits) -> tf.Tensor:
    """Whether it takes one word of an abbreviation across a comma, as from OSA in "OSA, BPH"."""
    place = tf.pad(words.place, [[1, 1]], constant_values=-1)
    written_out = (place[1:-1] == place[:-2]) | (place[1:-1] == place[2:])
    clause, found = tf.gather(words.clause, hits.words), hits.found > 0
    others = found[:, None] & (hits.words[:, None] != hits.words[..., None])
    alone = tf.reduce_any(others, 2) & ~tf.reduce_any(
        others & (clause[:, None] == clause[..., None]), 2
    )
    return tf.reduce_any(found & alone & tf.gather(written_out, hits.words), axis=1)


def _has_status(tables: Tables, hits: Hits, status: tf.Tensor | int) -> tf.Tensor:
    """Whether the term's own name has this status."""
    return ops.has(tf.gather(tables["term_status"], hits.term), tf.bitwise.left_shift(1, status))


def _with_other_side(tables: Tables, words: Words, found: Found) -> Found:
    """A bilateral condition with no bilateral code gets the codes of both sides."""
    concepts = tf.gather(tf.pad(words.concepts[:, 0], [[1, 0]]), found.walked.words + 1)
    bilateral = tf.reduce_any(concepts == tables["side_concepts"][2], axis=1)
    return _with_second(
        found, tf.where(bilateral, tf.gather(tables["label_twin"], found.label), -1)
    )


def _with_second(found: Found, labels: tf.Tensor) -> Found:
    """Appends a copy of each hit that has a second label, which is then not -1."""
    copied = ops.indices(labels >= 0)
    label = tf.concat([found.label, tf.gather(labels, copied)], axis=0)
    found = found.rows(tf.concat([tf.range(tf.size(labels)), copied], axis=0))
    return found._replace(walked=found.walked._replace(node=label))


def _with_history(tables: Tables, found: Found) -> Found:
    """Adds a second hit, for the history code, to each that is past or a relative's."""
    personal, family, expected = tf.unstack(tf.gather(tables["label_history"], found.label), 3, 1)
    status = found.standing
    current = (status == expected) | ((status == HISTORICAL) & (personal == CHRONIC))
    status = tf.where(current, PRESENT, status)
    code = tf.where(status == HISTORICAL, personal, tf.where(status == FAMILY, family, -1))
    found = _with_second(found, code)
    added = tf.size(found.label) - tf.size(status)
    return found._replace(
        standing=tf.pad(status, [[0, added]], constant_values=PRESENT),
        as_history=tf.range(tf.size(found.label)) >= tf.size(status),
    )
