"""The token rule in TensorFlow ops, for the export. A property test holds it equal to `tokens`."""

import tensorflow as tf

from icdcode.text import characters, names
from icdcode.text.rules import MARGIN, SHORT_GAP, TokenRule
from icdcode.text.stems import substitute


def split(rule: TokenRule, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The words of these notes end to end, their marks, and the number of words in each note."""
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")  # RE2 needs valid UTF-8.
    # In `tokens` what is ignored leaves its length in spaces, which are then squeezed to these.
    texts = substitute(texts, ((rule.ignore, " " * SHORT_GAP), *rule.rewrites))
    notes = tf.strings.unicode_decode(MARGIN + texts + MARGIN, "UTF-8")

    def look_up(table: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.cast(table, tf.int32), tf.minimum(notes.values, len(table) - 1))

    folded, shapes = look_up(rule.fold), look_up(rule.shape)
    inside = folded != characters.SPACE
    scripts = shapes & characters.SCRIPT_BITS
    cuts = (inside != tf.roll(inside, 1, 0)) | (scripts != tf.roll(scripts, 1, 0))
    cuts |= (shapes & characters.ALONE) > 0
    words, starts, ends = _words(rule, folded, cuts)
    words = substitute(words, ((characters.DELETED, ""), *rule.ligatures))
    kept = ~tf.strings.regex_full_match(words, f".*({rule.drop}).*")
    words, starts, ends = (tf.boolean_mask(values, kept) for values in (words, starts, ends))

    # Each character's token: the last one to start at or before it, or -1.
    token = tf.searchsorted(starts, tf.range(tf.size(folded, tf.int64)), "right") - 1
    marks = _breaks(look_up(rule.pause), token, tf.size(starts))
    if rule.gaps:
        marks |= _shape_marks(shapes, token, starts, ends)
        marks |= _gap_marks(rule, notes, starts, ends)
    bounds = tf.searchsorted(starts, notes.row_splits)
    return words, marks, bounds[1:] - bounds[:-1]


def _words(rule: TokenRule, folded: tf.Tensor, cuts: tf.Tensor) -> tuple[tf.Tensor, ...]:
    """The spellings between the cuts, with their starts and ends. Compounds are cut further."""
    inside = folded != characters.SPACE
    letters = tf.boolean_mask(folded, inside)

    def between(cuts: tf.Tensor) -> tuple[tf.Tensor, ...]:
        starts, ends = tf.where(cuts & inside)[:, 0], tf.where(cuts & tf.roll(inside, 1, 0))[:, 0]
        spellings = tf.RaggedTensor.from_row_lengths(letters, ends - starts)
        return tf.strings.unicode_encode(spellings, "UTF-8"), starts, ends

    def cut_compounds(cuts: tf.Tensor, _: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        words, starts, _ = between(cuts)
        distinct, index = tf.unique(words)
        sizes = tf.strings.length(substitute(distinct, rule.compounds), "UTF8_CHAR")
        at = starts + tf.cast(tf.gather(sizes, index), tf.int64)
        more = tf.tensor_scatter_nd_update(cuts, at[:, None], tf.ones_like(at, tf.bool))
        return more, tf.reduce_any(more != cuts)

    if rule.compounds:
        cuts, _ = tf.while_loop(lambda _, changed: changed, cut_compounds, (cuts, True))
    return between(cuts)


def _breaks(kinds: tf.Tensor, token: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    after = tf.roll(kinds, -1, 0)
    counts = (kinds != characters.STOP) | (after == characters.BLANK) | (after == characters.LINE)
    weights = tf.where(counts, tf.gather(characters.PAUSE_WEIGHTS, kinds), 0)
    line, stop = characters.PAUSE_WEIGHTS[[characters.LINE, characters.STOP]]
    total = tf.math.unsorted_segment_sum(weights, token, count)
    return tf.where(total >= stop, 2, tf.cast(total % line > 0, tf.int32))


def _shape_marks(
    shapes: tf.Tensor, token: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor
) -> tf.Tensor:
    capital, lower, digit = (
        tf.math.unsorted_segment_max(shapes & bit, token, tf.size(starts))
        for bit in (names.CAPITAL, names.LOWER_CASE, names.DIGIT)
    )
    upper = tf.where((capital > 0) & (lower == 0), names.UPPER_CASE, 0)
    length = tf.cast(tf.minimum(ends - starts, names.LONGEST), tf.int32) * 2**names.LENGTH_SHIFT
    return length | upper | lower | digit | (tf.gather(shapes, starts) & names.CAPITAL)


def _gap_marks(
    rule: TokenRule, notes: tf.RaggedTensor, starts: tf.Tensor, ends: tf.Tensor
) -> tf.Tensor:
    """A note has a gap before each token, and one at its end."""
    firsts = tf.sort(tf.concat([notes.row_starts(), ends], 0))
    lasts = tf.sort(tf.concat([starts, notes.row_limits()], 0))
    points = tf.gather(notes.values, tf.ragged.range(firsts, lasts))
    gaps, index = tf.unique(tf.strings.unicode_encode(points, "UTF-8"))
    gaps = substitute(gaps, rule.squeezes)
    found = [
        tf.where(tf.strings.regex_full_match(gaps, f"(?s){pattern}"), bits, 0)
        for pattern, bits in rule.gaps
    ]
    marks = tf.gather(tf.add_n(found), index)
    at = tf.searchsorted(lasts, starts)
    before, after = tf.gather(marks, at), tf.gather(marks, at + 1)
    return (before & names.BEFORE_BITS) | (after & ~names.BEFORE_BITS)
