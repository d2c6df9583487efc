"""From a scorer's ranking to the cases that the checks judge, for notes and for records alike."""

import itertools
import operator
from collections.abc import Sequence

import numpy as np

from icdcode.codes.label import Label
from icdcode.inference import spans
from icdcode.inference.scorer import Ranked
from icdcode.rules.case import Candidate, Case, Mention
from icdcode.text.context import read_notes
from icdcode.text.names import SECTIONS, STATUSES
from icdcode.text.tokens import Tokens


def read_cases(
    ranked: Ranked, tokens: Sequence[np.ndarray], labels: Sequence[Label], floor: float
) -> list[Case]:
    """A case for each example. `tokens` are those that were ranked, from the probability `floor`.

    Codes below the floor are listed only to fill `top_k`, and keep just their best mention.
    """
    lengths, owner = np.asarray(tokens[2]), np.asarray(tokens[3])
    found = spans.locate(ranked.candidates, ranked.positions, lengths)
    sections = _sections(ranked, np.repeat(owner, lengths))
    candidates = _candidates(ranked, slice(None), found, owner[found.note], labels, floor)
    return list(map(Case, candidates, sections))


def read_stay(
    ranked: Ranked, tokens: Sequence[np.ndarray], labels: Sequence[Label], floor: float
) -> list[Case]:
    """As `read_cases`, where each example is one note that was ranked with those before it."""
    lengths = tokens[2]
    found = spans.locate(ranked.candidates, ranked.positions, lengths)
    own = _sections(ranked, np.repeat(np.arange(len(lengths)), lengths))
    cases = []
    for step, sections in enumerate(itertools.accumulate(own, operator.or_)):
        read = np.where(found.note <= step, 0, -1)
        (candidates,) = _candidates(ranked, slice(step, step + 1), found, read, labels, floor)
        cases.append(Case(candidates, sections))
    return cases


def with_context(ranked: Ranked, tokens: Tokens, texts: Sequence[str]) -> Ranked:
    """Gives status and section to the tokens of a run whose own token rule has no cues."""
    theirs, context = read_notes(texts)
    note_starts = np.cumsum([0, *map(len, texts[:-1])])
    starts = tokens.starts + np.repeat(note_starts, tokens.lengths)
    word = np.searchsorted(theirs.ends + np.repeat(note_starts, theirs.lengths), starts, "right")
    status, section = (np.append(part, 0)[word] for part in (context.status, context.section))
    return ranked._replace(status=status, section=section)


def _sections(ranked: Ranked, token_owner: np.ndarray) -> list[frozenset[str | None]]:
    present = np.zeros((len(ranked.counts), len(SECTIONS)), bool)
    present[token_owner, ranked.section] = True
    return [frozenset(itertools.compress(SECTIONS, row)) for row in present.tolist()]


def _candidates(
    ranked: Ranked,
    rows: slice,
    found: spans.Found,
    found_row: np.ndarray,
    names: Sequence[Label],
    floor: float,
) -> list[dict[Label, Candidate]]:
    """The listed codes of some of the ranked examples. `found_row` is -1 for evidence of none."""
    counts, stride = ranked.counts[rows], len(names)
    listed = np.arange(ranked.labels.shape[1]) < counts[:, None]
    examples, labels = np.nonzero(listed)[0], ranked.labels[rows][listed]
    values = ranked.probabilities[rows][listed]
    limits = np.where(values >= np.float32(floor), spans.MOST_SPANS, spans.MOST_SPANS_UNASSIGNED)
    key = _index_in(examples * stride + labels, found_row * stride + found.label)
    kept, weights = spans.best_spans(found, key, limits)

    first = found.first[kept]
    statuses = map(STATUSES.__getitem__, ranked.status[first].tolist())
    sections = map(SECTIONS.__getitem__, ranked.section[first].tolist())
    places = first.tolist(), found.last[kept].tolist()
    mentions = tuple(map(Mention, *places, statuses, sections, weights.tolist()))
    bounds = itertools.pairwise(np.searchsorted(key[kept], np.arange(len(limits) + 1)).tolist())
    candidates: list[dict[Label, Candidate]] = [{} for _ in counts]
    for example, label, value, (start, stop) in zip(
        examples.tolist(), labels.tolist(), values.tolist(), bounds, strict=True
    ):
        candidates[example][names[label]] = Candidate(value, mentions[start:stop])
    return candidates


def _index_in(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted value stands among distinct keys, or -1."""
    keys = np.append(keys, np.iinfo(np.int64).max)
    order = np.argsort(keys)
    index = order[np.searchsorted(keys[order], wanted)]
    return np.where(keys[index] == wanted, index, -1)
