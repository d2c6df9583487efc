"""Where sentences end: which dots are full stops, and which line ends only wrap a sentence."""

from typing import NamedTuple

import tensorflow as tf

from icdcode.text import names, phrases
from icdcode.text.phrases import Found
from icdcode.text.scans import (
    following,
    group_any,
    group_max,
    group_numbers,
    has,
    places,
    previous,
    when,
)

CLAUSE_MARKS = (
    names.COMMA | names.COLON | names.SEMICOLON | names.DASH | names.OPENING | names.CLOSING
)
_LETTERS = names.UPPER_CASE | names.LOWER_CASE

# Notes are wrapped at between these numbers of characters, and most often at about the third.
_NARROWEST, _WIDEST, _USUAL_WIDTH = 24, 140, 80
# A line is full when, with the next word, it would pass this share of the note's width. Widths are
# estimates, and fonts vary; a word in lower case needs less proof that it continues the sentence.
_FULL_PERCENT, _FULL_BEFORE_LOWER_CASE_PERCENT = 93, 70
_LABEL_WORDS = 3  # A colon this early in a line ends a label, such as "Left knee:".

# A sentence with no small letter is prose in capitals, and not a list of abbreviations, if it has
# a word of this length or three words in one clause.
_LONGER_THAN_ABBREVIATIONS = 7


class Lines(NamedTuple):
    """One boolean for each token."""

    stop: tf.Tensor  # Punctuation after it ends a sentence.
    end: tf.Tensor  # It ends a line that its writer ended, or a note.
    list_number: tf.Tensor


def length(marks: tf.Tensor) -> tf.Tensor:
    return tf.bitwise.right_shift(marks, names.LENGTH_SHIFT) & names.LONGEST


def read_lines(marks: tf.Tensor, found: Found, note: tf.Tensor, last: tf.Tensor) -> Lines:
    """`note` numbers each token's note, and `last` says whether the token ends it."""
    stop = (has(marks, names.STOP) | _stop_without_space(marks)) & ~_abbreviated(marks, found)
    raw_end = has(marks, names.LINE_END) | last
    numbered = _could_number_an_item(marks, found) & ~raw_end
    wraps = _wraps(marks, found.kinds, stop, raw_end, numbered, note, last)
    end = raw_end & ~wraps
    after_label = previous(has(marks, names.COLON)) & has(marks, names.CLOSING)
    return Lines(stop, end, numbered & (previous(end | stop) | after_label))


def upper_case(marks: tf.Tensor, kinds: tf.Tensor, breaks: tf.Tensor) -> tf.Tensor:
    """Whether each token's capitals are its own, and not those of its sentence or its place."""
    first = previous(breaks) == 2
    sentence = group_numbers(first)
    upper, size = has(marks, names.UPPER_CASE), length(marks)
    runs_on = upper & (breaks == 0) & ~has(marks, names.SLASH | names.HYPHEN)
    prose = (size >= _LONGER_THAN_ABBREVIATIONS) | (previous(runs_on) & runs_on & following(upper))
    shouted = group_any(prose, sentence) & ~group_any(has(marks, names.LOWER_CASE), sentence)
    # "A" is an article at the start of a sentence, and never at the end of a clause.
    article = has(kinds, phrases.JOINING) & runs_on & (first | shouted)
    return upper & tf.where(size == 1, ~article, ~shouted)


def _stop_without_space(marks: tf.Tensor) -> tf.Tensor:
    """As in "no fever.Gout", but not "I50.9" or "b.i.d"."""
    word = following(marks) & (names.CAPITAL | names.LOWER_CASE)
    return has(marks, names.DOT) & (length(marks) > 1) & (word == names.CAPITAL | names.LOWER_CASE)


def _abbreviated(marks: tf.Tensor, found: Found) -> tf.Tensor:
    """Whether the dot after a token only shortens it, as in "vs.", "E. coli" or "b.i.d. for"."""
    after = following(marks)
    letter = (length(marks) == 1) & has(marks, _LETTERS)
    dotted = previous(letter & ~has(marks, names.STOP | names.SLASH | CLAUSE_MARKS))
    initial = letter & (has(marks, names.CAPITAL) | dotted)
    goes_on = (after & (names.LOWER_CASE | names.CAPITAL)) == names.LOWER_CASE
    return has(marks, names.DOT) & (
        has(found.kinds | previous(found.pair_kinds), phrases.ABBREVIATION)
        | (letter & has(following(found.kinds), phrases.SPECIES))
        | ((initial | has(found.kinds, phrases.MAYBE_END)) & goes_on)
    )


def _could_number_an_item(marks: tf.Tensor, found: Found) -> tf.Tensor:
    digits = (marks & (names.DIGIT | _LETTERS)) == names.DIGIT
    ordinal = has(found.kinds, phrases.ORDINAL) & has(following(marks), names.CAPITAL)
    ordinal &= ~has(following(found.kinds), phrases.SPECIES)
    dot = has(marks, names.DOT) & (
        has(marks, names.STOP) | (digits & has(following(marks), names.CAPITAL))
    )
    return ((digits & (length(marks) <= 2)) | ordinal) & (dot | has(marks, names.CLOSING))


def _wraps(
    marks: tf.Tensor,
    kinds: tf.Tensor,
    stop: tf.Tensor,
    raw_end: tf.Tensor,
    numbered: tf.Tensor,
    note: tf.Tensor,
    last: tf.Tensor,
) -> tf.Tensor:
    """Whether each token ends a line only because the next word did not fit."""
    firsts, lasts = places(previous(raw_end)), places(raw_end)

    def in_line(values: tf.Tensor) -> tf.Tensor:
        total = tf.cumsum(tf.cast(values, tf.int32))
        return tf.gather(total, lasts) - tf.gather(tf.pad(total, [[1, 0]]), firsts)

    # From here on there is one value for each line.
    head, tail = tf.gather(marks, firsts), tf.gather(marks, lasts)
    next_head, note = following(head), tf.gather(note, lasts)
    stopped, final = tf.gather(stop, lasts), tf.gather(last, lasts)
    width = in_line(length(marks) + 1 + when(has(marks, CLAUSE_MARKS | names.STOP), 1)) - 1
    reach = width + 1 + length(next_head)
    is_open = ~stopped & ~final & ~has(tail, names.COLON)
    small = (next_head & (names.LOWER_CASE | names.CAPITAL)) == names.LOWER_CASE
    caseless = in_line(has(marks, names.LOWER_CASE)) == 0
    dangling = has(tail, names.COMMA) | (
        has(tf.gather(kinds, lasts), phrases.JOINING)
        & ~has(tail, CLAUSE_MARKS)
        & (has(tail, names.LOWER_CASE) | (caseless & (length(tail) > 1) & (reach > _NARROWEST)))
    )

    colon = has(marks, names.COLON)
    early_colon = colon
    for _ in range(_LABEL_WORDS - 1):
        early_colon = colon | (following(early_colon) & ~raw_end & ~stop)
    labelled = tf.gather(early_colon, firsts)
    next_label = following(labelled) & ~dangling & (~small | labelled)
    next_bullet = has(next_head, names.BULLET)
    numbers = tf.gather(numbered, firsts)
    next_number = following(numbers)

    # The width of a wrapped note is that of its widest line that plainly goes on in the next.
    widest = tf.minimum(group_max(width, note), _USUAL_WIDTH)
    long = (reach > _NARROWEST) & (100 * reach > _FULL_BEFORE_LOWER_CASE_PERCENT * widest)
    goes_on = is_open & ~next_bullet & ~next_number & ~next_label
    sentences_follow = following(in_line(stop) > 0)
    in_capitals = caseless & following(caseless) & sentences_follow
    in_prose = (in_line(stop) > 0) & sentences_follow & (width > _USUAL_WIDTH * 3 // 4)
    plainly = goes_on & long & (small | dangling | in_capitals | in_prose) & (width <= _WIDEST)
    blank = has(tail, names.BLANK_LINE)
    double_spaced = ~group_any(~blank, note)
    plainly &= ~blank | double_spaced
    is_wrapped = group_any(plainly, note)
    note_width = group_max(when(is_wrapped & (width <= _WIDEST), width), note)
    full = is_wrapped & (100 * reach > _FULL_PERCENT * note_width)

    # Items of a list in lower case all begin so, and have no full stops.
    continues = small & (has(head, names.CAPITAL | names.BULLET) | numbers | sentences_follow)
    lone_number = tf.gather(tf.math.segment_sum(when(numbers, 1), note), note) == 1
    wraps = (goes_on & (continues | dangling)) | plainly
    wraps |= full & ~final & ~next_bullet & ~next_label & (~next_number | (lone_number & is_open))
    wraps &= ~blank | (double_spaced & is_wrapped)
    return tf.scatter_nd(lasts[:, None], when(wraps, 1), tf.shape(marks)) > 0
