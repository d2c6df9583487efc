"""From probabilities and evidence to the codes that are assigned. docs/rules.md has each check."""

from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from icdcode.codes.label import CM, OTHER, WHO, Label, kind_of
from icdcode.rules import combinations, excludes, hierarchy, status, symptoms, words
from icdcode.rules.case import (
    INPATIENT_SECTIONS,
    MOST_IN_RESERVE,
    RESERVE,
    STRONG,
    Candidate,
    Case,
    Change,
    Outcome,
)
from icdcode.rules.chart import Breach, Chart
from icdcode.rules.principal import choose_principal, may_be_first

_DIAGNOSES = (CM, WHO, "icd9_diagnosis")
_ICD = (*_DIAGNOSES, "icd9_procedure", "icd10_procedure")


class _Check(NamedTuple):
    find: Callable[[Chart], Iterator[Breach]]
    systems: tuple[str, ...]
    reads_note: bool = False  # Such a check suits categories too, and cannot judge codes alone.


# In the order of applying. A check is a generator, and each of its breaches is mended before it
# looks for the next.
_CHECKS = {
    "unassessed": _Check(status.unassessed, _DIAGNOSES, reads_note=True),
    "parent": _Check(hierarchy.parent, _ICD),
    "incomplete": _Check(hierarchy.incomplete, _ICD),
    "words_spent": _Check(words.words_spent, _DIAGNOSES, reads_note=True),
    "combination": _Check(combinations.combination, (CM,)),
    "unspecified": _Check(hierarchy.unspecified, _DIAGNOSES),
    "excludes1": _Check(excludes.excludes1, (CM,)),
    "symptom": _Check(symptoms.symptom, (CM,)),
    "companion": _Check(combinations.companion, (CM,)),
}
BEST_CODE = "best_code"
CHECKS = (*status.REASONS, *_CHECKS, BEST_CODE)
ADDING = ("incomplete", "combination", "companion")  # These may add a code of any kind.
CONTEXT_CHECKS = (*status.REASONS, "unassessed", BEST_CODE)  # These read status or section.
SET_CHECKS = tuple(name for name, check in _CHECKS.items() if not check.reads_note)

_MOST_ROUNDS = 6  # An added code may break a rule in its turn. Chains are two or three long.


def official_checks(systems: Collection[str], level: str = "code") -> tuple[str, ...]:
    """All the checks that make sense for codes of these systems, or for their categories."""
    of_codes = [
        name
        for name, check in _CHECKS.items()
        if not set(systems).isdisjoint(check.systems) and (check.reads_note or level != "category")
    ]
    return (*status.REASONS, *of_codes, BEST_CODE)


@dataclass(frozen=True)
class Rules:
    checks: tuple[str, ...] = ()
    setting: str = "auto"
    first_listed: Mapping[str, float] = field(default_factory=dict)  # From `learn_order`.

    def floor(self, threshold: float) -> float:
        """The probability from which `apply` must be shown a code."""
        return threshold * RESERVE if self.checks else threshold

    def apply(self, case: Case, threshold: float, *, principal: bool = True) -> Outcome:
        # Probabilities are single-precision, and are compared in that precision.
        threshold, floor = array("f", [threshold, self.floor(threshold)])
        reached = {x: c for x, c in case.candidates.items() if c.probability >= threshold}
        below = islice(case.candidates.items(), len(reached), len(reached) + MOST_IN_RESERVE)
        reserve = {x: c for x, c in below if c.probability >= floor}
        outcome = self._check(reached, reserve, case.sections, principal)
        if outcome.assigned or BEST_CODE not in self.checks:
            return outcome
        # Another reading of words that a check has set aside would be no better.
        spent = [mention for candidate in reached.values() for mention in candidate.mentions]
        for label, candidate in reserve.items():
            if any(
                best.status in ("denied", "hypothetical", "family")
                or any(map(best.overlaps, spent))
                for best in candidate.mentions[:1]
            ):
                continue
            second = self._check({label: candidate}, {}, case.sections, principal)
            if second.assigned:
                change = Change(
                    BEST_CODE, f"{label.code} is the likeliest code.", candidate.mentions
                )
                added = {x: second.added.get(x, change) for x in second.assigned}
                added = {x: why for x, why in added.items() if x not in reached}
                withheld = {
                    x: why for x, why in outcome.withheld.items() if x not in second.assigned
                }
                return Outcome(second.assigned, withheld, added, second.principal)
        return outcome

    def _check(
        self,
        chosen: Mapping[Label, Candidate],
        reserve: Mapping[Label, Candidate],
        sections: frozenset[str | None],
        principal: bool,
    ) -> Outcome:
        inpatient = self.setting == "inpatient" or (
            self.setting == "auto" and not INPATIENT_SECTIONS.isdisjoint(sections)
        )
        office_visit = not inpatient and "emergency_note" not in sections
        assigned: list[Label] = []
        withheld: dict[Label, Change] = {}
        added: dict[Label, Change] = {}
        first = None
        for system in dict.fromkeys(label.system for label in chosen):
            codes, spare = (
                {label.code: c for label, c in part.items() if label.system == system}
                for part in (chosen, reserve)
            )
            chart = Chart(system, codes, spare, inpatient, office_visit)
            self._mend(chart, withheld, added)
            assigned += [Label(system, code) for code in chart.codes]
            if principal and kind_of(system) == "diagnosis":
                code = choose_principal(chart, self.first_listed, {x.code for x in added})
                first = Label(system, code) if code else None
        kept = set(assigned)
        return Outcome(
            assigned,
            {x: withheld[x] for x in chosen if x not in kept},
            {x: added[x] for x in assigned if x not in chosen},
            first,
        )

    def _mend(
        self, chart: Chart, withheld: dict[Label, Change], added: dict[Label, Change]
    ) -> None:
        """Changes the chart until it breaks no rule, and notes why each code left or came."""
        system = chart.system
        unfounded = set()
        for code, candidate in list(chart.codes.items()):
            if grounded := self._grounded(chart, code, candidate):
                chart.codes[code] = grounded
                continue
            name = candidate.mentions[0].status
            withheld[Label(system, code)] = Change(name, status.REASONS[name].format(code))
            unfounded.add(code)
            chart.remove(code)
        spare = ((code, self._grounded(chart, code, c)) for code, c in chart.reserve.items())
        chart.reserve = {code: candidate for code, candidate in spare if candidate}
        chart.unfounded = frozenset(unfounded)

        checks = [
            (name, check)
            for name, check in _CHECKS.items()
            if name in self.checks and system in check.systems
        ]
        for _ in range(_MOST_ROUNDS):
            grew = False
            for name, check in checks:
                for breach in check.find(chart):
                    if breach.add and breach.add not in chart.codes:
                        new = _newcomer(chart, breach.add, breach.withhold + breach.beside)
                        added[Label(system, breach.add)] = Change(name, breach.reason, new.mentions)
                        chart.insert(breach.add, new)
                        grew = True
                    for code in breach.withhold:
                        withheld[Label(system, code)] = Change(name, breach.reason)
                        chart.remove(code)
            if not grew:
                return
            # An added code shares the words of its causes, which have been judged already.
            checks = [(name, check) for name, check in checks if not check.reads_note]

    def _grounded(self, chart: Chart, code: str, candidate: Candidate) -> Candidate | None:
        """The candidate with just the mentions that support it; None if those are all weak."""
        mentions = candidate.mentions
        grounds = tuple(
            mention
            for mention in mentions
            if mention.status not in self.checks or not status.barred(chart, code, mention)
        )
        if mentions and not (grounds and grounds[0].weight >= STRONG * mentions[0].weight):
            return None
        return Candidate(candidate.probability, grounds)


def _newcomer(chart: Chart, code: str, causes: Sequence[str]) -> Candidate:
    """An added code is as likely as its first cause. It has its own words, or else its causes'."""
    mentions = list(chart.reserve[code].mentions) if code in chart.reserve else []
    if not mentions:
        for mention in (m for cause in causes for m in chart.codes[cause].mentions):
            if not any(map(mention.overlaps, mentions)):
                mentions.append(mention)
    return Candidate(chart.codes[causes[0]].probability, tuple(mentions))


class BrokenRule(NamedTuple):
    check: str
    message: str
    codes: list[Label]  # All the given codes that it concerns.
    remove: list[Label]  # The remedy: to take these out,
    add: list[Label]  # and to put these in.
    presumed: bool  # The guidelines presume a link, which the note may deny: a query, not a fault.


def broken_rules(
    labels: Iterable[Label], checks: Collection[str] = (*SET_CHECKS, "principal")
) -> list[BrokenRule]:
    """The rules that a list of codes breaks, with no note at hand.

    The first diagnosis is taken for the principal one, and of two codes in conflict the earlier
    for the better. `checks` may name any checks; those that need the note are passed over.
    """
    labels, broken = list(dict.fromkeys(labels)), []
    for system in dict.fromkeys(label.system for label in labels if label.system != OTHER):
        codes = [label.code for label in labels if label.system == system]
        chart = Chart(system, {code: Candidate(0.999**rank) for rank, code in enumerate(codes)})
        found = [
            (name, breach)
            for name in SET_CHECKS
            if name in checks and system in _CHECKS[name].systems
            for breach in _CHECKS[name].find(chart)
        ]
        if (
            "principal" in checks
            and system in _DIAGNOSES
            and not may_be_first(chart.facts[codes[0]])
        ):
            reason = f"{codes[0]} cannot be the principal diagnosis."
            found.append(("principal", Breach(reason, beside=(codes[0],))))
        for name, breach in found:
            parts = (breach.withhold + breach.beside, breach.withhold, filter(None, [breach.add]))
            concerned, remove, add = ([Label(system, code) for code in part] for part in parts)
            broken.append(
                BrokenRule(name, breach.reason, concerned, remove, add, name == "combination")
            )
    return broken
