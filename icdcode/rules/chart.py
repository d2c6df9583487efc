"""The set of codes that the checks work on, and what a check says of it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from icdcode.codes.ranges import Ranges
from icdcode.rules.case import Candidate
from icdcode.rules.facts import Facts, facts


class Breach(NamedTuple):
    """A broken rule, and its remedy."""

    reason: str
    withhold: tuple[str, ...] = ()
    add: str | None = None
    beside: tuple[str, ...] = ()  # The other codes that the rule concerns.


@dataclass
class Chart:
    """An example's codes in one system."""

    system: str
    codes: dict[str, Candidate]  # The assigned ones, best first.
    reserve: dict[str, Candidate] = field(default_factory=dict)  # Those just below the threshold.
    inpatient: bool = False
    office_visit: bool = False  # An outpatient's, and not in the emergency department.
    unfounded: frozenset[str] = frozenset()  # Codes that were withheld for their status.

    def __post_init__(self) -> None:
        self.facts: dict[str, Facts] = {code: facts(self.system, code) for code in self.codes}
        self.ordered = sorted(self.codes)

    def within(self, ranges: Ranges) -> list[str]:
        return ranges.among(self.ordered)

    def remove(self, code: str) -> None:
        del self.codes[code], self.facts[code]
        self.ordered.remove(code)

    def insert(self, code: str, candidate: Candidate) -> None:
        self.reserve.pop(code, None)
        pairs = [*self.codes.items(), (code, candidate)]
        self.codes = dict(sorted(pairs, key=lambda pair: -pair[1].probability))
        self.__post_init__()

    def likeliest(self, ranges: Ranges) -> str | None:
        """The best complete code of the reserve in these ranges."""
        found = (code for code in self.reserve if code in ranges)
        return next((code for code in found if facts(self.system, code).billable), None)
