"""Stems and roots of words, in TensorFlow ops so that the export has them too."""

from collections.abc import Iterable

import tensorflow as tf

from icdcode.text.stem_rules import ROOT_RULES


def stem(words: tf.Tensor, rules: Iterable[tuple[str, str]]) -> tf.Tensor:
    """Applies each (pattern, replacement) in turn."""
    for pattern, replacement in rules:
        words = tf.strings.regex_replace(words, pattern, replacement)
    return words


def root(stems: tf.Tensor) -> tf.Tensor:
    """Strips one derivational suffix, for a looser match than the stem's."""
    return stem(stems, ROOT_RULES)
