"""Features of the words that a hit uses up, beside those that other hits do."""

from collections.abc import Callable
from functools import cached_property

import tensorflow as tf

from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.features.match import Match
from icdcode.models.evidence.lexicon.hits import PHRASE
from icdcode.models.evidence.lexicon.ops import has, real
from icdcode.models.evidence.lexicon.words import ALTERNATIVE
from icdcode.text import names

_ONE_ITEM_SHARE = 0.8


class Spending(Match):
    @cached_property
    def claims(self) -> tuple[tf.Tensor, tf.Tensor]:
        """Pairs of a hit and a word that it uses, each pair once."""
        own = tf.where(self._hits.found > 0, self._hits.words, -1)
        used = tf.concat([own, self._found.walked.words], axis=1)
        cells = tf.where(used >= 0)
        pairs = tf.unique(ops.paired(cells[:, 0], tf.gather_nd(used, cells))).y
        return tf.cast(pairs // 2**32, tf.int32), tf.cast(pairs % 2**32, tf.int32)

    def spent(self) -> tf.Tensor:
        return self._spent

    def unspent_gaps(self) -> tf.Tensor:
        return tf.math.log1p(self._unspent)

    def complete(self) -> tf.Tensor:
        """Whether it is a public term, with all its words and little else between them."""
        return self._complete

    def outranked(self) -> tf.Tensor:
        """By how much a complete hit on each of this one's words is fuller."""
        return self._lead(tf.math.unsorted_segment_min)

    def beaten(self) -> tf.Tensor:
        return self.outranked() > 0

    def overlapped(self) -> tf.Tensor:
        """The same as `outranked`, for a hit on any of its words."""
        return self._lead(tf.math.unsorted_segment_max)

    def unshared(self) -> tf.Tensor:
        """The share of its words that no fuller, complete hit uses."""
        hit, _ = self.claims
        free = real(self._fullest <= tf.gather(self._fullness, hit))
        return tf.math.unsorted_segment_sum(free, hit, self._count) / self._spent

    def sentence_share(self) -> tf.Tensor:
        """A diagnosis in a list fills its sentence, and a passing word does not."""
        return self._share(self._words.sentence)

    def part_share(self) -> tf.Tensor:
        return self._share(self._words.part)

    @cached_property
    def _spent(self) -> tf.Tensor:
        hit, _ = self.claims
        return tf.math.unsorted_segment_sum(tf.ones_like(hit, tf.float32), hit, self._count)

    @cached_property
    def _unspent(self) -> tf.Tensor:
        return tf.nn.relu(real(self._found.last - self._found.first + 1) - self._spent)

    @cached_property
    def _sound(self) -> tf.Tensor:
        compact = self._unspent <= 1 + self._spent / 4
        # Across a comma or "and", its words may belong to two items of a list.
        one_item = (self.parts() == 0) | (self.part_share() >= _ONE_ITEM_SHARE)
        return (self._source > 0) & self.whole() & (self._missing < 1) & compact & one_item

    @cached_property
    def _listed(self) -> tf.Tensor:
        """Whether it only joins items of a list, each of which is a sound hit by itself."""
        hit, word = self.claims
        beside_and = real(has(tf.gather(self._words.roles, word), ALTERNATIVE))
        has_and = tf.math.unsorted_segment_sum(beside_and, hit, self._count) >= 2
        joins = (self.clauses() > 0) | (has_and & (self.parts() > 0))
        taken = tf.gather(real(self._sound & ~joins), hit)
        taken = ops.shared(tf.math.unsorted_segment_max, taken, (word, tf.size(self._words.place)))
        return joins & (tf.math.unsorted_segment_min(taken, hit, self._count) > 0)

    @cached_property
    def _complete(self) -> tf.Tensor:
        """Items with a comma between them are two, but "nausea and vomiting" may be one."""
        return self._sound & ~(self._listed & (self.clauses() > 0))

    @cached_property
    def _fullness(self) -> tf.Tensor:
        """More words win. Then a complete hit does, then one in the very words, then a phrase."""
        ties = 4 * real(self._complete) + 2 * self.literal() + real(self._source == PHRASE)
        return self._spent + ties / 10 - (self._unspent + tf.minimum(self._missing, 2.0)) / 8

    @cached_property
    def _fullest(self) -> tf.Tensor:
        """For each claim, the fullness of the fullest complete hit on its word.

        A hit that joins listed items does not count, or both it and they might be disbelieved.
        """
        hit, word = self.claims
        fullness = tf.gather(tf.where(self._sound & ~self._listed, self._fullness, 0.0), hit)
        return ops.shared(
            tf.math.unsorted_segment_max, fullness, (word, tf.size(self._words.place))
        )

    def _lead(self, reduce: Callable[..., tf.Tensor]) -> tf.Tensor:
        fullest = reduce(self._fullest, self.claims[0], self._count)
        return tf.clip_by_value(fullest - self._fullness, 0.0, 1.5)

    def _share(self, unit: tf.Tensor) -> tf.Tensor:
        counted = tf.cumsum(tf.pad(real(~has(self._words.marks, names.HEADING)), [[1, 0]]))
        start = tf.searchsorted(unit, tf.gather(unit, self._found.first))
        stop = tf.searchsorted(unit, tf.gather(unit, self._found.last), "right")
        size = tf.gather(counted, stop) - tf.gather(counted, start)
        return self._spent / tf.maximum(size, self._spent)
