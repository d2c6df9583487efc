"""The token rule in TensorFlow ops, for the export. A property test holds it equal to `tokens`."""

import tensorflow as tf

from icdcode.text import characters, names
from icdcode.text.rules import BETWEEN_NOTES, TokenRule


def split(rule: TokenRule, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The words of these notes end to end, their marks, and the number of words in each note."""
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")  # RE2 needs valid UTF-8.
    # What is ignored leaves two spaces, as in `tokens` it leaves more than one.
    for pattern, replacement in [(rule.ignore, "  "), *rule.rewrites]:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    notes = tf.strings.unicode_decode(tf.concat([[""], texts], 0) + BETWEEN_NOTES, "UTF-8")

    def look_up(table: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.cast(table, tf.int32), tf.minimum(notes.values, len(table) - 1))

    folded, shapes = look_up(rule.fold), look_up(rule.shape)
    inside = folded != characters.SPACE
    scripts = shapes & characters.SCRIPT_BITS
    cuts = (inside != tf.roll(inside, 1, 0)) | (scripts != tf.roll(scripts, 1, 0))
    cuts |= (shapes & characters.ALONE) > 0
    starts = tf.where(cuts & inside)[:, 0]
    ends = tf.where(cuts & tf.roll(inside, 1, 0))[:, 0]
    spellings = tf.RaggedTensor.from_row_lengths(tf.boolean_mask(folded, inside), ends - starts)
    words = tf.strings.unicode_encode(spellings, "UTF-8")
    for pattern, replacement in [(characters.DELETED, ""), *rule.ligatures]:
        words = tf.strings.regex_replace(words, pattern, replacement)
    kept = ~tf.strings.regex_full_match(words, f".*({rule.drop}).*")
    words, starts, ends = (tf.boolean_mask(values, kept) for values in (words, starts, ends))

    # Each character's token: the last one to start at or before it, or -1.
    token = tf.searchsorted(starts, tf.range(tf.size(folded, tf.int64)), "right") - 1
    marks = _breaks(look_up(rule.pause), token, tf.size(starts))
    if rule.gaps:
        marks |= _shape_marks(shapes, token, starts, ends)
        marks |= _gap_marks(rule, notes.values, starts, ends)
    bounds = tf.searchsorted(starts, notes.row_splits[1:])
    return words, marks, bounds[1:] - bounds[:-1]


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


def _gap_marks(rule: TokenRule, points: tf.Tensor, starts: tf.Tensor, ends: tf.Tensor) -> tf.Tensor:
    places = tf.ragged.range(
        tf.pad(ends, [[1, 0]]), tf.concat([starts, [tf.size(points, tf.int64)]], 0)
    )
    gaps, index = tf.unique(tf.strings.unicode_encode(tf.gather(points, places), "UTF-8"))
    found = [
        tf.where(tf.strings.regex_full_match(gaps, f"(?s){pattern}"), bits, 0)
        for pattern, bits in rule.gaps
    ]
    marks = tf.gather(tf.add_n(found), index)
    return (marks[:-1] & names.BEFORE_BITS) | (marks[1:] & ~names.BEFORE_BITS)
