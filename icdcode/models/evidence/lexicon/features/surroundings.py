"""Features of a hit's status, of the words around it, and of its place in the note."""

from functools import cached_property

import tensorflow as tf

from icdcode.models.evidence.lexicon import ops
from icdcode.models.evidence.lexicon.features.spending import Spending
from icdcode.models.evidence.lexicon.ops import has, real
from icdcode.models.evidence.lexicon.words import DENIAL, LAYOUTS, MAKES_NAME, MAKES_TOPIC, RELATIVE
from icdcode.text import names
from icdcode.text.names import SECTIONS, STATUSES

SECTION_GROUPS = {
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
_CONCLUSIONS = ("assessment", "principal_diagnosis", "diagnoses")
NOTE_KINDS = {
    "conclusion": _CONCLUSIONS,
    "stay": ("hospital_course", "admission_diagnoses", "principal_diagnosis", "discharge_summary"),
    "emergency": ("emergency_note",),
}


class Surroundings(Spending):
    def status(self, name: str) -> tf.Tensor:
        return tf.gather(self._words.status, self._extent.first) == STATUSES.index(name)

    def standing(self, name: str) -> tf.Tensor:
        return self._found.standing == STATUSES.index(name)

    def as_history(self) -> tf.Tensor:
        return self._found.as_history

    def topic(self) -> tf.Tensor:
        """Whether it is part of a name: "stroke scale", "Dr. Addison", "Gout Clinic"."""
        first, last, words = self._found.first, self._found.last, self._words

        def marked(word: tf.Tensor, column: tf.Tensor, bit: int) -> tf.Tensor:
            return has(tf.maximum(self._at(column, word), 0), bit)

        def beside(word: tf.Tensor, edge: tf.Tensor) -> tf.Tensor:
            return self._at(words.part, word) == self._at(words.part, edge)

        touching = self._at(words.place, last + 1) == self._at(words.place, last) + 1
        thing = marked(last + 1, words.roles, MAKES_TOPIC) & touching & beside(last + 1, last)
        titled = has(words.marks, names.CAPITAL) & has(words.marks, names.LOWER_CASE)
        person = marked(first - 1, words.roles, MAKES_NAME) & beside(first - 1, first)
        end = tf.searchsorted(words.sentence, tf.gather(words.sentence, last), "right") - 1
        plain = tf.cumsum(tf.cast(~titled, tf.int32))
        place = (tf.gather(plain, end) == tf.gather(plain, first)) & (end > last)
        place &= marked(end, words.roles, MAKES_TOPIC)
        return thing | (tf.gather(titled, first) & (person | place))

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

    def layout(self, name: str) -> tf.Tensor:
        return has(tf.gather(self._words.layout, self._extent.first), 1 << LAYOUTS.index(name))

    def sentence_length(self) -> tf.Tensor:
        return tf.math.log(self._spent / self.sentence_share())

    def conclusions_before(self) -> tf.Tensor:
        """How many other findings its note's assessment or diagnoses have named so far."""
        words = self._words
        there = _is_one_of(tf.gather(words.section, self._extent.first), _CONCLUSIONS)
        named = tf.math.unsorted_segment_max(
            self._affirmed * real(there), self._extent.last, tf.size(words.place)
        )
        before = tf.cumsum(tf.pad(tf.nn.relu(named), [[1, 0]]))
        return tf.math.log1p(
            tf.gather(before, self._extent.first) - tf.gather(before, self._note[0])
        )

    def in_heading(self) -> tf.Tensor:
        return has(tf.gather(self._words.marks, self._extent.last), names.HEADING)

    def section(self, group: str) -> tf.Tensor:
        return _is_one_of(tf.gather(self._words.section, self._extent.first), SECTION_GROUPS[group])

    def into_section(self) -> tf.Tensor:
        """Sentences since its section began: an assessment opens with the diagnosis."""
        section, sentence, note = self._words.section, self._words.sentence, self._words.note
        key = ops.paired(note, section)
        run = tf.cumsum(tf.cast(key != tf.pad(key, [[1, 0]])[:-1], tf.int32))
        start = tf.searchsorted(run, tf.gather(run, self._extent.first))
        since = tf.gather(sentence, self._extent.first) - tf.gather(sentence, start)
        return tf.where(tf.gather(section, start) > 0, tf.math.log1p(real(since)), 0.0)

    def note_has(self, kind: str) -> tf.Tensor:
        """Whether its note has a section of this kind, which tells the setting and the layout."""
        return self._note_has(_is_one_of(self._words.section, NOTE_KINDS[kind]))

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

    def _edge(self, side: str) -> tuple[tf.Tensor, int]:
        return (self._extent.first, -1) if side == "before" else (self._extent.last, 1)

    @staticmethod
    def _at(column: tf.Tensor, word: tf.Tensor) -> tf.Tensor:
        """A column of `Words`, with -1 before the first word and after the last."""
        return tf.gather(tf.pad(column, [[1, 1]], constant_values=-1), word + 1)


def _is_one_of(section: tf.Tensor, wanted: tuple[str, ...]) -> tf.Tensor:
    return tf.gather([name in wanted for name in SECTIONS], section)
