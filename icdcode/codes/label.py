"""A label, and how each ICD system spells its codes."""

import re
from typing import NamedTuple

OTHER = "other"
CM = "icd10_diagnosis"  # ICD-10-CM, the US clinical modification.
WHO = "icd10_who"  # The World Health Organization's ICD-10.
KINDS = ("diagnosis", "procedure")

# What stands before the dot, and what may follow it. A category or other prefix of a full code
# is a code too. ICD-10-PCS has no dot, and uses neither I nor O.
_SHAPES = {
    "icd9_diagnosis": re.compile(r"([0-9]{3}|V[0-9]{2}|E[089][0-9]{2})\.?([0-9]{0,2})"),
    "icd9_procedure": re.compile(r"([0-9]{2})\.?([0-9]{0,2})"),
    "icd10_diagnosis": re.compile(r"([A-Z][0-9][0-9A-Z]|QA[0-9])\.?([0-9A-Z]{0,4})"),
    "icd10_procedure": re.compile(r"([0-9BCDFGHX][0-9A-HJ-NP-Z]{2,6})()"),
}
ICD_SYSTEMS = tuple(_SHAPES)
SYSTEMS = (*ICD_SYSTEMS, WHO, OTHER)
# Countries add a fifth character to WHO's codes, fill short ones with X or a dash, and mark
# causes and manifestations with a dagger or an asterisk. Only the fifth character is kept.
_WHO_SHAPE = re.compile(r"([A-Z][0-9]{2})\.?([0-9]{0,2})[X-]?[†+*!]?")


class Label(NamedTuple):
    """A code in its system. The same characters in another system are another label."""

    system: str
    code: str


def parse(text: str, system: str) -> Label | None:
    """The label that `text` spells in `system`, dotted and in upper case, or None if none."""
    if system == OTHER:
        return Label(OTHER, text)
    shape = _WHO_SHAPE if system == WHO else _SHAPES[system]
    match = shape.fullmatch(text.strip().upper())
    if not match or (system == "icd9_diagnosis" and len(match[1] + match[2]) > 5):
        return None
    return Label(system, f"{match[1]}.{match[2]}" if match[2] else match[1])


def category(label: Label) -> Label:
    """The part before the dot; in ICD-10-PCS the table, which is the first three characters."""
    if label.system == OTHER:
        return label
    head = label.code[:3] if label.system == "icd10_procedure" else label.code.partition(".")[0]
    return Label(label.system, head)


def kind_of(system: str) -> str:
    return "diagnosis" if system == WHO else system.partition("_")[2]


def revision_of(system: str) -> str:
    """The revision in digits: 9 or 10."""
    return system.partition("_")[0].removeprefix("icd")
