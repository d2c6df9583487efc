"""Codes that other codes call for: combination codes, and the companions that the list asks for."""

import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from icdcode.codes.label import CM
from icdcode.codes.ranges import Ranges
from icdcode.rules.chart import Breach, Chart
from icdcode.rules.facts import Facts, facts
from icdcode.rules.tables import rows

_DIABETES = ("E08", "E09", "E10", "E11", "E13")
# A note with any of these words leaves the companion to the coder's judgement.
_HEDGED = re.compile(r"\b(if|any|when|where|such as|associated)\b|:$")
_SITED = re.compile(r"other (part|sites)|unspecified (part|foot|eye|artery|lower)")
# Elsewhere the companion is a circumstance, an organism or a pregnancy, which has no default.
_DISEASES = Ranges.of("C00-N99")


class _Row(NamedTuple):
    gives: str
    needs: tuple[Ranges, ...]
    replaces: Ranges
    satisfied_by: Ranges
    section: str


def combination(chart: Chart) -> Iterator[Breach]:
    """Conditions that are coded apart, though one code says both."""
    settled: set[Ranges] = set()
    for row, causes in _applying(chart):
        # A diabetic may have many complications. Other rows that replace the same codes are rivals.
        if not row.replaces or (row.replaces in settled and not row.gives.startswith(_DIABETES)):
            continue
        settled.add(row.replaces)
        given = chart.within(row.satisfied_by)
        replaced = tuple(code for code in chart.within(row.replaces) if code not in given)
        if replaced or not given:
            whole = given[0] if given else row.gives
            parts = tuple(code for code in dict.fromkeys([*replaced, *causes]) if code != whole)
            joined = " and ".join(parts).replace(" and ", " with ", 1)
            reason = f"{whole} is the code for {joined} (Guidelines {row.section})."
            beside = tuple(code for code in (*parts, *given[:1]) if code not in replaced)
            yield Breach(reason, replaced, None if given else whole, beside)


def companion(chart: Chart) -> Iterator[Breach]:
    """A code without the second code that it must have, where that has a clear default."""
    for code, default, satisfied_by in _wanted(chart):
        if code not in chart.codes or chart.within(satisfied_by):
            continue
        second = chart.likeliest(Ranges.of(default[:3])) or (_is_clear(default) and default)
        if not second:
            continue
        if second not in chart.unfounded:
            yield Breach(f"{code} needs a second code, such as {second}.", (), second, (code,))
        elif facts(CM, second).words <= chart.facts[code].words:
            yield Breach(f"{code} includes {second}, which the note does not affirm.", (code,))


def companions(chart: Chart) -> set[str]:
    """The assigned codes that another assigned code cannot do without."""
    return {code for _, _, satisfied_by in _wanted(chart) for code in chart.within(satisfied_by)}


def _wanted(chart: Chart) -> list[tuple[str, str, Ranges]]:
    """Each code that needs a companion, with the default one and all that will do."""
    from_table = [
        (causes[0], row.gives, row.satisfied_by)
        for row, causes in _applying(chart)
        if not row.replaces
    ]
    return from_table + [(code, *x) for code, known in chart.facts.items() for x in _asked(known)]


def _is_clear(default: str) -> bool:
    """An ulcer or an embolism has a site, which a note nearly always gives and a default lacks."""
    return not _SITED.search(facts(CM, default).title)


def _applying(chart: Chart) -> Iterator[tuple[_Row, list[str]]]:
    """The table's rows whose groups are all met, each with a code from every group."""
    table = _table()
    for number in sorted({n for code in chart.codes for n in _rows_of(code)}):
        row = table[number]
        groups = [chart.within(group) for group in row.needs]
        # Another year's code set may lack the code that the row gives.
        if all(groups) and facts(CM, row.gives).billable:
            yield row, [group[0] for group in groups]


@lru_cache(maxsize=50_000)
def _rows_of(code: str) -> list[int]:
    return [number for number, row in enumerate(_table()) if code in row.needs[-1]]


@cache
def _table() -> list[_Row]:
    table = []
    for cells in rows("combinations.tsv", 5):
        for category in _DIABETES if "{}" in cells[1] else [""]:
            gives, needs, replaces, others, section = (c.replace("{}", category) for c in cells)
            groups = tuple(map(Ranges.of, needs.split("+")))
            satisfied_by = Ranges.of(f"{gives} {others}")
            table.append(_Row(gives, groups, Ranges.of(replaces), satisfied_by, section))
    return table


@lru_cache(maxsize=50_000)
def _asked(code: Facts) -> list[tuple[str, Ranges]]:
    """Each companion that the tabular list demands outright: its default, and all that will do."""
    asked = []
    for kind in ("code_first", "use_additional"):
        for line in code.openings(kind):
            cited = Ranges.cited([line])
            shared = os.path.commonprefix([end for pair in cited.bounds for end in pair])
            shared = shared.rstrip("~.")
            if len(shared) < 3 or shared not in _DISEASES or _HEDGED.search(line):
                continue
            default = facts(CM, shared).completion
            if default and default in cited and facts(CM, default).unspecified:
                asked.append((default, Ranges.of(shared[:3])))
    return asked
