"""A code as a file has it, and what its spelling says about the system that it belongs to."""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from icdcode.codes.catalogue import catalogue, completions, standing
from icdcode.codes.label import CM, OTHER, WHO, Label, category, kind_of, parse

NUMBERS = "numbers"  # The `column` of codes that were stored as numbers.

# A filler X, or a present-on-admission flag, joined to the code: I10X, 4019Y.
_WITH_SUFFIX = re.compile(r"(.*[0-9A-W])\.?(X+|[YNUW])")
# The NHS fills the fourth place with X, and has D for a dagger or A for an asterisk in the fifth.
_NHS = re.compile(r"([A-Z][0-9]{2})\.?X[0-9DA]?|([A-Z][0-9]{2}\.?[0-9])[DA]")
_SHORT_NUMBER = re.compile(r"([1-9][0-9]{4,5})(\.0)?")
_FIVE_DIGITS = re.compile(r"[0-9]{5}")
_LATER_CPT = re.compile(r"[0-9]{4}[FTU]")
_MODIFIED_CPT = re.compile(r"[0-9]{5}(-[0-9A-Z]{2})+")
_HCPCS = re.compile(r"[A-CEGHJ-MP-V][0-9]{4}")
_LETTERED = re.compile(r"[A-Z][0-9]{2}[0-9A-Z.]+")
_VISIT_CPT = re.compile(r"99[2-4][0-9]{2}")
_PCS = "icd10_procedure"
_ICD9 = "icd9_diagnosis"


class Written(NamedTuple):
    """A code's characters, with whatever its file says of its kind and revision."""

    text: str
    kind: str = ""
    revision: str = ""
    # Set for a code alone in a cell, which a spreadsheet may have taken for a number.
    column: str = ""
    edition: str = ""  # CM where the file says so; WHO where it says so or has a dagger.
    typed: str = ""  # With its title or marks, in case it proves to be no ICD code.


def read_code(code: Written, system: str) -> Label | None:
    """The label that the code spells in `system`, less a flag or filler and with lost zeros."""
    if system == OTHER:
        return Label(OTHER, code.typed or code.text)
    text = code.text.upper()
    if system == WHO and (nhs := _NHS.fullmatch(text)):
        text = nhs[1] or nhs[2]
    label = parse(text, system)
    if system == _PCS and (number := _SHORT_NUMBER.fullmatch(text)):
        return _with_zeros(number[1], code)
    suffixed = kind_of(system) == "diagnosis" and _WITH_SUFFIX.fullmatch(text)
    if suffixed and not (label and _exists(label)):
        stem = parse(suffixed[1].rstrip("X"), system)
        return stem if stem and _exists(stem) else label
    return label


def _with_zeros(digits: str, code: Written) -> Label | None:
    """Every PCS code has seven characters, so the zeros that a number lost are certain."""
    prefix, mended = Label(_PCS, digits), Label(_PCS, digits.zfill(7))
    if code.column != NUMBERS and completions(prefix):
        return prefix
    icd9 = not code.revision and len(digits) == 5 and _exists(Label(_ICD9, _with_dot(digits)))
    return mended if not icd9 and mended.code in catalogue(_PCS) else None


def cpt_codes(codes: Collection[Written]) -> set[Written]:
    """The codes of CPT and HCPCS, which have the shapes of ICD-9's and ICD-10's without a dot."""
    unsaid = [code for code in codes if not code.revision]
    five = [code for code in unsaid if _FIVE_DIGITS.fullmatch(code.text)]
    five = [code for code in five if not ((pcs := read_code(code, _PCS)) and len(pcs.code) == 7)]
    unknown = [code for code in five if not _exists(Label(_ICD9, _with_dot(code.text)))]
    # Undotted ICD-9 has codes of four digits too, and few that do not exist.
    icd9 = any(code.text.isdecimal() and len(code.text) == 4 for code in codes)
    if icd9 or len(unknown) * 3 < len(five):
        five = [code for code in unknown if _VISIT_CPT.fullmatch(code.text)]
    found = {*five, *(code for code in unsaid if _MODIFIED_CPT.fullmatch(code.text))}
    if found:
        found |= {code for code in unsaid if _LATER_CPT.fullmatch(code.text)}
    return found | _hcpcs_codes(unsaid, beside_cpt=bool(found))


def _hcpcs_codes(codes: Sequence[Written], *, beside_cpt: bool) -> set[Written]:
    """J1100 is a drug in HCPCS and influenza in ICD-10, so only the other codes' dots can tell."""
    shaped = {code for code in codes if _HCPCS.fullmatch(code.text)}
    others = [code for code in codes if code not in shaped and _LETTERED.fullmatch(code.text)]
    dotted = ["." in code.text for code in others]
    if not dotted or not all(dotted):
        return set()
    return {
        code
        for code in shaped
        if beside_cpt
        or not any((label := parse(code.text, s)) and _exists(label) for s in (CM, WHO, _ICD9))
    }


def icd10_edition(codes: Iterable[Written | str]) -> str:
    """WHO if the diagnoses fit WHO's ICD-10 better than ICD-10-CM, and otherwise CM."""
    given = [Written(code) if isinstance(code, str) else code for code in codes]
    if all(code.edition == CM for code in given):
        return CM
    pairs = {(read_code(code, CM), read_code(code, WHO)) for code in given}
    lead, shortened = 0.0, 0
    for cm, who in pairs:
        in_cm, in_who = bool(cm and _exists(cm)), bool(who and _is_listed_by_who(who))
        # Countries add fifth characters to WHO's codes, so such a code is weaker evidence.
        extends_who = bool(who and not in_who and _exists(who))
        lead += in_who - in_cm * (0.5 if extends_who else 1)
        if cm and who and "." in cm.code and standing(cm) == "incomplete":
            shortened += who.code in catalogue(WHO)
    marked = any(code.edition == WHO or _has_filler(code) for code in given)
    fits_who = marked or (shortened > 1 and shortened * 4 >= len(pairs))
    return WHO if lead > 0 or (lead == 0 and fits_who) else CM


def _has_filler(code: Written) -> bool:
    as_cm = parse(code.text, CM)
    return bool(_NHS.fullmatch(code.text.upper()) and as_cm and standing(as_cm) != "current")


def _is_listed_by_who(label: Label) -> bool:
    # An external cause takes a fourth character for the place, which the list gives only once.
    has_place = "W00" <= label.code < "Y35" and len(label.code) == 5
    return bool(completions(category(label) if has_place else label))


def _exists(label: Label) -> bool:
    return standing(label) != "unknown"


def _with_dot(digits: str) -> str:
    return f"{digits[:3]}.{digits[3:]}"
