"""Completes a code: from the node of the tabular list that a term names, down to a billable code.

A node's options are the codes below it, each with the words of its title that the node leaves
open. An option gains for each of them that the note has near the mention, and pays for each that
it lacks. "Unspecified" and "without …" cost nothing, so a silent note gets the list's default.
A second step chooses the seventh character in the same way.
"""

from typing import NamedTuple

import tensorflow as tf

from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.ops import Tables, real
from icdcode.models.evidence.lexicon.words import AFFIRMED, LACKING, NONE, Words

# What a word is to its option. An option's word is stored as concept × KINDS + kind.
KINDS = 9
NEEDED, EITHER, SLIGHT, ASSUMED, OTHER, WITHOUT, OPTIONAL, GIVEN, SIDED = range(KINDS)
SPENT = 12  # The most words that one step can use up.

# The columns of `walk_limits`, which a lexicon saves.
LIMITS = {
    "reach": 24.0,  # Content words from the mention.
    "fading": 0.02,  # The gain lost for each of them.
    "elsewhere": 0.6,  # The share of its gain that a word in another part of the sentence keeps.
    "filling": 0.5,  # The share of that part which must be the option's own words.
    "side_share": 0.65,  # A note's side is the one that this share of its side words name,
    "side_words": 2.0,  # if there are this many.
    "side_gain": 0.3,
}


class Walked(NamedTuple):
    node: tf.Tensor
    words: tf.Tensor  # (hits, any), into `Words`: those used besides the term's own, else -1.
    gained: tf.Tensor  # From those words.
    missing: tf.Tensor  # What the chosen option paid for the words that the note lacks.
    borrowed: tf.Tensor  # Whether the choice came from elsewhere in the note.


class _Mentions(NamedTuple):
    words: tf.Tensor
    sure: tf.Tensor
    side: tf.Tensor


def walk(
    tables: Tables, words: Words, node: tf.Tensor, term_words: tf.Tensor, sure: tf.Tensor
) -> Walked:
    """`term_words` is (hits, WIDTH). Only a `sure` hit may lend its choice to another mention."""
    word, slot = tf.unstack(tf.where(words.concepts != NONE), 2, axis=1)
    concept = tf.gather_nd(words.concepts, tf.stack([word, slot], axis=1))
    keys = tf.sort(ops.paired(3 * concept + tf.gather(words.mood, word), word))
    keys = tf.concat([[-1], keys, [2**62]], axis=0)
    limits = dict(zip(LIMITS, tf.unstack(tables["walk_limits"], len(LIMITS)), strict=True))
    mentions = _Mentions(term_words, sure, _usual_side(tables, words, term_words, limits))
    stem = _step(tables, words, keys, node, mentions, limits, seventh=False)
    last = _step(tables, words, keys, stem.node, mentions, limits, seventh=True)
    return Walked(
        last.node,
        tf.concat([stem.words, last.words[:, : SPENT // 2]], axis=1),
        stem.gained + last.gained,
        stem.missing + last.missing,
        stem.borrowed | last.borrowed,
    )


def _step(
    tables: Tables,
    words: Words,
    keys: tf.Tensor,
    node: tf.Tensor,
    mentions: _Mentions,
    limits: dict[str, tf.Tensor],
    seventh: bool,
) -> Walked:
    """A label has no options and stays as it is. So does -1, a code that the run leaves out."""
    count, (term_words, sure, side) = tf.size(node), mentions
    first, last = tf.reduce_min(term_words, axis=1), tf.reduce_max(term_words, axis=1)
    hit, option = ops.members(tables["node_options"], tf.maximum(node, 0))
    asker, item = ops.members(tables["option_starts"], option)
    stored, of_hit = tf.gather(tables["option_words"], item), tf.gather(hit, asker)
    concept, kind = stored // KINDS, stored % KINDS
    gain, cost = tf.unstack(tf.gather(tables["walk_values"][int(seventh)], kind), 2, axis=1)

    mood = tf.where(kind == WITHOUT, LACKING, tf.gather(tf.gather(words.mood, first), of_hit))
    start, end = ops.take(of_hit, first, last)
    sought, at, closeness = _nearby(
        words, keys, 3 * concept + mood, asker, start, end, limits, seventh
    )
    worth = tf.tensor_scatter_nd_update(-cost, sought[:, None], tf.gather(gain, sought) * closeness)
    from_note = (concept == tf.gather(side, of_hit)) & (worth <= 0)
    worth = tf.where(from_note, limits["side_gain"], worth)

    def total(values: tf.Tensor) -> tf.Tensor:
        return tf.math.unsorted_segment_sum(values, asker, tf.size(option))

    chosen = ops.best(total(worth) + tf.gather(tables["option_bias"], option), hit, count)

    def of_chosen(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.pad(values, [[0, 1]]), chosen)

    target = of_chosen(tf.gather(tables["option_node"], option))
    target = tf.where(chosen < tf.size(option), target, node)
    missing = of_chosen(total(tf.nn.relu(-worth)))

    owner = tf.gather(of_hit, sought)
    won = tf.gather(chosen, owner) == tf.gather(asker, sought)
    owner, at, gains = ops.keep(won, owner, at, tf.gather(worth, sought))
    new = ~tf.reduce_any(tf.gather(term_words, owner) == at[:, None], axis=1)
    owner, at, gains = ops.keep(new, owner, at, gains)
    gained = tf.math.unsorted_segment_sum(gains, owner, count)
    column = tf.minimum(tf.range(tf.size(owner)) - tf.searchsorted(owner, owner), SPENT - 1)
    spent = tf.tensor_scatter_nd_max(tf.fill([count, SPENT], -1), tf.stack([owner, column], 1), at)

    # A bare mention takes the choice of the fullest mention of the same node in its note.
    group, size = ops.groups(tf.gather(words.note, first), node)
    offer = tf.where(sure, gained, 0.0)
    lender = tf.gather(ops.best(offer, group, size), group)
    borrows = (gained == 0) & (tf.gather(offer, lender) > 0)
    borrowed = borrows | (of_chosen(total(real(from_note))) > 0)
    return Walked(
        tf.where(borrows, tf.gather(target, lender), target), spent, gained, missing, borrowed
    )


def _nearby(
    words: Words,
    keys: tf.Tensor,
    wanted: tf.Tensor,
    option: tf.Tensor,
    first: tf.Tensor,
    last: tf.Tensor,
    limits: dict[str, tf.Tensor],
    whole_note: bool,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Those wanted words that describe their mention: their rows, their places and how close.

    A word outside the mention's own part of the sentence counts only if its part is mostly about
    this option. So "gastritis, acute" is acute, and "gastritis, acute kidney injury" is not.
    """
    after = tf.searchsorted(keys, ops.paired(wanted, first))
    pair = tf.gather(keys, tf.stack([after - 1, after], axis=1))
    same = pair // 2**32 == tf.cast(wanted, tf.int64)[:, None]
    rows = ops.indices(tf.reduce_any(same, axis=1))
    pair, same, option, first, last = ops.take(rows, pair, same, option, first, last)
    at = tf.where(same, tf.cast(pair % 2**32, tf.int32), first[:, None])

    def outside(unit: tf.Tensor) -> tf.Tensor:
        own, start, end = tf.gather(unit, at), tf.gather(unit, first), tf.gather(unit, last)
        return tf.minimum(own - start[:, None], 0) + tf.maximum(own - end[:, None], 0)

    distance = real(tf.abs(outside(tf.range(tf.size(words.place)))))
    sentences, beyond = outside(words.sentence), outside(words.part) != 0
    near = (distance <= limits["reach"]) & (sentences >= 0) & (sentences <= 1)
    closeness = (1 - limits["fading"] * tf.minimum(distance, limits["reach"])) * tf.where(
        beyond, limits["elsewhere"], 1.0
    )
    closeness = tf.where(same & (near | whole_note) & (outside(words.note) == 0), closeness, 0.0)
    second = closeness[:, 1] > closeness[:, 0]
    at, closeness, beyond = (tf.where(second, x[:, 1], x[:, 0]) for x in (at, closeness, beyond))
    rows, at, closeness, beyond, option = ops.keep(
        closeness > 0, rows, at, closeness, beyond, option
    )

    part = tf.gather(words.part, at)
    size = tf.searchsorted(words.part, part, "right") - tf.searchsorted(words.part, part)
    used = ops.shared(
        tf.math.unsorted_segment_sum, tf.ones_like(closeness), ops.groups(option, part)
    )
    rows, at, closeness = ops.keep(
        ~beyond | (used >= limits["filling"] * real(size)), rows, at, closeness
    )
    return rows, at, closeness


def _usual_side(
    tables: Tables, words: Words, term_words: tf.Tensor, limits: dict[str, tf.Tensor]
) -> tf.Tensor:
    """For each hit, the concept of the side that its note is about, or -1.

    "Right knee" anywhere in the note speaks for a hit on "knee". Failing that, all its sides do.
    """
    sides, concept = tables["side_concepts"], words.concepts[:, 0]
    said = real((concept[:, None] == sides) & (words.mood[:, None] == AFFIRMED))
    votes = tf.zeros_like(said)
    for back in (1, 2):
        same_part = tf.pad(words.part, [[back, 0]], constant_values=-1)[:-back] == words.part
        votes += tf.pad(said, [[back, 0], [0, 0]])[:-back] * real(same_part)[:, None]
    total = tf.math.unsorted_segment_sum
    of_word = ops.shared(total, votes, ops.groups(words.note, concept))
    of_note = ops.shared(total, said, (words.note, tf.reduce_sum(words.note[-1:]) + 1))
    own = tf.reduce_max(tf.gather(of_word, term_words), axis=1)
    has_own = tf.reduce_max(own, axis=1, keepdims=True) > 0
    counts = tf.where(has_own, own, tf.gather(of_note, term_words[:, 0]))
    least = tf.where(has_own, 1.0, limits["side_words"])
    needed = tf.maximum(limits["side_share"] * tf.reduce_sum(counts, 1, keepdims=True), least)
    return tf.reduce_max(tf.where(counts >= needed, sides, -1), axis=1)
