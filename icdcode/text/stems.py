"""Stems and roots of words, in TensorFlow ops so that the export has them too."""

import tensorflow as tf

from icdcode.text.rules import Substitutions, TokenRule


def substitute(words: tf.Tensor, rules: Substitutions) -> tf.Tensor:
    """Applies each rule in turn to the words that no earlier rule has finished."""
    for number, (pattern, replacement) in enumerate(rules, 1):
        if replacement is None:
            finished = tf.strings.regex_full_match(words, pattern)
            return tf.where(finished, words, substitute(words, rules[number:]))
        words = tf.strings.regex_replace(words, pattern, replacement)
    return words


def hash_strings(strings: tf.Tensor) -> tf.Tensor:
    """FarmHash's fingerprint, which is the same in every version and on every machine. Never 0."""
    return tf.strings.to_hash_bucket_fast(strings, 2**62) + 1


def stem_and_root(rule: TokenRule, words: tf.Tensor) -> tf.Tensor:
    """The hashes of each word's stem and of its root, which matches more loosely: (words, 2)."""
    stems = substitute(words, rule.stems)
    return hash_strings(tf.stack([stems, substitute(stems, rule.roots)], axis=1))
