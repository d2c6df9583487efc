"""Symptoms that are a routine part of an assigned diagnosis (Guidelines I.B.5, IV.D)."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from icdcode.codes.ranges import Ranges
from icdcode.rules.chart import Breach, Chart
from icdcode.rules.facts import listed_together
from icdcode.rules.tables import rows

_Causes = tuple[Ranges, re.Pattern[str]]


def symptom(chart: Chart) -> Iterator[Breach]:
    for code in list(chart.codes):
        causes = (
            other
            for diagnoses, site in _causes(code)
            for other in chart.within(diagnoses)
            if other != code and site.search(chart.facts[other].title)
            if not listed_together(chart.facts[code], chart.facts[other])
        )
        if cause := next(causes, None):
            yield Breach(f"{code} is a usual symptom of {cause}.", (code,), beside=(cause,))


@lru_cache(maxsize=50_000)
def _causes(code: str) -> list[_Causes]:
    return [causes for symptoms, causes in _table() if code in symptoms]


@cache
def _table() -> list[tuple[Ranges, _Causes]]:
    return [
        (Ranges.of(symptoms), (Ranges.of(diagnoses), re.compile(site)))
        for symptoms, diagnoses, site in rows("symptoms.tsv", 3)
    ]
