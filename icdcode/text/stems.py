"""Stems and roots of words, in TensorFlow ops so that the export has them too."""

from collections.abc import Iterable

import tensorflow as tf

from icdcode.text.rules import TokenRule
from icdcode.text.stem_rules import ROOT_RULES


def stem(words: tf.Tensor, rules: Iterable[tuple[str, str]]) -> tf.Tensor:
    """Applies each (pattern, replacement) in turn."""
    for pattern, replacement in rules:
        words = tf.strings.regex_replace(words, pattern, replacement)
    return words


def root(stems: tf.Tensor) -> tf.Tensor:
    """Strips one derivational suffix, for a looser match than the stem's."""
    return stem(stems, ROOT_RULES)


def hash_strings(strings: tf.Tensor) -> tf.Tensor:
    """FarmHash's fingerprint, which is the same in every version and on every machine. Never 0."""
    return tf.strings.to_hash_bucket_fast(strings, 2**62) + 1


def stem_and_root(rule: TokenRule, words: tf.Tensor) -> tf.Tensor:
    """The hashes of each word's stem and root, (words, 2)."""
    stems = stem(words, rule.stems)
    return hash_strings(tf.stack([stems, root(stems)], axis=1))
