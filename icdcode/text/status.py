"""The status of each token, by ConText's cues, scopes and terminators (Harkema et al. 2009).

A scope is one bit that `carry` spreads from its cue until a barrier. There are five statuses that
a cue can give, and three reaches: wide, to the end of the sentence; near, to the end of the clause;
and bracketed, to the closing bracket. So one int32 holds all the scopes that run one way.
"""

import numpy as np
import tensorflow as tf

from icdcode.text import names, phrases
from icdcode.text.lines import Lines
from icdcode.text.phrases import STATUS_BITS, Found, bit
from icdcode.text.scans import carry, following, has, latest, previous, when
from icdcode.text.sections import Sections, is_among

_WIDE, _NEAR, _BRACKETED = 1, 1 << 5, 1 << 10  # Multiply status bits by these.
_EVERY_REACH = _WIDE | _NEAR | _BRACKETED
_DENIED, _UNCERTAIN, _FAMILY = bit(names.DENIED), bit(names.UNCERTAIN), bit(names.FAMILY)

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


def read_status(
    marks: tf.Tensor,
    found: Found,
    lines: Lines,
    sections: Sections,
    breaks: tf.Tensor,
    last: tf.Tensor,
) -> tf.Tensor:
    """Each token's index into `names.STATUSES`."""
    boxed = has(marks, names.MINUS_BEFORE | names.PLUS_BEFORE)
    pause = (breaks > 0) | has(marks, names.SLASH) | following(boxed)
    roles, cue_first, in_cue = _cues(marks, found, breaks, pause, sections.heading)

    def does(action: int) -> tf.Tensor:
        return tf.bitwise.right_shift(roles, action) & STATUS_BITS

    # Barriers stand between a token and the next.
    hard = (breaks == 2) | has(marks, names.SEMICOLON)
    ends = when(cue_first, does(phrases.ENDS))
    ends_near = has(found.kinds, phrases.ENDS_NEAR) & ~in_cue
    opens, opens_near = does(phrases.OPENS), does(phrases.OPENS_NEAR)
    # "No fever, likely viral" and "no fever, +cough" deny only the fever.
    affirms = has(marks, names.PLUS_BEFORE | names.QUERIED)
    affirms |= has(opens | opens_near, _UNCERTAIN) & previous(breaks > 0)
    ends |= when(affirms, _DENIED)
    # A sign between two words belongs to the first, unless it is a list's only way to part them.
    minus_after = has(marks, names.MINUS_AFTER) & ~following(has(marks, names.MINUS_BEFORE))
    minus_before = has(marks, names.MINUS_BEFORE) & ~has(marks, names.DIGIT)
    opens_near |= when(minus_before, _DENIED) | when(has(marks, names.QUERIED), _UNCERTAIN)

    # Forwards. A near scope runs on through a list that "or" closes: "without rash, pain or fever".
    wide_barrier = when(previous(hard), STATUS_BITS) | ends
    leads_on = (opens_near > 0) & has(marks, names.COLON)
    near_barrier = when(previous((breaks > 0) & ~leads_on) | ends_near | boxed, STATUS_BITS)
    alternative = when(has(found.kinds, phrases.ALTERNATIVE), STATUS_BITS)
    other_cue = when(cue_first & ((opens | opens_near) > 0) & (alternative == 0), STATUS_BITS)
    listed = carry(alternative, following(wide_barrier | other_cue), -1)
    opens |= when(~boxed, opens_near & listed & ~_FAMILY)
    after_opening = previous(has(marks, names.OPENING) & ~hard)
    after_closing = previous(has(marks, names.CLOSING))
    bracketed = latest(after_opening | after_closing | previous(hard), when(after_opening, 1)) > 0
    seeds = opens * tf.where(bracketed, _BRACKETED, _WIDE) | opens_near * _NEAR
    barriers = wide_barrier * _EVERY_REACH | near_barrier * _NEAR
    forward = _any_reach(carry(seeds, barriers | when(after_closing, STATUS_BITS * _BRACKETED)))

    # Backwards. A cue that begins its clause reaches the clause before: "pneumonia, ruled out".
    asked = has(marks, names.COLON | names.QUESTION | names.DASH) & ~last
    answers = when(
        cue_first & (previous(asked) | has(marks, names.PLUS_BEFORE)), does(phrases.ANSWERS)
    )
    follows, follows_near = does(phrases.FOLLOWS), does(phrases.FOLLOWS_NEAR)
    seeds = follows * _WIDE | follows_near * _NEAR
    seeds |= when(
        ~hard | asked, following(when(cue_first & ~minus_before, seeds) | answers * _NEAR)
    )
    seeds |= when(minus_after, _DENIED * _NEAR)
    seeds |= when(has(marks, names.QUESTION) & ~following(in_cue), _UNCERTAIN * _NEAR)
    label = has(marks, names.COLON | names.DASH | names.OPENING)
    barriers = (when(hard | label, STATUS_BITS) | following(ends) | ends) * _EVERY_REACH
    barriers |= when((breaks > 0) | ends_near | following(boxed), STATUS_BITS * _NEAR)
    backward = _any_reach(carry(seeds, barriers, -1))

    bits = forward | backward | _under_lead_in(forward, marks, lines, sections, breaks, last)
    bits |= when(is_among(sections.section, ("family_history",)), _FAMILY)
    by_section = tf.gather(_SECTION_BITS, sections.section)
    set_aside = when(has(found.kinds, phrases.ENDS_SECTION) & ~sections.heading, STATUS_BITS)
    by_section &= ~carry(set_aside, when(previous(breaks == 2), STATUS_BITS))
    return tf.gather(_STATUS_OF_BITS, tf.where(bits > 0, bits, by_section))


def _cues(
    marks: tf.Tensor, found: Found, breaks: tf.Tensor, pause: tf.Tensor, heading: tf.Tensor
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """For each token, the role of the cue that it is in, whether it begins one, and is in one."""
    at_pause = (pause & ~has(marks, names.COLON)) | has(following(found.kinds), phrases.PAUSE)
    at_pause = tf.gather(at_pause, found.ends)
    at_pause |= tf.gather(previous(has(marks, names.HYPHEN)), found.starts)  # "HIV-negative man"
    usual, paused = found.roles[:, phrases.CUE], found.roles[:, phrases.CUE_AT_PAUSE]
    role = tf.where(at_pause & (paused > 0), paused, usual)
    cues = found.longest((role > 0) & ~tf.gather(heading, found.starts), breaks > 0)
    role = tf.gather(role, cues.index)
    opening = tf.scatter_nd(cues.first[:, None], role, tf.shape(marks))
    closing = tf.scatter_nd(cues.last[:, None], role, tf.shape(marks))
    roles = tf.cumsum(opening - closing) + closing
    return roles, opening > 0, roles > 0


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
    passed = when(lead_in, forward & (_DENIED | _FAMILY | bit(names.HYPOTHETICAL)))
    return latest(previous(over), previous(passed))
