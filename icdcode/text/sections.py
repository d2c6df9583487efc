"""Headings, and the section that each token is in."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from icdcode.text import names, phrases
from icdcode.text.lines import CLAUSE_MARKS, Lines, length
from icdcode.text.phrases import Found
from icdcode.text.scans import following, group_max, has, latest, previous, when

# Sections whose problems have headings of their own, such as "Labs:" or "Allergies:".
_BY_PROBLEM = ("assessment", "plan", "hospital_course")
# Sections that say what the note concludes. An "Impression" before one may be a radiologist's.
_CONCLUDING = ("assessment", "hospital_course", "principal_diagnosis", "diagnoses")
# Sections that change the status of what is in them. When text follows such a heading on its own
# line, the section is an aside, and the one around it resumes afterwards.
_ASIDES = (
    "past_history",
    "surgical_history",
    "family_history",
    "allergies",
    "differential",
    "instructions",
)


class Sections(NamedTuple):
    """One value for each token."""

    section: tf.Tensor  # Into `names.SECTIONS`.
    heading: tf.Tensor  # Whether it is part of a heading.
    edge: tf.Tensor  # Whether a heading begins or ends after it.


def is_among(sections: tf.Tensor, wanted: tuple[str, ...]) -> tf.Tensor:
    return tf.gather(np.array([name in wanted for name in names.SECTIONS]), sections)


def read_sections(
    marks: tf.Tensor, found: Found, lines: Lines, note: tf.Tensor, last: tf.Tensor
) -> Sections:
    after_line = previous(lines.end | (lines.stop & has(marks, names.LINE_END)))
    starts_line = after_line | previous(lines.list_number & after_line)
    starts_sentence = previous(lines.stop | lines.end | has(marks, names.COLON))
    item = has(marks, names.BULLET) | previous(lines.list_number)

    # A heading comes before a colon or stands alone on its line. Mid-sentence it needs a capital.
    role = found.roles[:, phrases.HEADING]
    head = tf.gather(marks, found.starts)
    tail, after = tf.gather(marks, found.ends), tf.gather(following(marks), found.ends)
    at_start = tf.gather(starts_line, found.starts)
    alone = at_start & has(tail, names.LINE_END) & ~has(tail, names.STOP | names.COMMA)
    minor = has(role, phrases.MINOR)
    letter = (found.starts == found.ends) & (length(head) == 1)
    placed = tf.gather(starts_sentence, found.starts) | (
        has(head, names.CAPITAL) & ~minor & ~letter
    )
    labels = (has(tail, names.COLON) & placed) | (
        has(tail, names.DASH) & at_start & ~minor & ~letter
    )
    # "P: 80" is a pulse, and "3. Allergies" a problem.
    labels &= ~(letter & minor & ~alone & has(after, names.DIGIT))
    is_heading = tf.where(tf.gather(item, found.starts), alone & ~minor, labels | (alone & ~letter))
    # A title may follow other words on its line, as in "Cardiology Discharge Summary".
    ends_line = has(tail, names.LINE_END | names.DASH) & ~has(tail, names.STOP | names.COMMA)
    is_heading |= has(role, phrases.TITLE) & has(head, names.CAPITAL) & ends_line
    barriers = lines.end | lines.stop | has(marks, CLAUSE_MARKS & ~names.OPENING & ~names.COMMA)
    headings = found.longest((role > 0) & is_heading, barriers | last)

    # From here on there is one value for each heading.
    role, own_note = tf.gather(role, headings.index), tf.gather(note, headings.first)
    section = role & phrases.SECTION_BITS
    at_start = tf.gather(starts_line, headings.first)
    alone = at_start & has(tf.gather(marks, headings.last), names.LINE_END)
    minor = has(role, phrases.MINOR) & ~alone
    aside = is_among(section, _ASIDES) & ~alone
    new_note = own_note != tf.pad(own_note, [[1, 0]], constant_values=-1)[:-1]
    major = latest((~minor & ~aside) | new_note, when(~minor & ~aside, section))
    kept = ~(minor & is_among(major, _BY_PROBLEM))
    order = tf.range(tf.size(role))
    impression = has(role, phrases.IMPRESSION)
    concludes = group_max(when(is_among(section, _CONCLUDING) & ~impression, order), own_note)
    before = latest(~impression | new_note, when(~impression, section))
    section = tf.where(
        impression & is_among(before, ("results",)) & (order < concludes), before, section
    )

    def lay(values: tf.Tensor, at: tf.Tensor = headings.first) -> tf.Tensor:
        return tf.scatter_nd(at[:, None], when(kept, tf.cast(values, tf.int32)), tf.shape(marks))

    opens, closes = lay(kept), lay(kept, headings.last)
    heading = tf.cumsum(opens - closes) + closes > 0
    first = previous(last)
    lasting = lay(when(~aside, section))
    enclosing = latest(first | (lasting > 0), lasting)

    # An aside in mid-line lasts a sentence. One that begins a line lasts until a sentence and a
    # line end together, and through any list under it.
    in_mid_line = latest(opens > 0, lay(~at_start | is_among(section, ("differential",)))) > 0
    over = tf.where(in_mid_line, lines.stop | lines.end, lines.end & lines.stop)
    over |= lines.end & has(marks, names.BLANK_LINE)
    over &= ~lines.list_number & ~heading & ~following(item | lines.list_number)
    resumes = previous(over) | (has(found.kinds, phrases.ENDS_SECTION) & ~heading)
    inner = latest(first | resumes | (opens > 0), lay(when(aside, section)))
    edge = (closes > 0) | (following(opens) > 0)
    return Sections(tf.where(inner > 0, inner, enclosing), heading, edge)
