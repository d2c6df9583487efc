"""Words are spent once: "pulmonary hypertension" leaves nothing for "hypertension"."""

from collections.abc import Iterator

from icdcode.codes.ranges import Ranges
from icdcode.rules.case import STRONG, Mention
from icdcode.rules.chart import Breach, Chart
from icdcode.rules.facts import listed_together

_UNSPECIFIED = 0.8  # Discounts a probability for each "unspecified" in the code's title.
_MOST_QUALIFIERS = 3  # Words that make a finding into another, as "acute blood loss" does anemia.
_CAUSES = Ranges.of("T36-T65")  # The drug or poison in "opioid-induced constipation".


def words_spent(chart: Chart) -> Iterator[Breach]:
    """A code whose every mention belongs to a code with a better claim to it."""
    readers: dict[int, list[tuple[str, Mention]]] = {}
    for code, candidate in chart.codes.items():
        for mention in candidate.mentions:
            for token in range(mention.first, mention.last + 1):
                readers.setdefault(token, []).append((code, mention))

    def taker(code: str, mention: Mention) -> str | None:
        rivals = readers[(mention.first + mention.last) // 2]
        others = ((other, theirs) for other, theirs in rivals if other in chart.codes)
        return next((x for x, theirs in others if _takes(chart, x, theirs, code, mention)), None)

    for code, candidate in list(chart.codes.items())[::-1]:
        mentions = [
            m for m in candidate.mentions if m.weight >= STRONG * candidate.mentions[0].weight
        ]
        first = taker(code, mentions[0]) if mentions else None
        if first and all(taker(code, mention) for mention in mentions[1:]):
            reason = f"The words behind {code} are already coded by {first}."
            yield Breach(reason, (code,), beside=(first,))


def _takes(chart: Chart, other: str, theirs: Mention, code: str, own: Mention) -> bool:
    if other == code or theirs.first > own.first or theirs.last < own.last:
        return False
    winner, loser = chart.facts[other], chart.facts[code]
    if winner.external != loser.external or listed_together(winner, loser):
        return False
    weaker = _claim(chart, code) < _claim(chart, other)
    if theirs[:2] == own[:2]:
        return weaker
    # A span runs from its first word to its last, and may pass over words that it does not use.
    # So it takes a shorter one only from a symptom, or from a code for much the same thing.
    if winner.circumstance != loser.circumstance or code in _CAUSES:
        return False
    extra = (theirs.last - theirs.first) - (own.last - own.first)
    if extra > _MOST_QUALIFIERS and not loser.stems <= winner.stems:
        return False
    if loser.symptom:
        return weaker or bool(loser.stems & winner.stems and loser.unspecified)
    shared = len(loser.stems & winner.stems)
    alike = shared > 0 and (len(loser.stems) <= 2 or 2 * shared > len(loser.stems))
    return alike and (loser.unspecified or len(code) == 3)


def _claim(chart: Chart, code: str) -> float:
    return chart.codes[code].probability * _UNSPECIFIED ** chart.facts[code].title.count(
        "unspecified"
    )
