"""Checks on how and where the note mentions a finding.

Sections in brackets are those of the ICD-10-CM Official Guidelines for Coding and Reporting.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from icdcode.codes.history import history
from icdcode.codes.label import CM, WHO
from icdcode.codes.ranges import Ranges
from icdcode.rules.case import CONCLUSIONS, Mention
from icdcode.rules.chart import Breach, Chart
from icdcode.rules.facts import Facts, facts

REASONS = {
    "denied": "The note denies {}.",
    "hypothetical": "The note mentions {} only as a risk or a condition to watch for.",
    "family": "The note ascribes {} to someone other than the patient.",
    "historical": "The note puts {} in the past, and it is not a lasting condition.",
    "uncertain": "The note calls {} uncertain, and only a confirmed diagnosis is coded here.",
}

# Codes whose own meaning is an absence, a precaution, someone else's illness or a doubt, so that
# their words are expected to have that status. The lists are model-written.
_ICD10_EXPECTED = {
    "denied": Ranges.of(
        "N91 N97 O36.81 O47 R26.2 R33 R34 R40.2 R40.4 R43.0 R47.01 R49.1 R62 R63.0 T36-T50 Z00-Z13"
        " Z17 Z20 Z28 Z32.02 Z53 Z55-Z60 Z66 Z67 Z71.1 Z72.3 Z74 Z75 Z87.891 Z89 Z90 Z91.1"
    ),
    "hypothetical": Ranges.of("O09 O20.0 O47 Z00-Z15 Z20 Z23 Z29-Z32 Z40 Z66 Z71 Z79 Z88 Z91"),
    "family": Ranges.of(
        "O35 P00-P04 P70.0 P70.1 P96.81 Y07 Z15 Z20 Z31 Z38 Z62 Z63 Z77.22 Z80-Z84"
    ),
    "uncertain": Ranges.of(
        "D37-D49 H40.0 O35 O36 R83-R94 T76 Z03-Z05 Z11-Z13 Z20 Z32 Z57 Z71.1 Z77 Z80-Z84"
    ),
}
_ICD9_EXPECTED = {
    "denied": Ranges.of(
        "626.0 719.7 783.0 784.3 788.2 788.5 V15.81 V15.82 V45.7 V49.6-V49.8"
        " V60-V64 V67 V70-V82 V86"
    ),
    "hypothetical": Ranges.of("640.0 644 V01-V07 V14 V15 V23 V25 V49.86 V50.4 V58.6 V65 V70-V84"),
    "family": Ranges.of("655 760-763 V01 V16-V19 V30-V39 V61"),
    "uncertain": Ranges.of("235-239 365.0 655 790-796 V01 V16-V19 V29 V65.5 V71-V82 V89"),
}
_EXPECTED = {CM: _ICD10_EXPECTED, WHO: _ICD10_EXPECTED, "icd9_diagnosis": _ICD9_EXPECTED}
_SAID_IN_TITLE = {
    "denied": re.compile(r"\b(absence|absent|agenesis|lack of|inability|not carried out)\b"),
    "hypothetical": re.compile(r"screening|vaccine|immuniz|\bfear\b|precaution|\brisk\b|prophyla"),
    "historical": re.compile(r"history|\bold\b|sequela|subsequent encounter|remission"),
    "uncertain": re.compile(r"suspect|-versus-|uncertain"),
}

# HIV, Zika, identified influenza and COVID-19 are coded only when confirmed, even for an
# inpatient (I.C.1.a, I.C.1.f, I.C.1.g, I.C.10.c).
_CONFIRMED_ONLY = Ranges.of("A92.5 B20 J09 J10 U07.1 042 488")
# An inpatient's uncertain diagnosis counts only if it still stands at discharge (II.H, III.C).
_BEFORE_WORKUP = frozenset(
    {"chief_complaint", "present_illness", "admission_diagnoses", "differential"}
)
_OBSERVATIONS = frozenset({"review_of_systems", "examination"})
_ASSESSING = CONCLUSIONS | {"hospital_course", "discharge_summary"}


def barred(chart: Chart, code: str, mention: Mention) -> bool:
    """Whether a mention with one of the statuses of `REASONS` gives no ground for the code."""
    if _expected(facts(chart.system, code), mention.status):
        return False
    if mention.status == "historical":
        return chart.system in (CM, WHO) and bool(history(code).personal)
    if mention.status == "uncertain" and chart.inpatient:
        return mention.section in _BEFORE_WORKUP or code in _CONFIRMED_ONLY
    return True


def unassessed(chart: Chart) -> Iterator[Breach]:
    """What the clinician observed or was told, and left out of the conclusions (III.B, IV.J)."""
    concluded = {
        code[:3]
        for code, candidate in chart.codes.items()
        if any(mention.section in CONCLUSIONS for mention in candidate.mentions)
    }
    if not concluded:
        return
    for code, candidate in list(chart.codes.items()):
        known = chart.facts[code]
        if known.circumstance or known.external or (chart.inpatient and not known.symptom):
            continue
        sections = {mention.section for mention in candidate.mentions}
        if known.symptom:
            left_out = sections.isdisjoint(_ASSESSING)
        elif chart.office_visit:
            # The assessment may name it loosely, and leave its type or side to the history.
            left_out = sections.isdisjoint({None, *_ASSESSING}) and code[:3] not in concluded
        else:
            left_out = sections <= _OBSERVATIONS
        if sections and left_out:
            yield Breach(f"The note records {code}, and its assessment leaves it out.", (code,))


@lru_cache(maxsize=50_000)
def _expected(code: Facts, status: str) -> bool:
    if status in _SAID_IN_TITLE and _SAID_IN_TITLE[status].search(code.title):
        return True
    ranges = _EXPECTED.get(code.label.system, {}).get(status, Ranges())
    # A category may stand for one of the listed codes.
    return code.code in ranges or any(first.startswith(code.code) for first, _ in ranges.bounds)
