"""The breaks, status and section of every token, for training, prediction and the export alike."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from icdcode.storage.errors import InputError
from icdcode.text import names
from icdcode.text.lines import CLAUSE_MARKS, read_lines, upper_case
from icdcode.text.phrases import Phrases
from icdcode.text.rules import TokenRule, token_rule
from icdcode.text.scans import following, group_numbers, has, previous, when
from icdcode.text.sections import read_sections
from icdcode.text.status import read_status
from icdcode.text.stems import hash_strings
from icdcode.text.tokens import Tokeniser, Tokens

_REMEMBERED_RULES = 4


class Context(NamedTuple):
    """One int32 for each token."""

    breaks: tf.Tensor  # What ends here: 0 nothing, 1 a clause, 2 a sentence or note.
    status: tf.Tensor  # Into `names.STATUSES`.
    section: tf.Tensor  # Into `names.SECTIONS`.
    marks: tf.Tensor  # The tokeniser's, with the breaks above and the bits that need context.


def read_context(
    rule: TokenRule, spellings: tf.Tensor, marks: tf.Tensor, lengths: tf.Tensor
) -> Context:
    """Takes the tokens of notes with these lengths, end to end, with the hash of each spelling."""
    if not rule.cues:
        return Context(marks, tf.zeros_like(marks), tf.zeros_like(marks), marks)
    return _graph(rule)(spellings, marks, lengths)


def read_notes(texts: Sequence[str]) -> tuple[Tokens, Context]:
    """Tokens and their context as NumPy arrays, by today's rule and with no run."""
    rule = token_rule("clinical")
    tokeniser = Tokeniser(rule)
    tokens = tokeniser.split(texts)
    spellings = tf.gather(hash_strings(tf.constant(tokeniser.words)), tokens.words)
    read = read_context(rule, spellings, tokens.marks, tokens.lengths.astype(np.int32))
    return tokens, Context(*map(np.asarray, read))


def context(text: str, spans: Iterable[tuple[int, int]]) -> list[dict[str, str | None]]:
    """The `status` and `section` of each (start, end) in a note, which are its first word's."""
    if not isinstance(text, str):
        raise InputError(f"text must be a string; received {type(text).__name__}.")
    pairs = [_offsets(span, len(text)) for span in spans]
    tokens, read = read_notes([text])
    statuses, sections = np.append(read.status, names.PRESENT), np.append(read.section, 0)
    starts, ends = np.array(pairs, np.int64).reshape(-1, 2).T
    firsts = np.searchsorted(tokens.ends, starts, "right")
    firsts[firsts >= np.searchsorted(tokens.starts, ends)] = -1  # The span holds no word.
    return [
        {"status": names.STATUSES[statuses[first]], "section": names.SECTIONS[sections[first]]}
        for first in firsts
    ]


def _offsets(span: tuple[int, int], size: int) -> tuple[int, int]:
    match tuple(span) if isinstance(span, Iterable) else span:
        case (int() | np.integer() as start, int() | np.integer() as end):
            if 0 <= start <= end <= size:
                return int(start), int(end)
            raise InputError(f"The span ({start}, {end}) is not within the {size} characters.")
    raise InputError("Each span must be a pair of character offsets, (start, end).")


@functools.lru_cache(_REMEMBERED_RULES)
def _graph(rule: TokenRule) -> Callable[..., Context]:
    """Traced once for a rule, however many graphs then call it."""
    signature = [tf.TensorSpec([None], dtype) for dtype in (tf.int64, tf.int32, tf.int32)]
    read = functools.partial(_read, Phrases(rule))
    return tf.function(read, input_signature=signature, autograph=False)


def _read(phrases: Phrases, spellings: tf.Tensor, marks: tf.Tensor, lengths: tf.Tensor) -> Context:
    # One more note, of one blank token, means that no tensor is ever empty.
    spellings = tf.pad(spellings, [[0, 1]])
    marks = tf.pad(marks, [[0, 1]], constant_values=names.LINE_END)
    ends = tf.cumsum(tf.pad(lengths, [[0, 1]], constant_values=1))
    last = tf.scatter_nd(ends[:, None], tf.ones_like(ends), [tf.size(marks) + 1])[1:] > 0
    note = group_numbers(previous(last))

    found = phrases.find(spellings, marks, note)
    lines = read_lines(marks, found, note, last)
    sections = read_sections(marks, found, lines, note, last)
    # An item's number is a sentence of its own, so that "2. Diabetes" is not type 2.
    sentence = lines.stop | lines.end | sections.edge
    sentence |= lines.list_number | following(lines.list_number)
    breaks = tf.where(sentence, 2, when(has(marks, CLAUSE_MARKS), 1))
    status = read_status(marks, found, lines, sections, breaks, last)

    layout = names.LINE_END | names.BLANK_LINE
    settled = marks & ~(names.BREAK_BITS | names.UPPER_CASE | layout) | breaks
    settled |= when(lines.end, marks & layout)
    settled |= when(upper_case(marks, found.kinds, breaks), names.UPPER_CASE)
    settled |= when(sections.heading, names.HEADING) | when(lines.list_number, names.LIST_NUMBER)
    return Context(breaks[:-1], status[:-1], sections.section[:-1], settled[:-1])
