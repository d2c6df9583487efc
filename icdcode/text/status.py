"""The status of each token, by ConText's cues, scopes and terminators (Harkema et al. 2009).

A scope is one bit that `carry` spreads from its cue until a barrier. There are five statuses that
a cue can give, and three reaches: wide, to the end of the sentence; near, to the end of the clause;
and bracketed, to the closing bracket. So one int32 holds all the scopes that run one way.
"""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from icdcode.text import names, phrases
from icdcode.text.lines import Lines, length
from icdcode.text.phrases import STATUS_BITS, Found, bit
from icdcode.text.scans import carry, following, has, latest, previous, when
from icdcode.text.sections import Sections, is_among

_WIDE, _NEAR, _BRACKETED = 1, 1 << 5, 1 << 10  # Multiply status bits by these.
_EVERY_REACH = _WIDE | _NEAR | _BRACKETED
_DENIED, _UNCERTAIN, _HISTORICAL, _FAMILY, _HYPOTHETICAL = map(bit, range(1, len(names.STATUSES)))

_LISTS_OF_DIAGNOSES = ("past_history", "admission_diagnoses", "principal_diagnosis", "diagnoses")
_STATE_DIAGNOSES = (*_LISTS_OF_DIAGNOSES, "assessment", "plan")
_LONGEST_ITEM = 3  # Words, in a list of tests.
_LISTS_OF_TASKS = ("plan", "instructions")
_LISTS_OF_FINDINGS = ("review_of_systems", "examination", "results")

# Where scopes overlap, the first of these wins.
_PRECEDENCE = (names.HYPOTHETICAL, names.DENIED, names.FAMILY, names.UNCERTAIN, names.HISTORICAL)
_STATUS_OF_BITS = np.array(
    [next((s for s in _PRECEDENCE if bits & bit(s)), names.PRESENT) for bits in range(32)], np.int32
)
# The status of what no cue reaches.
_SECTION_STATUS = {
    "past_history": names.HISTORICAL,
    "surgical_history": names.HISTORICAL,
    "allergies": names.HISTORICAL,
    "differential": names.HYPOTHETICAL,
    "instructions": names.HYPOTHETICAL,
}
_SECTION_BITS = np.array(
    [bit(_SECTION_STATUS[name]) if name in _SECTION_STATUS else 0 for name in names.SECTIONS],
    np.int32,
)


class _Cues(NamedTuple):
    """One value for each token."""

    role: tf.Tensor  # Of the cue that it is in, or 0.
    first: tf.Tensor  # Whether it begins that cue.

    def that(self, action: int) -> tf.Tensor:
        """The bits of the statuses for which the cue does this."""
        return tf.bitwise.right_shift(self.role, action) & STATUS_BITS


class _Signs(NamedTuple):
    """Whether a box or a sign goes with each token."""

    minus_before: tf.Tensor
    minus_after: tf.Tensor
    any_before: tf.Tensor


def read_status(
    marks: tf.Tensor,
    found: Found,
    lines: Lines,
    sections: Sections,
    breaks: tf.Tensor,
    last: tf.Tensor,
) -> tf.Tensor:
    """Each token's index into `names.STATUSES`."""
    signs = _signs(marks, found.kinds, breaks, sections.section)
    cues = _cues(marks, found, breaks, signs, sections.heading)
    forward = _forward(marks, found.kinds, breaks, cues, signs, sections.section)
    bits = forward | _backward(marks, found.kinds, breaks, cues, signs, sections.section, last)
    bits |= _under_lead_in(forward, marks, lines, sections, breaks, last)
    bits |= when(is_among(sections.section, ("family_history",)), _FAMILY)
    left_behind = when(has(found.kinds, phrases.ENDS_SECTION) & ~sections.heading, STATUS_BITS)
    by_section = tf.gather(_SECTION_BITS, sections.section)
    by_section &= ~latest(previous(breaks == 2) | (left_behind > 0), left_behind)
    return tf.gather(_STATUS_OF_BITS, tf.where(bits > 0, bits, by_section))


def _signs(marks: tf.Tensor, kinds: tf.Tensor, breaks: tf.Tensor, section: tf.Tensor) -> _Signs:
    """A "(-)" between two words goes with the first, unless the clause began with a sign."""
    before = has(marks, names.MINUS_BEFORE | names.PLUS_BEFORE)
    begins = previous((breaks == 2) | has(marks, names.COMMA | names.COLON | names.SEMICOLON))
    signs_lead = latest(begins, when(before, 1)) > 0
    minus = has(marks, names.MINUS_AFTER)
    minus_before = has(marks, names.MINUS_BEFORE) | (previous(minus & signs_lead) & ~begins)
    minus_before &= has(marks, names.LOWER_CASE | names.UPPER_CASE)  # Not a negative number.
    minus_after = minus & ~(following(minus_before) & (breaks < 2))
    # An empty box that opens an item of a plan marks a task, and denies nothing.
    minus_before &= ~(previous(breaks == 2) & is_among(section, _LISTS_OF_TASKS))
    # In "Gout: Yes [ ] No [x]" the first answer has no box before it, so boxes follow their words.
    yes = has(kinds, phrases.YES)
    answer = previous(has(marks, names.COLON | names.QUESTION)) & ~before & (breaks == 0)
    unticked = answer & (yes | following(yes)) & following(minus_before)
    minus_before = (minus_before & ~previous(unticked)) | unticked
    return _Signs(minus_before, minus_after, before | minus_before)


def _cues(
    marks: tf.Tensor, found: Found, breaks: tf.Tensor, signs: _Signs, heading: tf.Tensor
) -> _Cues:
    colon, after = has(marks, names.COLON), following(marks)
    pause = ((breaks > 0) & ~colon) | has(marks, names.SLASH) | following(signs.any_before)
    pause |= has(following(found.kinds), phrases.PAUSE)
    # The next field of a form begins: "Asthma: no Heart failure: yes".
    next_field = has(after, names.CAPITAL) & following(colon | (following(colon) & (breaks == 0)))
    pause |= previous(colon) & next_field
    # What opens a sentence speaks of what follows its comma, unless it answers a question.
    opener = previous((breaks == 2) & ~has(marks, names.COLON | names.QUESTION))
    opener = tf.gather(opener, found.starts) & has(tf.gather(marks, found.ends), names.COMMA)
    at_pause = tf.gather(pause, found.ends) & ~opener
    at_pause |= tf.gather(previous(has(marks, names.HYPHEN)), found.starts)  # "HIV-negative man"
    usual, paused = found.roles[:, phrases.CUE], found.roles[:, phrases.CUE_AT_PAUSE]
    role = tf.where(at_pause & (paused > 0), paused, usual)
    cues = found.longest((role > 0) & ~tf.gather(heading, found.starts), breaks > 0)
    role = tf.gather(role, cues.index)
    opening = tf.scatter_nd(cues.first[:, None], role, tf.shape(marks))
    closing = tf.scatter_nd(cues.last[:, None], role, tf.shape(marks))
    return _Cues(tf.cumsum(opening - closing) + closing, opening > 0)


def _forward(
    marks: tf.Tensor,
    kinds: tf.Tensor,
    breaks: tf.Tensor,
    cues: _Cues,
    signs: _Signs,
    section: tf.Tensor,
) -> tf.Tensor:
    """The statuses that reach each token from a cue before it. Barriers stand before a token."""
    wide, near = cues.that(phrases.OPENS), cues.that(phrases.OPENS_NEAR)
    opens = wide | near
    whole = has(kinds, phrases.WHOLE_FINDING)  # As "nonsmoker" is, which denies nothing more.
    starts_sentence = previous((breaks == 2) | has(marks, names.SEMICOLON))
    starts_clause = previous(breaks > 0)

    # Straight after its cue a scope outlasts weak terminators, as in "does not still have". The
    # strong ones, such as "but" and "reports", are those that end a relative's scope too.
    ends = when(cues.first, cues.that(phrases.ENDS))
    fresh = when(~starts_clause & ~has(ends, _FAMILY), previous(opens) & ~_FAMILY)
    ends &= ~fresh
    # These deny only the fever: "no fever, likely viral", "no fever, +cough", "no fever - rash".
    affirms = starts_clause & (has(opens, _UNCERTAIN) | has(kinds, phrases.AFFIRMS))
    affirms |= has(marks, names.PLUS_BEFORE | names.QUERIED)
    affirms |= previous(has(marks, names.DASH) & (opens == 0))
    wide_barrier = when(starts_sentence, STATUS_BITS) | ends | when(affirms, _DENIED)

    # A cue that opens a sentence reaches past its comma in "In 2012, he had a stroke".
    opened_sentence = latest(cues.first | starts_sentence, when(starts_sentence, near)) & near
    leads_on = has(opened_sentence, _HISTORICAL)
    near_barrier = when((starts_clause & ~previous(leads_on)) | signs.any_before, STATUS_BITS)
    ends_near = has(kinds, phrases.ENDS_NEAR) | previous(whole)
    near_barrier |= when(ends_near, STATUS_BITS)
    # What an operation was for is as past as the operation: "s/p colectomy for diverticulitis".
    ended = STATUS_BITS & ~_HISTORICAL & ~fresh
    near_barrier |= when(has(kinds, phrases.ENDS_NEAR_FORWARDS), ended)
    near_barrier |= when(has(kinds, phrases.AND), _DENIED | _UNCERTAIN | _HYPOTHETICAL)

    # A denial is near in a list of diagnoses, and wide in a list of findings. Elsewhere a near
    # scope runs on through a list that "or" closes: "without rash, pain or fever".
    narrowed = when(is_among(section, _LISTS_OF_DIAGNOSES), wide & _DENIED)
    wide, near = wide & ~narrowed, near | narrowed
    may_widen = when(~whole & ~following(whole), near)
    wide |= when(is_among(section, _LISTS_OF_FINDINGS), may_widen & _DENIED)
    alternative = has(kinds, phrases.ALTERNATIVE)
    another_cue = when(cues.first & (opens > 0) & ~alternative, STATUS_BITS)
    listed = carry(when(alternative, STATUS_BITS), following(wide_barrier | another_cue), -1)
    wide |= may_widen & listed & (_DENIED | _UNCERTAIN)
    wide |= when(has(marks, names.COLON | names.DASH), near)  # "Negative: fever, chills"
    near |= when(signs.minus_before, _DENIED) | when(has(marks, names.QUERIED), _UNCERTAIN)

    after_opening = previous(has(marks, names.OPENING)) & ~starts_sentence
    after_closing = previous(has(marks, names.CLOSING))
    bracketed = latest(after_opening | after_closing | starts_sentence, when(after_opening, 1)) > 0
    seeds = wide * tf.where(bracketed, _BRACKETED, _WIDE) | near * _NEAR
    barriers = wide_barrier * _EVERY_REACH | near_barrier * _NEAR
    scopes = _any_reach(carry(seeds, barriers | when(after_closing, STATUS_BITS * _BRACKETED)))

    # What is called the patient's own exists: "no trouble with her asthma", "if his gout flares".
    owned = previous(has(kinds, phrases.POSSESSIVE) & (breaks == 0))
    owned |= previous(owned & (breaks == 0)) & ~has(kinds, phrases.JOINING)
    return scopes & ~when(owned & (opens == 0), _DENIED | _HYPOTHETICAL)


def _backward(
    marks: tf.Tensor,
    kinds: tf.Tensor,
    breaks: tf.Tensor,
    cues: _Cues,
    signs: _Signs,
    section: tf.Tensor,
    last: tf.Tensor,
) -> tf.Tensor:
    """The statuses that reach each token from a cue after it. Barriers stand after a token."""
    ends_sentence = (breaks == 2) | has(marks, names.SEMICOLON)
    label = has(marks, names.COLON | names.DASH | names.OPENING)
    asked = ((label & ~has(marks, names.STOP)) | has(marks, names.QUESTION)) & ~last
    asked &= (breaks < 2) | has(marks, names.COLON | names.QUESTION)
    wide_barrier = when(ends_sentence | label, STATUS_BITS) | cues.that(phrases.ENDS)
    wide_barrier |= when(_ends_a_statement(kinds, breaks), _DENIED)
    near_barrier = when((breaks > 0) | has(kinds, phrases.ENDS_NEAR), STATUS_BITS)
    near_barrier |= when(has(kinds, phrases.AND), _UNCERTAIN | _FAMILY)
    # "Hepatitis B vaccine" is about hepatitis, and "rash from the vaccine" is not about the rash.
    near_barrier |= when(has(kinds, phrases.JOINING) & (length(marks) > 1), _HYPOTHETICAL)
    barriers = wide_barrier * _EVERY_REACH | near_barrier * _NEAR

    # Scopes start at the token before the cue.
    scopes = cues.that(phrases.FOLLOWS) * _WIDE | cues.that(phrases.FOLLOWS_NEAR) * _NEAR
    is_answer = previous(asked) | has(marks, names.PLUS_BEFORE)
    scopes |= when(is_answer, cues.that(phrases.ANSWERS) * _NEAR)
    scopes = when(cues.first & ~signs.minus_before, scopes)
    scopes |= when(signs.minus_before & has(kinds, phrases.YES), _DENIED * _NEAR)
    seeds = following(scopes)
    # A cue that begins its clause reaches the clause before: "pneumonia, ruled out", "asthma: no".
    reaches = ((breaks == 1) & ~ends_sentence) | asked
    seeds = tf.where(reaches, seeds & ~(_HYPOTHETICAL * _NEAR), seeds & ~barriers)
    # A near denial runs on through a list of tests that "and" closes: "HIV, HBV and HCV negative".
    conjunction = has(kinds, phrases.AND)
    listed = latest(conjunction | previous(breaks > 0), when(conjunction, _DENIED * _NEAR))
    seeds |= when(~is_among(section, _STATE_DIAGNOSES), seeds & listed) // _NEAR
    # A year after another number only completes a date.
    seeds &= ~when(has(marks & following(marks), names.DIGIT), _HISTORICAL * _NEAR)
    seeds |= when(signs.minus_after, _DENIED * _NEAR)
    answered = following((cues.role > 0) | has(kinds, phrases.YES) | signs.any_before) & ~last
    seeds |= when(has(marks, names.QUESTION) & ~answered, _UNCERTAIN * _NEAR)
    return _any_reach(carry(seeds, barriers, -1))


def _ends_a_statement(kinds: tf.Tensor, breaks: tf.Tensor) -> tf.Tensor:
    """Whether a token is before a comma or "and", and what it ends is no mere item of a list.

    That tells "he had a fever, and cultures were negative" from "HIV, HBV and HCV were negative".
    """
    parting = has(kinds, phrases.AND | phrases.ALTERNATIVE | phrases.ENDS_NEAR_FORWARDS)
    first = previous((breaks > 0) | parting)
    place = tf.range(tf.size(kinds))
    long = place - latest(first, place) >= _LONGEST_ITEM
    joining = has(kinds, phrases.JOINING) & ~first
    joined = latest(first | joining, when(joining, 1)) > 0
    return (long | joined) & ((breaks > 0) | following(has(kinds, phrases.AND)))


def _any_reach(scopes: tf.Tensor) -> tf.Tensor:
    return (scopes | tf.bitwise.right_shift(scopes, 5) | tf.bitwise.right_shift(scopes, 10)) & 31


def _under_lead_in(
    forward: tf.Tensor,
    marks: tf.Tensor,
    lines: Lines,
    sections: Sections,
    breaks: tf.Tensor,
    last: tf.Tensor,
) -> tf.Tensor:
    """Gives the items of a list the status of a line such as "Return if you have:" above them."""
    colon = has(marks, names.COLON)
    lead_in = colon & (breaks == 2) & ~last
    item_follows = following(has(marks, names.BULLET) | lines.list_number) | lines.list_number
    bulleted = latest(lead_in, when(item_follows, 1)) > 0
    plain_end = lines.stop | (lines.end & has(marks, names.BLANK_LINE))
    over = tf.where(bulleted, lines.end & ~item_follows, plain_end)
    over |= last | sections.edge | lead_in
    # A problem's own heading, such as "History of stroke:", gives no status to the plan below it.
    passed = when(lead_in, forward & (_DENIED | _FAMILY | _HYPOTHETICAL))
    return latest(previous(over), previous(passed))
