"""From a checked case to the codes that a user sees, each with its words quoted from the note."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence

import numpy as np

from icdcode.codes.catalogue import billable, describe
from icdcode.codes.label import Label
from icdcode.inference.results import Code, Span
from icdcode.inference.spans import MOST_SPANS
from icdcode.rules.case import Candidate, Case, Mention, Outcome
from icdcode.text.notes import Note
from icdcode.text.tokens import Tokens

_NEGLIGIBLE = 1e-10  # With no evidence either, nothing speaks for a code this unlikely.


class Quoter:
    """Turns mentions, which count a batch's tokens, into spans of its notes."""

    def __init__(self, tokens: Tokens, notes: Sequence[Note]) -> None:
        self._tokens, self._notes = tokens, notes
        self._note_ends = np.cumsum(tokens.lengths).tolist()

    def spans(self, mentions: Sequence[Mention]) -> list[Span]:
        quoted: list[Span] = []
        for first, last, status, section, weight in mentions:
            note = self._notes[bisect_right(self._note_ends, first)]
            start, end = self._tokens.starts.item(first), self._tokens.ends.item(last)
            quoted.append(
                {
                    "note": note.id,
                    "start": start,
                    "end": end,
                    "text": note.text[start:end],
                    "weight": weight,
                    "status": status,
                    "section": section,
                }
            )
        return quoted


def list_codes(
    case: Case,
    outcome: Outcome,
    probabilities: Mapping[Label, float],
    descriptions: Mapping[Label, str],
    quoter: Quoter,
    top_k: int,
) -> list[Code]:
    """The `top_k` likeliest codes, and all that are assigned or withheld.

    There are fewer if nothing speaks for the rest. `probabilities` are those of the added codes,
    which the case need not hold.
    """
    assigned, withheld, added = set(outcome.assigned), outcome.withheld, outcome.added
    listed = {
        label: candidate
        for rank, (label, candidate) in enumerate(case.candidates.items())
        if (rank < top_k and (candidate.mentions or candidate.probability >= _NEGLIGIBLE))
        or label in assigned
        or label in withheld
    }
    for label, why in added.items():
        listed[label] = Candidate(probabilities[label], _shares(why.mentions[:MOST_SPANS]))
    codes: list[Code] = []
    for label, (probability, mentions) in listed.items():
        change = withheld.get(label) or added.get(label)
        in_full = change or label in assigned
        codes.append(
            {
                "code": label.code,
                "system": label.system,
                "description": descriptions[label] if label in descriptions else describe(label),
                "probability": round(probability, 8),
                "assigned": label in assigned,
                "evidence": quoter.spans(mentions if in_full else _shares(mentions[:1])),
                "billable": billable(label),
                "withheld": withheld[label].reason if label in withheld else None,
                "added": added[label].reason if label in added else None,
                "check": change.check if change else None,
            }
        )
    return sorted(codes, key=lambda code: -code["probability"]) if added else codes


def _shares(mentions: Sequence[Mention]) -> tuple[Mention, ...]:
    """The mentions best first, with weights that add up to 1."""
    total = sum(mention.weight for mention in mentions)
    ordered = sorted(mentions, key=lambda mention: -mention.weight)
    return tuple(Mention(*m[:4], round(m.weight / total, 4)) for m in ordered)
