"""The token rule in TensorFlow ops, for the export. A property test holds it equal to `tokens`."""

import tensorflow as tf

from icdcode.text import rules
from icdcode.text.rules import TokenRule


def split(rule: TokenRule, texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The words of these notes end to end, their breaks, and the number of words in each note."""
    texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8")  # RE2 needs valid UTF-8.
    texts = tf.strings.regex_replace(texts, rule.ignore, " ") + " "
    notes = tf.strings.unicode_decode(texts, "UTF-8")
    points = tf.minimum(notes.values, len(rule.fold) - 1)
    folded = tf.gather(rule.fold.astype("int32"), points)
    inside = folded != rules.SPACE
    starts = tf.where(inside & ~tf.roll(inside, 1, 0))[:, 0]
    ends = tf.where(inside & ~tf.roll(inside, -1, 0))[:, 0] + 1
    spellings = tf.RaggedTensor.from_row_lengths(tf.boolean_mask(folded, inside), ends - starts)
    words = tf.strings.unicode_encode(spellings, "UTF-8")
    words = tf.strings.regex_replace(words, rules.DELETED, "")
    kept = ~tf.strings.regex_full_match(words, f".*({rule.drop}).*")
    words, starts = tf.boolean_mask(words, kept), tf.boolean_mask(starts, kept)

    kinds = tf.gather(rule.pause.astype("int32"), points)
    after = tf.roll(kinds, -1, 0)
    counts = (kinds != rules.STOP) | (after == rules.BLANK) | (after == rules.LINE)
    weights = tf.where(counts, tf.gather(rules.PAUSE_WEIGHTS, kinds), 0)
    line, stop = rules.PAUSE_WEIGHTS[[rules.LINE, rules.STOP]]
    weights = tf.tensor_scatter_nd_add(
        weights, notes.row_limits()[:, None] - 1, tf.fill(tf.shape(texts), stop)
    )
    token = tf.searchsorted(starts, tf.range(tf.size(points, tf.int64)), "right") - 1
    total = tf.math.unsorted_segment_sum(weights, token, tf.size(starts))
    breaks = tf.where(total >= stop, 2, tf.cast(total % line > 0, tf.int32))
    bounds = tf.searchsorted(starts, notes.row_splits)
    return words, breaks, bounds[1:] - bounds[:-1]
