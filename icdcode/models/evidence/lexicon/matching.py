"""Finds a lexicon's terms in a stream, in TensorFlow ops.

A term is a set of up to WIDTH concepts, heaviest first, that points to one label. It is found
where enough of its weight lies within `reach` content words of one of its anchors, in any order and
in one sentence. So "dolor intenso en el abdomen" matches "abdominal pain".
"""

from typing import NamedTuple

import tensorflow as tf

from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.ops import Tables, indices, keep
from icdcode.models.evidence.lexicon.words import Words

WIDTH = 6
SIGNATURE_BITS = 63
WHOLE = 0.999  # A coverage that only a term with all its words has.

_SENTENCE = 20_000_003  # More than there are concepts, so near sentences share no key.
_SLOTS = 1 << 19
BLOCK = 1 << 20  # Candidates held at once, however long the note.
MOST_HITS = 300_000  # The fullest are kept. Only a vast list of diagnoses has more.


class Hits(NamedTuple):
    """Where terms were found."""

    term: tf.Tensor
    words: tf.Tensor  # (hits, WIDTH), into `Words`. A missing concept has the anchor's.
    found: tf.Tensor  # (hits, WIDTH), 1 or 0.
    coverage: tf.Tensor  # The share of the term's weight that was found.


def match(tables: Tables, words: Words, reach: int) -> Hits:
    """Every place where a term reaches its `least` coverage."""
    concepts = tf.reshape(words.concepts, [-1])
    starts, stops = (tf.gather(tables["anchor_starts"], concepts + end) for end in (0, 1))
    ends = tf.cumsum(tf.cast(stops - starts, tf.int64))
    total, offsets = tf.reduce_sum(ends[-1:]), tf.cast(stops, tf.int64) - ends
    signatures = _signatures(concepts, tf.repeat(words.sentence, 2))
    # Signatures, then a hashed table of each sentence's concepts, rule out most candidates, and
    # never a true one.
    base = words.sentence * _SENTENCE
    keys = base[:, None] + words.concepts
    present = tf.scatter_nd(_slot(tf.reshape(keys, (-1, 1))), tf.ones_like(concepts), [_SLOTS])

    def block(first: tf.Tensor) -> Hits:
        size = tf.cast(tf.minimum(total - first, BLOCK), tf.int32)
        slot = ops.rows_of_items(tf.cast(tf.clip_by_value(ends - first, 0, BLOCK), tf.int32), size)
        listed = tf.range(size) + tf.gather(tf.cast(offsets + first, tf.int32), slot)
        if "anchor_signatures" in tables:
            shared = tf.gather(tables["anchor_signatures"], listed) & tf.gather(signatures, slot)
            enough = tf.cast(tf.raw_ops.PopulationCount(x=shared), tf.int32) >= tf.gather(
                tables["anchor_needs"], listed
            )
            slot, listed = keep(enough, slot, listed)
        anchor = tf.gather(tables["anchors"], listed)
        return _verify(tables, base, keys, present, slot // 2, anchor, reach)

    def extend(first: tf.Tensor, hits: Hits) -> tuple[tf.Tensor, Hits]:
        hits = tf.nest.map_structure(lambda *parts: tf.concat(parts, 0), hits, block(first))
        best = tf.math.top_k(hits.coverage, tf.minimum(tf.size(hits.term), MOST_HITS), sorted=False)
        kept = tf.sort(best.indices)
        return first + BLOCK, Hits(*(tf.gather(column, kept) for column in hits))

    shapes = Hits(*map(tf.TensorShape, [[None], [None, WIDTH], [None, WIDTH], [None]]))
    return tf.while_loop(
        lambda first, _: first < total,
        extend,
        (tf.constant(BLOCK, tf.int64), block(tf.constant(0, tf.int64))),
        shape_invariants=(tf.TensorShape([]), shapes),
        parallel_iterations=1,
    )[1]


def _signatures(concepts: tf.Tensor, sentence: tf.Tensor) -> tf.Tensor:
    """For each concept of the stream, one bit for every concept in its sentence."""
    pairs = tf.unique(ops.paired(sentence, concepts % SIGNATURE_BITS)).y
    bits = tf.bitwise.left_shift(tf.ones_like(pairs), pairs % 2**32)
    count = tf.reduce_sum(sentence[-1:]) + 1
    return tf.gather(tf.math.unsorted_segment_sum(bits, pairs // 2**32, count), sentence)


def _verify(
    tables: Tables,
    base: tf.Tensor,
    keys: tf.Tensor,
    present: tf.Tensor,
    word: tf.Tensor,
    anchor: tf.Tensor,
    reach: int,
) -> Hits:
    """Those candidates that are hits. An anchor is a term's number times WIDTH, plus a column."""
    term = anchor // WIDTH
    wanted = tf.gather(base, word)[:, None] + tf.gather(tables["term_concepts"], term)
    shares = tf.gather(tables["term_shares"], term)
    least = tf.gather(tables["term_least"], term)
    bound = tf.where(tf.gather(present, _slot(wanted)) > 0, shares, 0.0)
    word, anchor, term, wanted, bound, least = keep(
        _total(bound) >= least, word, anchor, term, wanted, bound, least
    )

    steps = sorted(range(-reach, reach + 1), key=abs)  # Nearest first.
    sought = indices(tf.reshape(bound > 0, [-1]))
    window = tf.gather(word, sought // WIDTH)[:, None] + tf.constant(steps) + reach
    near = tf.gather(tf.pad(keys, [[reach, reach], [0, 0]]), window)
    same = tf.reshape(near, (-1, 2 * len(steps))) == tf.gather(tf.reshape(wanted, (-1, 1)), sought)
    nearness = tf.repeat(tf.range(len(steps), 0, -1), 2)
    nearest = tf.reduce_max(tf.cast(same, tf.int32) * nearness, axis=1)
    nearest = tf.reshape(tf.scatter_nd(sought[:, None], nearest, [tf.size(bound)]), (-1, WIDTH))
    found = tf.cast(nearest > 0, tf.float32)
    at = word[:, None] + tf.gather([0, *steps[::-1]], nearest)
    coverage = _total(found * bound)
    # Of a term's several anchors, the heaviest that is there reports the hit.
    earlier = _total(found * tf.sequence_mask(anchor % WIDTH, WIDTH, tf.float32))
    return Hits(*keep((coverage >= least) & (earlier == 0), term, at, found, coverage))


class Extent(NamedTuple):
    """How each hit lies in its note."""

    first: tf.Tensor  # Into `Words`.
    last: tf.Tensor
    gaps: tf.Tensor  # Content words in between that are not the term's.
    literal: tf.Tensor  # The share of the term's weight found with the very same stem.
    tight: tf.Tensor  # Whether all of it was, with one gap at most.


def extent(tables: Tables, words: Words, hits: Hits) -> Extent:
    first, last = tf.reduce_min(hits.words, axis=1), tf.reduce_max(hits.words, axis=1)
    gaps = tf.maximum(tf.cast(last - first + 1, tf.float32) - _total(hits.found), 0.0)
    stems = tf.cast(tf.gather(words.stems, hits.words), tf.int32)  # The low half of each hash.
    same = stems == tf.gather(tables["term_stems"], hits.term)
    literal = _total(tf.where(same, tf.gather(tables["term_shares"], hits.term), 0.0))
    return Extent(first, last, gaps, literal, (literal >= WHOLE) & (gaps <= 1))


def overlap(label: tf.Tensor, first: tf.Tensor, last: tf.Tensor, evidence: tf.Tensor) -> tf.Tensor:
    """Each range's best intersection over union with a gold mention of its label."""
    owner, gold, start, end, mention = tf.unstack(tf.cast(evidence, tf.int64), 5, axis=1)
    distinct, index = tf.unique((owner * 2**20 + gold) * 2**24 + mention)
    start = tf.math.unsorted_segment_min(start, index, tf.size(distinct))
    gold, end = tf.unstack(
        tf.math.unsorted_segment_max(tf.stack([gold, end], 1), index, tf.size(distinct)), 2, axis=1
    )
    label, first, last = (tf.cast(column, tf.int64) for column in (label, first, last))
    hit, other = tf.unstack(tf.where(label[:, None] == gold), 2, axis=1)
    first, last = tf.gather(first, hit), tf.gather(last, hit)
    start, end = tf.gather(start, other), tf.gather(end, other)
    shared = tf.minimum(last, end) - tf.maximum(first, start) + 1
    ratio = tf.cast(shared / (tf.maximum(last, end) - tf.minimum(first, start) + 1), tf.float32)
    return tf.maximum(tf.math.unsorted_segment_max(ratio, hit, tf.size(label)), 0.0)


def _total(values: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(values, axis=1)


def _slot(keys: tf.Tensor) -> tf.Tensor:
    return tf.bitwise.bitwise_and(keys, _SLOTS - 1)
