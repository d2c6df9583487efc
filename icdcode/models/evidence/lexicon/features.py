"""Describes each hit by named columns. A run saves the names of those that it uses.

To add a feature, write one method here and put its name in `PUBLIC` or `LEARNT`. Older runs lack
the name, and never compute it.
"""

from collections.abc import Callable
from functools import cached_property

import tensorflow as tf

from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.hits import ENTRY, PHRASE, Found, mixed_moods
from icdcode.models.evidence.lexicon.matching import WHOLE
from icdcode.models.evidence.lexicon.ops import Tables, has, real
from icdcode.models.evidence.lexicon.words import DENIAL, MAKES_TOPIC, RELATIVE, SIDE, Words
from icdcode.text import names
from icdcode.text.names import SECTIONS, STATUSES

# The columns of `concept_facts`.
FACTS = ("weight", "rarity", "specificity", "expected", "in_use")

_SECTION_GROUPS = {
    "complaint": ("chief_complaint", "admission_diagnoses"),
    "story": ("present_illness",),
    "past": ("past_history", "surgical_history"),
    "background": ("family_history", "social_history"),
    "drugs": ("medications", "allergies"),
    "findings": ("review_of_systems", "examination"),
    "results": ("results", "procedures"),
    "course": ("hospital_course",),
    "assessment": ("assessment",),
    "diagnoses": ("principal_diagnosis", "diagnoses"),
    "plan": ("plan",),
    "advice": ("differential", "instructions", "disposition"),
}
_ONE_ITEM_SHARE = 0.8
_CONCLUSIONS = ("assessment", "principal_diagnosis", "diagnoses")
_INPATIENT = ("hospital_course", "admission_diagnoses", "principal_diagnosis", "discharge_summary")

# "kind:value" names the method `kind`, called with that value.
STANDINGS = tuple(f"standing:{status}" for status in STATUSES)
# These do not depend on a corpus, so the built-in model can use them.
PUBLIC = (
    *("whole", "literal", "tight", "adjacent", "clauses", "words_found", "words_missing"),
    *("most_specific", "specificity_missing", "spent", "unspent_gaps", "parts", "topic"),
    *("abbreviated", "walk_gained", "walk_missing", "walk_borrowed", "complete", "beaten"),
    *("outranked", "overlapped", "unshared"),
    *("sentence_share", "part_share", "opens_sentence", "in_heading", "as_history"),
    *("left_over:before", "left_over:after", "status:historical", "status:uncertain"),
    *(f"section:{group}" for group in _SECTION_GROUPS),
    *("note_concludes", "note_inpatient", "note_sectioned", "note_short"),
    *("into_section", "category_concluded", "category_mentions"),
)
LEARNT = (
    *("mass", "coverage", "gaps", "rarest", "heaviest_missing"),
    *("missing:weight", "missing:expected", "missing:in_use", "elsewhere", "nowhere"),
    *(
        f"{kind}:{cue}"
        for cue in ("denial", "denial_after", "relative")
        for kind in ("near", "beside_cue")
    ),
    *("denial_inside", "mixed_moods"),
    *(
        f"{kind}:{side}"
        for side in ("before", "after")
        for kind in ("joined", "touching", "beside")
    ),
    *("opening", "words_before", "words_after"),
    *STANDINGS,
)


class HitFeatures:
    """Each public method is a feature, with one value for each hit."""

    def __init__(self, tables: Tables, words: Words, found: Found) -> None:
        self._tables, self._words, self._found = tables, words, found
        self._hits, self._extent = found.hits, found.extent

    def column(self, name: str) -> tf.Tensor:
        kind, _, value = name.partition(":")
        method = getattr(self, kind)
        return real(method(value) if value else method())

    # How well the term matched.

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

    # The words that it uses up, beside those that other hits do.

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

    def topic(self) -> tf.Tensor:
        """Whether the next word makes it the name of something else, as in "stroke scale"."""
        last, words = self._found.last, self._words
        roles = tf.maximum(self._at(words.roles, last + 1), 0)
        touching = self._at(words.place, last + 1) == self._at(words.place, last) + 1
        return has(roles, MAKES_TOPIC) & touching & (self._at(words.part, last + 1) == self._at(words.part, last))

    def sentence_share(self) -> tf.Tensor:
        """A diagnosis in a list fills its sentence, and a passing word does not."""
        return self._share(self._words.sentence)

    def part_share(self) -> tf.Tensor:
        return self._share(self._words.part)

    def left_over(self, side: str) -> tf.Tensor:
        """How specific the next word in its part is: "renal" before "colic" changes the sense."""
        edge, step = (self._found.first, -1) if side == "before" else (self._found.last, 1)
        facts = tf.gather(self._tables["concept_facts"], self._words.concepts[:, 0])
        weight = tf.where(has(self._words.roles, SIDE), 0.0, self._fact(facts, "specificity"))
        joined = self._at(self._words.part, edge + step) == self._at(self._words.part, edge)
        return tf.where(joined, self._at(weight, edge + step), 0.0)

    # Its status, and the words around it.

    def status(self, name: str) -> tf.Tensor:
        return tf.gather(self._words.status, self._extent.first) == STATUSES.index(name)

    def standing(self, name: str) -> tf.Tensor:
        return self._found.standing == STATUSES.index(name)

    def as_history(self) -> tf.Tensor:
        return self._found.as_history

    def near(self, cue: str) -> tf.Tensor:
        """How close the nearest such cue in its sentence is."""
        at, edge = self._cues[cue]
        same = self._at(self._words.sentence, at) == self._at(self._words.sentence, edge)
        return tf.where(same, tf.math.rsqrt(real(tf.abs(at - edge))), 0.0)

    def beside_cue(self, cue: str) -> tf.Tensor:
        """Whether the nearest such cue is in its clause."""
        at, edge = self._cues[cue]
        return self._at(self._words.clause, at) == self._at(self._words.clause, edge)

    def denial_inside(self) -> tf.Tensor:
        before = tf.cumsum(tf.cast(self._words.concepts[:, 0] == DENIAL, tf.int32))
        return self._at(before, self._extent.last) > tf.gather(
            tf.pad(before, [[1, 0]]), self._extent.first
        )

    def joined(self, side: str) -> tf.Tensor:
        """Whether its clause goes on to that side."""
        edge, step = self._edge(side)
        return self._at(self._words.clause, edge + step) == self._at(self._words.clause, edge)

    def touching(self, side: str) -> tf.Tensor:
        """The same, with no function word between."""
        edge, step = self._edge(side)
        place = self._words.place
        return self.joined(side) & (self._at(place, edge + step) == self._at(place, edge) + step)

    def beside(self, side: str) -> tf.Tensor:
        """The rarity of the next word in its clause."""
        edge, step = self._edge(side)
        concept = tf.maximum(self._at(self._words.concepts[:, 0], edge + step), 0)
        rarity = self._fact(tf.gather(self._tables["concept_facts"], concept), "rarity")
        return tf.where(self.joined(side), rarity, 0.0)

    # Its place in the note.

    def opening(self) -> tf.Tensor:
        sentence = self._words.sentence
        return tf.gather(sentence, self._extent.first) == tf.gather(sentence, self._note[0])

    def words_before(self) -> tf.Tensor:
        return tf.math.log1p(real(self._extent.first - self._note[0]))

    def words_after(self) -> tf.Tensor:
        return tf.math.log1p(real(self._note[1] - self._extent.first))

    def opens_sentence(self) -> tf.Tensor:
        first, sentence = self._found.first, self._words.sentence
        after_heading = has(tf.maximum(self._at(self._words.marks, first - 1), 0), names.HEADING)
        return after_heading | (self._at(sentence, first - 1) != self._at(sentence, first))

    def in_heading(self) -> tf.Tensor:
        return has(tf.gather(self._words.marks, self._extent.last), names.HEADING)

    def section(self, group: str) -> tf.Tensor:
        return _is_one_of(
            tf.gather(self._words.section, self._extent.first), _SECTION_GROUPS[group]
        )

    def into_section(self) -> tf.Tensor:
        """Sentences since its section began: an assessment opens with the diagnosis."""
        section, sentence, note = self._words.section, self._words.sentence, self._words.note
        key = ops.paired(note, section)
        run = tf.cumsum(tf.cast(key != tf.pad(key, [[1, 0]])[:-1], tf.int32))
        start = tf.searchsorted(run, tf.gather(run, self._extent.first))
        return tf.math.log1p(
            real(tf.gather(sentence, self._extent.first) - tf.gather(sentence, start))
        )

    def note_concludes(self) -> tf.Tensor:
        return self._note_has(_is_one_of(self._words.section, _CONCLUSIONS))

    def note_inpatient(self) -> tf.Tensor:
        return self._note_has(_is_one_of(self._words.section, _INPATIENT))

    def note_sectioned(self) -> tf.Tensor:
        return self._note_has(self._words.section > 0)

    def note_short(self) -> tf.Tensor:
        return tf.math.rsqrt(real(self._note[1] - self._note[0]))

    def category_concluded(self) -> tf.Tensor:
        """Whether the note's assessment or diagnoses name a code of the same category."""
        there = _is_one_of(tf.gather(self._words.section, self._extent.first), _CONCLUSIONS)
        return ops.shared(tf.math.unsorted_segment_max, self._affirmed * real(there), self._kin)

    def category_mentions(self) -> tf.Tensor:
        return tf.math.log1p(ops.shared(tf.math.unsorted_segment_sum, self._affirmed, self._kin))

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
    def _spent(self) -> tf.Tensor:
        hit, _ = self.claims
        return tf.math.unsorted_segment_sum(tf.ones_like(hit, tf.float32), hit, self._count)

    @cached_property
    def _unspent(self) -> tf.Tensor:
        return tf.nn.relu(real(self._found.last - self._found.first + 1) - self._spent)

    @cached_property
    def _source(self) -> tf.Tensor:
        return tf.gather(self._tables["term_public"], self._hits.term)

    @cached_property
    def _missing(self) -> tf.Tensor:
        """A listed phrase is a synonym of its code's title, and need not have the title's words."""
        return tf.where(self._source == ENTRY, self._found.walked.missing, 0.0)

    @cached_property
    def _complete(self) -> tf.Tensor:
        compact = self._unspent <= 1 + self._spent / 4
        # Across a comma or "and", its words may belong to two items of a list.
        one_item = (self.parts() == 0) | (self.part_share() >= _ONE_ITEM_SHARE)
        return (self._source > 0) & self.whole() & (self._missing < 1) & compact & one_item

    @cached_property
    def _fullness(self) -> tf.Tensor:
        """More words win. Then a complete hit does, then one in the very words, then a phrase."""
        ties = 4 * real(self._complete) + 2 * self.literal() + real(self._source == PHRASE)
        return self._spent + ties / 10 - (self._unspent + tf.minimum(self._missing, 2.0)) / 8

    @cached_property
    def _fullest(self) -> tf.Tensor:
        """For each claim, the fullness of the fullest complete hit on its word."""
        hit, word = self.claims
        fullness = tf.gather(tf.where(self._complete, self._fullness, 0.0), hit)
        return ops.shared(tf.math.unsorted_segment_max, fullness, (word, tf.size(self._words.place)))

    def _lead(self, reduce: Callable[..., tf.Tensor]) -> tf.Tensor:
        fullest = reduce(self._fullest, self.claims[0], self._count)
        return tf.clip_by_value(fullest - self._fullness, 0.0, 1.5)

    @cached_property
    def _affirmed(self) -> tf.Tensor:
        return real(self._complete & ~self.beaten() & self.standing("present"))

    @cached_property
    def _kin(self) -> tuple[tf.Tensor, tf.Tensor]:
        category = tf.gather(self._tables["label_category"], self._found.label)
        return ops.groups(tf.gather(self._words.note, self._extent.first), category)

    @cached_property
    def _note(self) -> list[tf.Tensor]:
        """The first word of its note, and the one after the last."""
        note = tf.gather(self._words.note, self._extent.first)
        return [tf.searchsorted(self._words.note, note, side) for side in ("left", "right")]

    @cached_property
    def _cues(self) -> dict[str, tuple[tf.Tensor, tf.Tensor]]:
        """The nearest cue of each kind, and the edge of the hit that faces it."""

        def places(concept: int) -> tf.Tensor:
            at = ops.indices(self._words.concepts[:, 0] == concept)
            return tf.concat([[-1], at, [tf.size(self._words.place)]], axis=0)

        first, last = self._extent.first, self._extent.last
        denials, relatives = places(DENIAL), places(RELATIVE)
        return {
            "denial": (tf.gather(denials, tf.searchsorted(denials, first) - 1), first),
            "denial_after": (tf.gather(denials, tf.searchsorted(denials, last, "right")), last),
            "relative": (tf.gather(relatives, tf.searchsorted(relatives, first) - 1), first),
        }

    def _note_has(self, flags: tf.Tensor) -> tf.Tensor:
        before = tf.cumsum(tf.pad(tf.cast(flags, tf.int32), [[1, 0]]))
        return tf.gather(before, self._note[1]) > tf.gather(before, self._note[0])

    def _share(self, unit: tf.Tensor) -> tf.Tensor:
        counted = tf.cumsum(tf.pad(real(~has(self._words.marks, names.HEADING)), [[1, 0]]))
        start = tf.searchsorted(unit, tf.gather(unit, self._found.first))
        stop = tf.searchsorted(unit, tf.gather(unit, self._found.last), "right")
        size = tf.gather(counted, stop) - tf.gather(counted, start)
        return self._spent / tf.maximum(size, self._spent)

    def _crossed(self, unit: tf.Tensor) -> tf.Tensor:
        first, last = (tf.gather(unit, edge) for edge in self._extent[:2])
        return tf.math.log1p(real(last - first))

    def _edge(self, side: str) -> tuple[tf.Tensor, int]:
        return (self._extent.first, -1) if side == "before" else (self._extent.last, 1)

    @staticmethod
    def _at(column: tf.Tensor, word: tf.Tensor) -> tf.Tensor:
        """A column of `Words`, with -1 before the first word and after the last."""
        return tf.gather(tf.pad(column, [[1, 1]], constant_values=-1), word + 1)

    @staticmethod
    def _fact(facts: tf.Tensor, name: str) -> tf.Tensor:
        return facts[..., FACTS.index(name)]


def _is_one_of(section: tf.Tensor, wanted: tuple[str, ...]) -> tf.Tensor:
    return tf.gather([name in wanted for name in SECTIONS], section)
