"""Excludes1: two codes that the tabular list does not allow together (Guidelines I.A.12.a)."""

from collections.abc import Iterator

from icdcode.codes.ranges import Ranges
from icdcode.rules.chart import Breach, Chart
from icdcode.rules.combinations import companions

# Of two such codes the likelier stays, but these factors first discount the probability of a
# symptom, of an unspecified code, and of a code that the list describes as a part of the other.
_SYMPTOM, _UNSPECIFIED, _PART = 0.3, 0.6, 0.6
# The guideline lets both stand when the conditions are unrelated. Two sides of the body always
# are, and so as a rule are these model-written pairs.
_UNRELATED = [
    (Ranges.of(one), Ranges.of(other))
    for one, other in [
        ("Z80-Z84", "A00-T88"),  # A relative's illness, and the patient's own.
        ("C77-C79", "C00-C76"),  # A metastasis, and a primary tumor.
        ("Z43", "Z93"),  # The care of one stoma, and the presence of another.
    ]
]


def excludes1(chart: Chart) -> Iterator[Breach]:
    conflicts = [
        (code, other)
        for code, known in chart.facts.items()
        for other in chart.within(known.excludes)
        if not _allowed(chart, code, other)
    ]
    needed = companions(chart) if conflicts else set()

    def weakness(code: str, rival: str) -> tuple[bool, float, str]:
        return code not in needed, -_claim(chart, code, rival), code

    # The strongest codes go first, so that a code which has lost excludes nothing.
    pairs = {
        (one, two) if weakness(one, two) < weakness(two, one) else (two, one)
        for one, two in conflicts
    }
    for kept, lost in sorted(pairs, key=lambda pair: (weakness(*pair), pair)):
        if kept in chart.codes and lost in chart.codes:
            reason = f"{lost} cannot be coded with {kept} (Excludes1)."
            yield Breach(reason, (lost,), beside=(kept,))


def _allowed(chart: Chart, code: str, other: str) -> bool:
    one, two = chart.facts[code], chart.facts[other]
    if other in one.goes_with or (one.side and two.side and one.side != two.side):
        return True
    # "Coma in diabetes" forbids a coma beside diabetes only where the two are one statement.
    if other not in one.always_excludes and not one.stems & two.stems:
        own, theirs = chart.codes[code].mentions, chart.codes[other].mentions
        if not any(mention.overlaps(their) for mention in own for their in theirs):
            return True
    return any((code in a and other in b) or (code in b and other in a) for a, b in _UNRELATED)


def _claim(chart: Chart, code: str, rival: str) -> float:
    known = chart.facts[code]
    discount = (_SYMPTOM if known.symptom else 1) * (_UNSPECIFIED if known.unspecified else 1)
    discount *= _PART if rival in known.yields_to else 1
    return chart.codes[code].probability * discount
