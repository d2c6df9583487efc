"""What a word means to the lexicon: its root, or the concepts that the glossary gives it."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

# The glossary's first lines. These numbers stand for themselves, as hashes and as indices.
NONE, FUNCTION_WORD, DENIAL, OTHER_PERSON = range(4)

# Texts to their words' numbers, stems and roots, and the length of each text.
Encode = Callable[[Sequence[str]], tuple[np.ndarray, np.ndarray]]


def glossary_lines() -> list[str]:
    text = Path(__file__).with_name("glossary.txt").read_text(encoding="utf-8")
    return [line for line in text.splitlines() if not line.startswith("#")]


def glossary(encode: Encode) -> dict[str, np.ndarray]:
    """The hashes of the glossary's stems, sorted, and of the concepts of each."""
    encoded, lengths = encode(glossary_lines())
    meanings: dict[int, dict[int, None]] = defaultdict(dict)
    for number, line in enumerate(np.split(encoded, np.cumsum(lengths)[:-1]), FUNCTION_WORD):
        for stem in line[:, 1]:
            meanings[stem][number if number <= OTHER_PERSON else line[0, 2]] = None
    stems = sorted(meanings)
    return {
        "glossary_stems": np.array(stems, np.int64),
        "glossary_concepts": np.array([[*meanings[stem], NONE][:2] for stem in stems], np.int64),
    }


def concepts_of(tables: Mapping[str, Any], stems: tf.Tensor, roots: tf.Tensor) -> tf.Tensor:
    """The hashes of each word's concepts, (words, 2); most have NONE for a second."""
    index, listed = find(tables["glossary_stems"], stems)
    own = tf.stack([roots, tf.zeros_like(roots)], axis=1)
    return tf.where(listed[:, None], tf.gather(tables["glossary_concepts"], index), own)


def find(keys: tf.Tensor, hashes: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """An index into sorted `keys` for each hash, and whether the hash is there."""
    index = tf.minimum(tf.searchsorted(keys, hashes), tf.size(keys) - 1)
    return index, tf.gather(keys, index) == hashes
