"""What the code set says of one code, worked out once and kept for the checks."""

import re
from functools import cached_property, lru_cache

from icdcode.codes.catalogue import billable, chapter, completions, describe, is_symptom
from icdcode.codes.label import CM, Label
from icdcode.codes.ranges import Ranges
from icdcode.codes.tabular import CodeSet, active, with_seventh

_UNSPECIFIED = re.compile(r"\bun(specified|identified)\b|\bnot (otherwise )?specified\b|\bnos\b")
_ABSENT = re.compile(r"\b(without|not intractable|uncomplicated)\b[^,]*")
_FILLER = re.compile(
    r"\(.*?\)|\[.*?\]|'s\b|, (initial|subsequent) encounter.*|, sequela|not elsewhere classified"
    r"|\b(unspecified|specified|not|otherwise|nos|of|the|in|to|and|or|with|due|as|by|on"
    r"|organism|site|part|side|type|stage|cause|level|region)\b"
)
_CAUSED = re.compile(r"\b(due to|in|complicating|following|associated with|caused by)\b[^(]*\(")
_FURTHER = re.compile(
    r"^other (?!and unspecified)|with (unspecified|other) .*(complication|disorder)"
)
_STEM_LETTERS = 5


class Facts:
    """A code of any ICD system. Only ICD-10-CM's have instructional notes."""

    def __init__(self, code_set: CodeSet | None, label: Label) -> None:
        self.label, self.code = label, label.code
        self.title = describe(label).lower()
        self.billable = billable(label)
        self.symptom = is_symptom(label)
        self.external = chapter(label).startswith("External")
        self.circumstance = chapter(label).startswith("Factors")
        self._code_set = code_set
        self._lineage = code_set.lineage(label.code) if code_set else []

    def notes(self, kind: str) -> list[str]:
        """The lines of one kind of note, such as "excludes1", from the code and all above it."""
        return [line for entry in self._lineage for line in getattr(entry, kind)]

    def openings(self, kind: str) -> list[str]:
        """The first line of each such note. Later lines are examples or depend on the first."""
        return [line for entry in self._lineage for line in getattr(entry, kind)[:1]]

    @cached_property
    def excludes(self) -> Ranges:
        return Ranges.cited(self.notes("excludes1")).without(self.code)

    @cached_property
    def always_excludes(self) -> Ranges:
        """Leaves out notes such as "coma in diabetes", which hold only for a related condition."""
        return Ranges.cited(line for line in self.notes("excludes1") if not _CAUSED.search(line))

    @cached_property
    def yields_to(self) -> Ranges:
        """Excluded codes that say this one and more: "radiculopathy due to disc disorder"."""
        lines = self.notes("excludes1")
        return Ranges.cited(line for line in lines if _CAUSED.search(line) or " with " in line)

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset(word[:_STEM_LETTERS] for word in self.words)

    @cached_property
    def apart(self) -> Ranges:
        """Conditions that are no part of this one, and may be coded beside it (Excludes2)."""
        return Ranges.cited(self.notes("excludes2"))

    @cached_property
    def follows(self) -> Ranges:
        """The codes that the list puts before this one."""
        return Ranges.cited(self.notes("code_first")).without(self.code)

    @cached_property
    def goes_with(self) -> Ranges:
        """The codes that the list asks for beside this one."""
        kinds = ("code_first", "use_additional", "code_also")
        return Ranges.cited(line for kind in kinds for line in self.notes(kind))

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of the title that say what the patient has."""
        return _words(self.title)

    @cached_property
    def broader_words(self) -> frozenset[str]:
        """`words`, and those of the subcategories above that name one condition each."""
        titles = [entry.title.lower() for entry in self._lineage[:-1]]
        return self.words.union(*(_words(t) for t in titles if not re.search(r" and | or ", t)))

    @cached_property
    def unspecified(self) -> bool:
        """Whether it is what a note gets that leaves some detail unsaid."""
        return bool(_UNSPECIFIED.search(self.title) or _ABSENT.search(self.title))

    @cached_property
    def side(self) -> str | None:
        sides = set(re.findall(r"\b(left|right)\b", self.title))
        return sides.pop() if len(sides) == 1 else None

    @cached_property
    def completion(self) -> str | None:
        """The complete code for a note that says no more than this one, if there is a clear one."""
        system, code = self.label
        if self.billable or system == "icd10_procedure":
            return code if self.billable else None
        entry = self._code_set.entry_of(code) if self._code_set else None
        if entry and entry.sevenths and not entry.children and len(code) < 8:
            usual = [c for c, text in entry.sevenths.items() if c == "A" or "unspecified" in text]
            return with_seventh(entry.code, usual[0]) if usual else None
        below = completions(self.label)
        if self._code_set:
            # The list itself may say where the bare title goes: "Parkinson's disease NOS".
            bare = f"{self.title} nos"
            for named in filter(None, map(self._code_set.entry_of, below)):
                if named is not entry and bare in map(str.lower, named.terms):
                    return facts(system, named.code).completion
        size = len(code) + (1 if "." in code else 2)
        children = [facts(system, child) for child in sorted({each[:size] for each in below})]
        if len(children) == 1:
            return children[0].completion
        ranks = {child: rank for child in children if (rank := self._rank_as_default(child))}
        best = [child for child, rank in ranks.items() if rank == max(ranks.values())]
        return best[0].completion if len(best) == 1 else None

    def _rank_as_default(self, child: "Facts") -> tuple[int, ...] | None:
        """How well a child suits a note that is silent, or None if it says more than its parent."""
        more = [
            len(x.findall(child.title)) - len(x.findall(self.title))
            for x in (_UNSPECIFIED, _ABSENT)
        ]
        same, last = child.words <= self.words, child.code[-1]
        if _FURTHER.search(child.title) and not _FURTHER.search(self.title):
            return None
        if not (child.unspecified and (max(more) > 0 or self.title.startswith("other"))):
            return None
        return (same, *more, last == "9") if same or last in "09" else None


def facts(system: str, code: str) -> Facts:
    return _facts(active() if system == CM else None, system, code)


def listed_together(one: Facts, other: Facts) -> bool:
    """Whether the list asks for both, or they are on different sides of the body."""
    if one.side and other.side and one.side != other.side:
        return True
    return other.code in one.goes_with or one.code in other.goes_with


@lru_cache(maxsize=50_000)
def _facts(code_set: CodeSet | None, system: str, code: str) -> Facts:
    return Facts(code_set, Label(system, code))


def _words(title: str) -> frozenset[str]:
    words = re.findall(r"\w+", _FILLER.sub(" ", _ABSENT.sub(" ", title)))
    return frozenset(word.removesuffix("s") for word in words)
