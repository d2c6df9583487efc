"""Reads a stream as the lexicon does: content words, each with one or two concepts.

Abbreviations are written out first, so "CHF" is three words that share one place in the stream.
A word's concept is its root, unless the synonyms give it others. Notes and the names of codes are
both read this way.
"""

from typing import NamedTuple

import tensorflow as tf

from icdcode.layers.stream import Tensors, spread
from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.ops import Tables, has
from icdcode.text import names

# These concepts stand for themselves, as hashes and as numbers.
NONE, FUNCTION_WORD, DENIAL, RELATIVE = range(4)

# A word's roles are bits, one for each of these classes in `word_classes.toml`.
ROLES = (
    "opens_lack",
    "ends_lack",
    "opens_part",
    "joins_alternatives",
    "side",
    "unsaid",
    "implied",
    "minor",
    "makes_topic",
    "makes_name",
)
OPENS_LACK, ENDS_LACK, OPENS_PART, JOINS, SIDE, UNSAID, IMPLIED, MINOR, MAKES_TOPIC, MAKES_NAME = (
    1 << bit for bit in range(len(ROLES))
)
ALTERNATIVE = 1 << len(ROLES)  # It stands beside "and" or "or".
# How its sentence lies on the page, which tells a problem's title from the discussion below it.
LAYOUTS = ("opens_line", "ends_line", "opens_paragraph", "numbered", "bulleted")

# How a word is meant. Only words of one mood describe the same thing.
AFFIRMED, LACKING, IMAGINED = range(3)

COLUMNS = ("stems", "roots", "breaks", "spellings", "marks", "status", "section")
EXACT_VOTES = 3  # For a cue word in its exact place. One anywhere in the sentence has 1.
_MIX = 0x2545F4914F6CDD1D  # Spreads a sentence's number over a hash's bits.


class Words(NamedTuple):
    """A stream without its padding and function words."""

    place: tf.Tensor  # In the flattened stream.
    concepts: tf.Tensor  # (words, 2). Numbers in the lexicon, or hashes while it is being built.
    stems: tf.Tensor
    clause: tf.Tensor
    sentence: tf.Tensor
    note: tf.Tensor
    part: tf.Tensor  # Like `clause`, but words such as "and" and "with" begin a new one too.
    mood: tf.Tensor
    roles: tf.Tensor
    marks: tf.Tensor
    status: tf.Tensor
    section: tf.Tensor
    layout: tf.Tensor  # One bit for each of LAYOUTS.


def read_words(tables: Tables, stream: Tensors) -> Words:
    """A column that the stream lacks is read as zeros."""
    blank = tf.zeros_like(stream["breaks"])
    stems, roots, breaks, spellings, marks, status, section = (
        tf.reshape(stream.get(name, blank), [-1]) for name in COLUMNS
    )
    clause, sentence, note = (_count(end) for end in (breaks > 0, breaks > 1, stems == 0))
    layout = _layout(marks, breaks, stems == 0, sentence)
    place = ops.indices((stems != 0) & ~has(marks, names.LIST_NUMBER))
    stems, roots = ops.take(place, stems, roots)
    if "short_spellings" in tables:
        columns = ops.take(place, spellings, marks, sentence)
        source, stems, roots = write_out(tables, stems, roots, *columns)
        place = tf.gather(place, source)
    clause, sentence, note, marks, status, section, layout = ops.take(
        place, clause, sentence, note, marks, status, section, layout
    )

    concepts, roles = _meanings(tables, stems, roots)
    part = clause + tf.cumsum(tf.cast(has(roles, OPENS_PART), tf.int32))
    mood = _mood(roles, status, clause, sentence)
    joins = tf.pad(has(roles, JOINS), [[1, 1]])
    roles += tf.where(joins[:-2] | joins[2:], ALTERNATIVE, 0)
    wanted = concepts[:, 0] != FUNCTION_WORD
    if "short_spellings" in tables:
        # Neighbours of one meaning, as in "CT scan", are one word, and the first stands for both.
        meaning = tf.concat([concepts, tf.cast(part, concepts.dtype)[:, None]], axis=1)
        repeats = tf.reduce_all(meaning == tf.pad(meaning, [[1, 0], [0, 0]])[:-1], axis=1)
        wanted &= ~(repeats & (concepts[:, 0] > RELATIVE))
    columns = [place, concepts, stems, clause, sentence, note, part, mood, roles, marks]
    return Words(*ops.keep(wanted, *columns, status, section, layout))


def write_out(
    tables: Tables,
    stems: tf.Tensor,
    roots: tf.Tensor,
    spellings: tf.Tensor,
    marks: tf.Tensor,
    sentence: tf.Tensor,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Replaces abbreviations. Returns the token that each word came from, its stem and its root.

    Of the senses whose conditions hold, the one with the most cue words in the sentence wins.
    """
    distinct, index = tf.unique(spellings)
    entry, listed = ops.take(index, *ops.find(tables["short_spellings"], distinct))
    short = ops.indices(listed)
    which, sense = ops.members(tables["short_senses"], tf.gather(entry, short))
    token = tf.gather(short, which)

    asker, cue = ops.members(tables["sense_cues"], sense)
    cue_stem, distance = ops.take(cue, tables["cue_stems"], tables["cue_distance"])
    at, base = tf.gather(token, asker), tf.cast(sentence, tf.int64) * _MIX
    wanted = cue_stem + tf.gather(base, at)
    before = tf.gather(tf.pad(stems + base, [[1, 0]]), tf.maximum(at + 1 - distance, 0)) == wanted
    votes = tf.where(
        distance > 0, EXACT_VOTES * ops.real(before), ops.real(ops.among(wanted, stems + base))
    )
    votes = tf.math.unsorted_segment_sum(votes, asker, tf.size(sense))

    upper, least, rank, _ = tf.unstack(tf.gather(tables["sense_conditions"], sense), 4, axis=1)
    right_case = (upper == 0) | has(tf.gather(marks, token), names.UPPER_CASE)
    holds = right_case & (votes >= ops.real(least))
    which, sense, score = ops.keep(holds, which, sense, votes + ops.real(rank))
    winner = ops.best(score, which, tf.size(short))
    short, winner = ops.keep(winner < tf.size(score), short, winner)
    sense = tf.gather(sense, winner)

    first, stop = (tf.gather(tables["sense_words"], sense + end) for end in (0, 1))
    size = tf.size(stems)
    counts = tf.tensor_scatter_nd_update(tf.ones(size, tf.int32), short[:, None], stop - first)
    # A term of several words is known by its last, and the earlier ones go.
    earlier = tf.gather(tables["sense_conditions"][:, 3], sense)
    term, back = ops.members(tf.cumsum(tf.pad(earlier, [[1, 0]])), tf.range(tf.size(earlier)))
    gone = tf.gather(short + tf.cumsum(earlier, exclusive=True), term) - back - 1
    counts = tf.tensor_scatter_nd_update(counts, gone[:, None], tf.zeros_like(gone))
    origin = tf.tensor_scatter_nd_update(tf.range(size), short[:, None], size + first)
    source = spread(tf.range(size), counts)
    word = tf.range(tf.size(source)) + tf.gather(origin - tf.cumsum(counts, exclusive=True), source)
    stems = tf.gather(tf.concat([stems, tables["long_stems"]], 0), word)
    return source, stems, tf.gather(tf.concat([roots, tables["long_roots"]], 0), word)


def _meanings(tables: Tables, stems: tf.Tensor, roots: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Each word's concepts and roles. Each distinct word is looked up once."""
    distinct, index = tf.unique(stems * 3 + roots)
    stems, roots = (
        tf.math.unsorted_segment_max(hashes, index, tf.size(distinct)) for hashes in (stems, roots)
    )
    entry, listed = ops.find(tables["glossary_stems"], stems)
    own = tf.stack([roots, tf.zeros_like(roots)], axis=1)
    concepts = tf.where(listed[:, None], tf.gather(tables["glossary_concepts"], entry), own)
    if "concepts" in tables:
        numbers, known = ops.find(tables["concepts"], tf.reshape(concepts, [-1]))
        concepts = tf.reshape(tf.where(known, numbers, NONE), (-1, 2))
    roles = tables.get("glossary_roles", tf.zeros_like(tables["glossary_stems"], tf.int32))
    roles = tf.where(listed, tf.gather(roles, entry), 0)
    return tf.gather(concepts, index), tf.gather(roles, index)


def _mood(roles: tf.Tensor, status: tf.Tensor, clause: tf.Tensor, sentence: tf.Tensor) -> tf.Tensor:
    """The scope of "without" is short, whatever the status of the rest of its sentence."""
    opens = has(roles, OPENS_LACK)
    ends = has(roles, ENDS_LACK) & ~tf.pad(opens, [[1, 0]])[:-1]  # But for "not in remission".
    stretch = clause + tf.cumsum(tf.cast(ends, tf.int32))

    def follows_opener(unit: tf.Tensor) -> tf.Tensor:
        latest = tf.pad(tf.boolean_mask(unit, opens), [[1, 0]], constant_values=-1)
        return tf.gather(latest, tf.cumsum(tf.cast(opens, tf.int32))) == unit

    lacking = follows_opener(stretch) | ((status == names.DENIED) & ~follows_opener(sentence))
    return tf.where(lacking, LACKING, tf.where(status == names.HYPOTHETICAL, IMAGINED, AFFIRMED))


def _layout(
    marks: tf.Tensor, breaks: tf.Tensor, padding: tf.Tensor, sentence: tf.Tensor
) -> tf.Tensor:
    blank = tf.where(padding, names.BLANK_LINE | names.LINE_END, marks)
    before = tf.pad(blank, [[1, 0]], constant_values=names.BLANK_LINE | names.LINE_END)[:-1]
    first = ~padding & tf.pad((breaks > 1) | padding, [[1, 0]], constant_values=True)[:-1]
    flags = {
        "opens_line": has(before, names.LINE_END | names.LIST_NUMBER | names.HEADING),
        "opens_paragraph": has(before, names.BLANK_LINE | names.HEADING),
        "numbered": has(before, names.LIST_NUMBER),
        "bulleted": has(marks, names.BULLET),
    }
    bits = sum(tf.where(first & flag, 1 << LAYOUTS.index(name), 0) for name, flag in flags.items())
    ends_line = has(marks, names.LINE_END) | tf.pad(padding, [[0, 1]], constant_values=True)[1:]
    bits += tf.where((breaks > 1) & ends_line, 1 << LAYOUTS.index("ends_line"), 0)
    return ops.shared(tf.math.unsorted_segment_sum, bits, (sentence, tf.size(sentence) + 1))


def _count(ends: tf.Tensor) -> tf.Tensor:
    return tf.cumsum(tf.cast(ends, tf.int32), exclusive=True)
