"""Checks that follow from a system's tree of codes and their titles."""

from collections.abc import Iterator

from icdcode.codes.catalogue import standing
from icdcode.codes.ranges import Ranges
from icdcode.rules.chart import Breach, Chart
from icdcode.rules.facts import Facts, listed_together

_STANDINGS = {
    "incomplete": "{} is not a complete code.",
    "retired": "{} is no longer a complete code.",
    "unknown": "{} is not in the code set.",
}
# Accidents of an unspecified kind, with those that say more. Their titles need share no word.
_VAGUE_ACCIDENTS = {
    "W19": Ranges.of("W00-W17 W18.0 W18.1 W18.3"),
    "V89.2": Ranges.of("V02-V04 V12-V14 V20-V79"),
    "E888.9": Ranges.of("E880-E886 E888.0-E888.8"),
}


def parent(chart: Chart) -> Iterator[Breach]:
    """A code beside one of its own children."""
    ordered = list(chart.ordered)
    for code, following in zip(ordered, ordered[1:], strict=False):
        if following.startswith(code):
            yield Breach(f"{following} already says {code}.", (code,), beside=(following,))


def incomplete(chart: Chart) -> Iterator[Breach]:
    """A code that cannot be reported, which gives way to its likeliest or default completion."""
    for code, known in list(chart.facts.items()):
        if known.billable:
            continue
        reason = _STANDINGS[standing(known.label)].format(code)
        below = Ranges.of(code)
        completion = chart.likeliest(below) or known.completion
        if completion and chart.within(below) == [code]:
            yield Breach(f"{reason} {completion} completes it.", (code,), completion)
        else:
            yield Breach(reason, (code,))


def unspecified(chart: Chart) -> Iterator[Breach]:
    """An unspecified code beside one of its chapter that names the same condition more closely."""
    for code, vague in reversed(list(chart.facts.items())):
        if other := next(_closer(chart, vague), None):
            yield Breach(f"{other} is more specific than {code}.", (code,), beside=(other,))


def _closer(chart: Chart, vague: Facts) -> Iterator[str]:
    code = vague.code
    if vague.external:
        for start, closer in _VAGUE_ACCIDENTS.items():
            if code.startswith(start):
                yield from chart.within(closer)
    elif vague.unspecified and vague.words and not vague.circumstance:
        for other, precise in chart.facts.items():
            if other[0] == code[0] and not code.startswith(other) and _says_more(precise, vague):
                yield other


def _says_more(precise: Facts, vague: Facts) -> bool:
    related = precise.code[:3] == vague.code[:3]
    if not vague.words <= (precise.broader_words if related else precise.words):
        return False
    if precise.words <= vague.words and precise.unspecified:
        return False
    return not (listed_together(precise, vague) or precise.code in vague.apart)
