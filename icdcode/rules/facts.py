"""What the code set says of one code, worked out once and kept for the checks."""

import re
from functools import cached_property, lru_cache

from icdcode.codes.catalogue import billable, chapter, completions, describe, is_symptom
from icdcode.codes.label import CM, Label
from icdcode.codes.ranges import Ranges
from icdcode.codes.tabular import CodeSet, active, with_seventh

_UNSPECIFIED = re.compile(r"\bunspecified\b|\bnot (otherwise )?specified\b|\bnos\b")
_ABSENT = re.compile(r"\b(without|not intractable|uncomplicated)\b[^,]*")
_FILLER = re.compile(
    r"\(.*?\)|\[.*?\]|'s\b|, (initial|subsequent) encounter.*|, sequela|not elsewhere classified"
    r"|\b(unspecified|specified|not|otherwise|nos|of|the|in|to|and|or|with|due|as|by|on"
    r"|organism|site|part|side|type|stage|cause|level|region)\b"
)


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
        size = len(code) + (1 if "." in code else 2)
        children = [facts(system, x) for x in sorted({c[:size] for c in completions(self.label)})]
        vagueness = [_vagueness(child.title) for child in children]
        best = max(vagueness, default=())
        if len(children) == 1 or (vagueness.count(best) == 1 and best > _vagueness(self.title)):
            return children[vagueness.index(best)].completion
        return None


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


def _vagueness(title: str) -> tuple[bool, int, int, bool]:
    """Ranks sibling titles: "unspecified" before "without", and never "other" or a complication."""
    plain = not re.search(r"^other (?!and unspecified)|with (unspecified|other) compl", title)
    unspecified, absent = len(_UNSPECIFIED.findall(title)), len(_ABSENT.findall(title))
    return plain and unspecified + absent > 0, unspecified, absent, title.endswith("unspecified")
