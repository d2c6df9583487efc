"""Chooses the code to list first (Guidelines II and IV.G)."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from icdcode.codes.label import CM, WHO, Label, kind_of
from icdcode.codes.ranges import Ranges
from icdcode.rules.case import CONCLUSIONS, Mention
from icdcode.rules.chart import Chart
from icdcode.rules.facts import Facts

# Codes that only add detail to another: organisms, severity scales, status and outcome.
_SECONDARY = Ranges.of(
    "B95-B97 R29.7 R40.2 R65 Z16-Z19 Z33.1 Z37 Z3A Z66-Z68 Z79 Z88 Z91.1 Z92-Z99"
)
_ONLY_SECONDARY = {
    CM: _SECONDARY,
    WHO: _SECONDARY,
    "icd9_diagnosis": Ranges.of("041 995.9 V09 V14 V27 V42-V46 V49.86 V58.6 V85 V86"),
}
_HISTORY = {
    CM: Ranges.of("Z80-Z91"),
    WHO: Ranges.of("Z80-Z91"),
    "icd9_diagnosis": Ranges.of("V10-V19"),
}
# Long-standing conditions that most notes list and few visits are for. The list is model-written.
_ICD10_BACKGROUND = Ranges.of(
    "B18 D64.9 E03 E11.9 E55 E66 E78 F17 F32 F41 G47.3 I10 I12.9 I25.10 I25.2 J44.9 J45.909 K21.9"
    " G89 M10.9 M81 N18 N40 Z21 Z55-Z78"
)
_BACKGROUND = {
    CM: _ICD10_BACKGROUND,
    WHO: _ICD10_BACKGROUND,
    "icd9_diagnosis": Ranges.of("244 250.00 272 278 285.9 305.1 311 401 403.90 412 530.81 585 600"),
}
_SUDDEN = re.compile(
    r"acute|sepsis|septicemia|infarction|fracture|poisoning|pneumoni|embolism|hemorrhage|crisis"
)

# What speaks for a code, in log-odds. The clinician's own word outweighs all else.
_SECTIONS = {"principal_diagnosis": 10.0, "admission_diagnoses": 1.0, "chief_complaint": 1.0}
_CONCLUDED = 2.0  # It is among the diagnoses or in the assessment.
_FIRST = 2.5  # It is mentioned first there. The second gets half of this, and so on.
_ACUTE = 1.5  # Its title says that it is sudden, and the clinician has drawn no conclusions.
_SYMPTOM, _CHRONIC, _PAST = -1.0, -1.5, -4.0
_PRIOR_CASES = 1.0  # Added to both counts of a learnt ratio, which holds rare codes near even.
_LEAST_LEARNT = 0.1


def choose_principal(
    chart: Chart, first_listed: Mapping[str, float], added: Collection[str]
) -> str | None:
    """`first_listed` is what `learn_order` found, and `added` the codes that checks put in."""
    eligible = [code for code, known in chart.facts.items() if may_be_first(known)]
    if not eligible:
        return None
    mentions = {code: chart.codes[code].mentions for code in eligible}
    # An added code borrows the words of its causes, but not the rank of one that is still listed.
    taken = {m for code in eligible if code not in added for m in mentions[code]}
    for code in mentions.keys() & added:
        mentions[code] = tuple(m for m in mentions[code] if m not in taken)
    places = {code: _place(mentions[code]) for code in eligible}
    order = sorted(set(places.values()))

    def merit(code: str) -> float:
        candidate, known = chart.codes[code], chart.facts[code]
        sections = {mention.section for mention in mentions[code]}
        total = math.log(max(candidate.probability, 1e-9)) + _SYMPTOM * known.symptom
        total += sum(weight for section, weight in _SECTIONS.items() if section in sections)
        total += _FIRST / (1 + order.index(places[code])) + _CONCLUDED * (places[code][0] < 2)
        total += _ACUTE * (places[code][0] == 2 and bool(_SUDDEN.search(known.title)))
        total += _CHRONIC * (code in _BACKGROUND[chart.system])
        total += _PAST * (code in _HISTORY[chart.system])
        return total + first_listed.get(code, first_listed.get(code[:3], 0))

    best = max(eligible, key=merit)
    # The list's "code first" notes put a cause before its effect, and a cause may have its own.
    passed = {best}
    while causes := set(chart.within(chart.facts[best].follows)).intersection(eligible) - passed:
        best = max(sorted(causes), key=merit)
        passed.add(best)
    return best


def may_be_first(code: Facts) -> bool:
    manifestation = "diseases classified elsewhere" in code.title
    secondary = code.code in _ONLY_SECONDARY[code.label.system]
    return not (code.external or manifestation or secondary)


def learn_order(coded: Iterable[Sequence[Label]]) -> dict[str, float]:
    """For codes and categories, the log of how much more often than by chance each comes first.

    Takes each example's codes, with the one that its coders listed first in front.
    """
    lists = [[x.code for x in labels if kind_of(x.system) == "diagnosis"] for labels in coded]
    lists = [codes for codes in lists if len(codes) > 1]
    first: Counter[str] = Counter()
    chance: dict[str, float] = {}
    for codes in lists:
        first.update({codes[0], codes[0][:3]})
        for name in (name for code in codes for name in {code, code[:3]}):
            chance[name] = chance.get(name, 0) + 1 / len(codes)

    def ratio(name: str) -> float:
        prior = 1 if len(name) <= 3 else ratio(name[:3])
        return (first[name] + _PRIOR_CASES * prior) / (chance[name] + _PRIOR_CASES)

    learnt = {name: round(math.log(ratio(name)), 2) for name in sorted(chance)}
    return {
        name: value
        for name, value in learnt.items()
        if len(name) <= 3 or abs(value - learnt[name[:3]]) >= _LEAST_LEARNT
    }


def _place(mentions: Iterable[Mention]) -> tuple[int, float]:
    """A code's first mention in a list of diagnoses, or else in an assessment, or else at all."""
    tiers = (
        (0 if m.section == "diagnoses" else 1 if m.section in CONCLUSIONS else 2, m.first)
        for m in mentions
    )
    return min(tiers, default=(2, math.inf))
