"""Settles which system a corpus's codes belong to, and refuses to guess where it cannot tell."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from icdcode.codes.catalogue import catalogue, completions
from icdcode.codes.label import CM, ICD_SYSTEMS, OTHER, WHO, Label, kind_of, parse, revision_of
from icdcode.codes.written import Written, cpt_codes, icd10_edition, read_code
from icdcode.storage.errors import InputError

_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?(E[+-][0-9]+)?")
_KEPT_ZERO = re.compile(r"0[0-9]+(\.[0-9]+)?|[0-9]+\.[0-9]0")
_CODE_LIKE = re.compile(r"[A-Za-z]?[0-9][0-9A-Za-z.,+-]{0,9}")
MAX_LABEL_LENGTH = 100

_AS_TEXT = "Export the codes again with their column formatted as text"


class Seen(NamedTuple):
    """Where a code first stands, and how often."""

    place: str
    times: int = 1


def resolve(
    codes: Mapping[Written, Seen], systems: Sequence[str], kinds: Sequence[str], *, trusted: bool
) -> dict[Written, Label | None]:
    """The label of each code, or None for a code of the revision that was not chosen.

    CPT codes among ICD codes have no entry.
    `systems` are those chosen, all of one revision; with none, the codes decide. `kinds` are
    those wanted, and diagnoses, the default, give way to a corpus of procedures alone.
    `trusted` skips the search for lost zeros.
    """
    opaque = OTHER in systems
    spelt = {code: (opaque and code.typed) or code.text for code in codes}
    if long := [code for code in codes if len(spelt[code]) > MAX_LABEL_LENGTH]:
        raise InputError(
            f"{_listed(long, codes)}: a code of more than {MAX_LABEL_LENGTH} characters. Check "
            "that the column holds only codes, or name the right one with --code_columns."
        )
    if opaque:
        return {code: Label(OTHER, text) for code, text in spelt.items()}
    cpt = cpt_codes(codes)
    if cpt and len(cpt) == len(codes) and systems:
        raise InputError(
            f"{_listed(codes, codes)}: these look like CPT codes, not ICD codes. Pass "
            f"--code_system={OTHER} to keep labels as typed."
        )
    icd = [code for code in codes if code not in cpt]
    dotted = _is_dotted(icd)
    fits = {code: _readings(code, WHO if WHO in systems else CM, dotted) for code in icd}
    if not systems and (_opaque(fits) or (cpt and not icd)):
        logging.getLogger(__name__).info("The codes are not ICD codes; they are kept as typed.")
        return resolve(codes, [OTHER], kinds, trusted=True)
    if systems:
        revision, kinds = revision_of(systems[0]), [kind_of(system) for system in systems]
    else:
        revision = _revision(fits, codes)
        kinds = _kinds(fits, codes, revision) if [*kinds] == ["diagnosis"] else kinds
        diagnoses = [c for c in icd if CM in fits[c] and "diagnosis" in (c.kind, *kinds)]
        if revision == "10" and icd10_edition(diagnoses) == WHO:
            logging.getLogger(__name__).info(
                f"The codes fit WHO's ICD-10 best. If they are ICD-10-CM, pass --code_system={CM}."
            )
            fits = {code: _readings(code, WHO, dotted) for code in icd}

    labels: dict[Written, Label | None] = {}
    misfits, doubles = [], []
    for code, readings in fits.items():
        found = [
            label
            for system, label in readings.items()
            if revision_of(system) == revision and (code.kind or kind_of(system) in kinds)
        ]
        if len(found) > 1:
            found = _likeliest(found)
        if len(found) == 1:
            labels[code] = found[0]
        elif found:
            doubles.append(code)
        elif systems and _of_other_revision(code, readings, revision, kinds):
            labels[code] = None
        else:
            misfits.append(code)
    if misfits:
        raise _misfit_error(misfits, codes, fits, revision, kinds)
    if doubles:
        raise InputError(
            f"{_listed(doubles, codes)}: either a diagnosis or a procedure. Write the codes with "
            "their dots, or put diagnoses and procedures in columns named for them."
        )
    if not trusted and (damaged := _lost_zeros(labels)):
        raise InputError(
            f"{_listed(damaged, codes)}: incomplete as written, but complete with a zero added, "
            f"so a spreadsheet has probably turned the codes into numbers. {_AS_TEXT}, or pass "
            "--trust_codes if they are right."
        )
    return labels


def _is_dotted(codes: Sequence[Written]) -> bool:
    """Whether the ICD-9 codes whose kind is not stated are written with their dots."""
    numbers = [code.text for code in codes if not code.kind and code.text[:2].isdigit()]
    undotted = any(text.isdigit() and len(text) in (4, 5) for text in numbers)
    return not undotted and any("." in text for text in numbers)


def _readings(code: Written, edition: str, dotted: bool) -> dict[str, Label]:
    """The code in each system that it could be of. `edition` is the ICD-10 of diagnoses."""
    found = {
        system: label
        for system in (edition if system == CM else system for system in ICD_SYSTEMS)
        if code.kind in ("", kind_of(system)) and code.revision in ("", revision_of(system))
        if (label := read_code(code, system))
        # Short words and numbers have the shape of a PCS prefix, so those must also exist.
        if system != "icd10_procedure" or (code.kind and code.revision) or _is_pcs(label)
    }
    if dotted and "icd9_diagnosis" in found:  # Among dotted codes, 311 is not 31.1.
        found.pop("icd9_procedure", None)
    return found


def _is_pcs(label: Label) -> bool:
    if len(label.code) == 7 and not label.code.isalpha():
        return True
    return bool(completions(label))


def _opaque(fits: Mapping[Written, dict[str, Label]]) -> bool:
    """Whether hardly any code even resembles an ICD code."""
    alike = sum(bool(found or _CODE_LIKE.fullmatch(code.text)) for code, found in fits.items())
    return alike * 5 < len(fits)


def _known(label: Label) -> int:
    """2 for a complete code, 1 for a prefix of one, 0 for neither."""
    return 2 if label.code in catalogue(label.system) else int(bool(completions(label)))


def _likeliest(labels: list[Label]) -> list[Label]:
    best = max(map(_known, labels))
    return [label for label in labels if _known(label) == best]


def _revision(fits: Mapping[Written, dict[str, Label]], codes: Mapping[Written, Seen]) -> str:
    only: dict[str, list[Written]] = defaultdict(list)
    for code, readings in fits.items():
        revisions = {revision_of(system) for system in readings}
        if len(revisions) == 1:
            only[revisions.pop()].append(code)
    if not only:
        known = [label for found in fits.values() for label in _likeliest_of(found)]
        revisions = {revision_of(label.system) for label in known} or {"9"}
        if len(revisions) == 1:
            return revisions.pop()
        raise InputError(
            f"{_listed(list(codes), codes)}: either ICD-9 or ICD-10. Say which with "
            "--code_system=icd9_diagnosis or --code_system=icd10_diagnosis."
        )
    if len(only) == 1:
        return next(iter(only))
    counts = " and ".join(
        f"{sum(codes[code].times for code in only[revision]):,} ICD-{revision} codes "
        f"(first at {codes[only[revision][0]].place})"
        for revision in ("9", "10")
    )
    kind = "procedure" if {code.kind for code in codes} == {"procedure"} else "diagnosis"
    raise InputError(
        f"The corpus has {counts}, and a model learns one revision. Choose with "
        f"--code_system=icd9_{kind} or --code_system=icd10_{kind}; admissions coded in the "
        "other are then left out."
    )


def _likeliest_of(readings: dict[str, Label]) -> list[Label]:
    return _likeliest(list(readings.values())) if readings else []


def _kinds(
    fits: Mapping[Written, dict[str, Label]],
    codes: Mapping[Written, Seen],
    revision: str,
) -> list[str]:
    """The kinds that codes may have where the file does not say."""
    bare = {code: found for code, found in fits.items() if not code.kind}
    diagnosis, procedure = f"icd{revision}_diagnosis", f"icd{revision}_procedure"
    fitting = [sum(system in found for found in bare.values()) for system in (diagnosis, procedure)]
    if bare and fitting[0] == fitting[1] == len(bare):
        fitting = [
            sum(_known(found[system]) > 0 for found in bare.values())
            for system in (diagnosis, procedure)
        ]
        if fitting[0] == fitting[1]:
            raise InputError(
                f"{_listed(list(bare), codes)}: either diagnoses or procedures. Say which with "
                f"--code_system={diagnosis} or --code_system={procedure}, or pass "
                f"--code_system={OTHER} if they are not ICD codes."
            )
    return ["procedure" if fitting[1] > fitting[0] else "diagnosis"]


def _of_other_revision(
    code: Written, readings: dict[str, Label], revision: str, kinds: Sequence[str]
) -> bool:
    if code.revision:
        return code.revision != revision
    return any(
        revision_of(system) != revision and (code.kind or kind_of(system) in kinds)
        for system in readings
    )


def _lost_zeros(labels: Mapping[Written, Label | None]) -> list[Written]:
    if all("." not in label.code for label in labels.values() if label):
        return []  # Categories, which are meant to be incomplete.
    # A column in which some number has kept a needless zero was never read as numbers.
    intact = {"", *(code.column for code in labels if _KEPT_ZERO.fullmatch(code.text))}
    numbers = {
        code: label
        for code, label in labels.items()
        if label and label.system.startswith("icd9") and code.text[0].isdigit()
        if code.column not in intact
    }
    dotted = any("." in code.text for code in labels)
    damaged = []
    for code, label in numbers.items():
        if dotted:
            stem = label.code if "." in label.code else label.code + "."
            guesses = [stem + "0", stem + "00"]
        else:
            guesses = ["0" + code.text, "00" + code.text]
        restored = filter(None, (parse(guess, label.system) for guess in guesses))
        if _known(label) < 2 and any(_known(guess) == 2 for guess in restored):
            damaged.append(code)
    return damaged


def _misfit_error(
    misfits: list[Written],
    codes: Mapping[Written, Seen],
    fits: Mapping[Written, dict[str, Label]],
    revision: str,
    kinds: Sequence[str],
) -> InputError:
    wanted = " or ".join([misfits[0].kind] if misfits[0].kind else kinds)
    remedies = []
    if any(_NUMBER.fullmatch(code.text) for code in misfits):
        remedies.append(
            f"A spreadsheet that takes codes for numbers drops their zeros. {_AS_TEXT}."
        )
    if any(revision_of(system) == revision for code in misfits for system in fits[code]):
        remedies.append("To learn both kinds of code, pass --kinds=diagnosis,procedure.")
    lead = "Otherwise correct" if remedies else "Correct"
    remedies.append(
        f"{lead} the codes, name their columns with --code_columns, or pass "
        f"--code_system={OTHER} to keep labels as typed."
    )
    return InputError(
        f"{_listed(misfits, codes)}: not an ICD-{revision} {wanted} code. {' '.join(remedies)}"
    )


def _listed(faulty: Iterable[Written], codes: Mapping[Written, Seen]) -> str:
    """The first few places. A cell that is unlike a code may hold a note, and is not quoted."""
    places = [
        f"{codes[code].place} ({code.text})"
        if _CODE_LIKE.fullmatch(code.text)
        else codes[code].place
        for code in faulty
    ]
    return "; ".join(places[:5]) + (f" and {len(places) - 5:,} more" if len(places) > 5 else "")
