"""Features of how well a term matched."""

from functools import cached_property

import tensorflow as tf

from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.hits import ENTRY, Found, mixed_moods
from icdcode.models.evidence.lexicon.matching import WHOLE
from icdcode.models.evidence.lexicon.ops import Tables, real
from icdcode.models.evidence.lexicon.words import Words

# The columns of `concept_facts`.
FACTS = ("weight", "rarity", "specificity", "expected", "in_use")


class Match:
    """Each public method is a feature, with one value for each hit."""

    def __init__(self, tables: Tables, words: Words, found: Found) -> None:
        self._tables, self._words, self._found = tables, words, found
        self._hits, self._extent = found.hits, found.extent

    def mass(self) -> tf.Tensor:
        return tf.reduce_sum(self._fact(self._facts_found, "weight"), axis=1)

    def coverage(self) -> tf.Tensor:
        return self._hits.coverage

    def whole(self) -> tf.Tensor:
        return self._hits.coverage >= WHOLE

    def literal(self) -> tf.Tensor:
        """The share of the term's weight that was found with the very same stem."""
        return self._extent.literal

    def tight(self) -> tf.Tensor:
        return self._extent.tight

    def gaps(self) -> tf.Tensor:
        return tf.math.log1p(self._extent.gaps)

    def adjacent(self) -> tf.Tensor:
        return self._extent.gaps == 0

    def clauses(self) -> tf.Tensor:
        return self._crossed(self._words.clause)

    def parts(self) -> tf.Tensor:
        return self._crossed(self._words.part)

    def words_found(self) -> tf.Tensor:
        return tf.reduce_sum(self._hits.found, axis=1)

    def words_missing(self) -> tf.Tensor:
        return tf.reduce_sum(real(self._concepts > 0), axis=1) - self.words_found()

    def rarest(self) -> tf.Tensor:
        return tf.reduce_max(self._fact(self._facts_found, "rarity"), axis=1)

    def most_specific(self) -> tf.Tensor:
        return tf.reduce_max(self._fact(self._facts_found, "specificity"), axis=1)

    def heaviest_missing(self) -> tf.Tensor:
        return tf.reduce_max(self._fact(self._facts_missing, "weight"), axis=1)

    def specificity_missing(self) -> tf.Tensor:
        return tf.reduce_max(self._fact(self._facts_missing, "specificity"), axis=1)

    def missing(self, fact: str) -> tf.Tensor:
        return tf.reduce_sum(self._fact(self._facts_missing, fact), axis=1)

    def elsewhere(self) -> tf.Tensor:
        """The share of the term's weight that is missing here, and found elsewhere in the note."""
        return self._weight_elsewhere / (self.mass() + self.missing("weight"))

    def nowhere(self) -> tf.Tensor:
        return self.missing("weight") - self._weight_elsewhere

    def mixed_moods(self) -> tf.Tensor:
        return mixed_moods(self._tables, self._words, self._hits)

    def abbreviated(self) -> tf.Tensor:
        first, last = (tf.gather(self._words.place, x) for x in self._extent[:2])
        return (first == last) & (self._extent.first < self._extent.last)

    def walk_gained(self) -> tf.Tensor:
        return tf.math.log1p(self._found.walked.gained)

    def walk_missing(self) -> tf.Tensor:
        return tf.math.log1p(self._missing)

    def walk_borrowed(self) -> tf.Tensor:
        return self._found.walked.borrowed

    @cached_property
    def _concepts(self) -> tf.Tensor:
        return tf.gather(self._tables["term_concepts"], self._hits.term)

    @cached_property
    def _facts(self) -> tf.Tensor:
        return tf.gather(self._tables["concept_facts"], self._concepts)  # (hits, WIDTH, facts)

    @cached_property
    def _facts_found(self) -> tf.Tensor:
        return self._hits.found[..., None] * self._facts

    @cached_property
    def _facts_missing(self) -> tf.Tensor:
        return self._facts - self._facts_found

    @cached_property
    def _weight_elsewhere(self) -> tf.Tensor:
        words, missing = self._words, self._fact(self._facts_missing, "weight")
        cells = tf.where(missing > 0)
        note = tf.gather(tf.gather(words.note, self._extent.first), cells[:, 0])
        present = tf.reshape(ops.paired(words.note[:, None], words.concepts), [-1])
        known = ops.among(ops.paired(note, tf.gather_nd(self._concepts, cells)), present)
        weights = real(known) * tf.gather_nd(missing, cells)
        return tf.math.unsorted_segment_sum(weights, cells[:, 0], self._count)

    @cached_property
    def _count(self) -> tf.Tensor:
        return tf.size(self._hits.term)

    @cached_property
    def _source(self) -> tf.Tensor:
        return tf.gather(self._tables["term_public"], self._hits.term)

    @cached_property
    def _missing(self) -> tf.Tensor:
        """A listed phrase is a synonym of its code's title, and need not have the title's words."""
        return tf.where(self._source == ENTRY, self._found.walked.missing, 0.0)

    def _crossed(self, unit: tf.Tensor) -> tf.Tensor:
        first, last = (tf.gather(unit, edge) for edge in self._extent[:2])
        return tf.math.log1p(real(last - first))

    @staticmethod
    def _fact(facts: tf.Tensor, name: str) -> tf.Tensor:
        return facts[..., FACTS.index(name)]
