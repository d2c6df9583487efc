"""Turns each admission's codes into labels, and counts those that are not used."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from icdcode.codes.catalogue import catalogue, completions
from icdcode.codes.label import CM, ICD_SYSTEMS, OTHER, WHO, Label, kind_of, revision_of
from icdcode.codes.resolve import Seen, resolve
from icdcode.codes.written import Written, cpt_codes, icd10_edition, read_code
from icdcode.corpus.code_cells import NOT_ICD, REMARK
from icdcode.corpus.grouping import Group, Grouping
from icdcode.corpus.source import MAX_LABELS, Source
from icdcode.storage.errors import InputError

UNCODED = "examples that were never coded"
OTHER_KIND = "codes of a kind that --kinds does not name"
OTHER_SYSTEM = "codes of CPT or another system that is not ICD"
UNREADABLE = "recorded codes, as some cannot be read"
OTHER_EDITION = "recorded codes of another edition of ICD-10 than the model's"
IN_REMARKS = "codes that stand in a remark or title in brackets"
_UNWANTED = {NOT_ICD: OTHER_SYSTEM, REMARK: IN_REMARKS}
_EDITIONS = {CM: "ICD-10-CM", WHO: "WHO's ICD-10"}
_MOST_STRAYS = 0.1  # Of the distinct codes. With more, the column may hold something else.
_FEWEST_TO_TELL_EDITIONS = 5  # Distinct codes. Fewer may just be incomplete ones.
_UNSORTED_SHARE = 0.1  # With fewer lists than this out of order, the source has sorted them.

Labels = Mapping[Written, Label | None]


def read_labels(grouping: Grouping, groups: Sequence[Group], source: Source) -> Labels:
    """The label of each wanted code, and None for one of the other ICD revision."""
    counts = Counter(chain.from_iterable(group.codes or () for group in groups))
    kinds = {code.kind for code in counts} - {REMARK}
    # Codes that are all of one stated kind need no flag.
    only = len(kinds) == 1 and source.code_system == "auto" and source.kinds == Source().kinds
    opaque = source.code_system == OTHER
    seen: dict[Written, Seen] = {}
    for code, place in grouping.first_place.items():
        if (
            source.reads(code.kind)
            or (only and code.kind in kinds)
            or (opaque and code.kind == NOT_ICD)
        ):
            seen |= {code: Seen(place, counts[code])} if counts[code] else {}
        else:
            grouping.left_out[_UNWANTED.get(code.kind, OTHER_KIND)] += counts[code]
    if not grouping.labelled and (editions := _other_edition(seen, source.systems())):
        why = (
            "The model gives {} and they are {}, in which the same code can mean another thing, "
            "so there is no audit."
        )
        return _ignore(grouping, seen, OTHER_EDITION, why.format(*map(_EDITIONS.get, editions)))
    if not grouping.labelled:
        _leave_out_strays(grouping, seen, source.systems())
    try:
        if (distinct := len({code.text for code in seen})) > MAX_LABELS:
            raise InputError(
                f"{source.codes or source.notes} has {distinct:,} different codes, and the limit "
                f"is {MAX_LABELS:,}. Check that the column of codes holds nothing else."
            )
        systems = (OTHER,) if only and kinds == {NOT_ICD} else source.systems()
        labels = resolve(seen, systems, source.kinds, trusted=source.trust_codes)
    except InputError as error:
        if grouping.labelled:
            raise
        return _ignore(grouping, seen, UNREADABLE, str(error))
    grouping.left_out[OTHER_SYSTEM] += sum(counts[code] for code in seen if code not in labels)
    return labels


def _leave_out_strays(
    grouping: Grouping, seen: dict[Written, Seen], systems: Sequence[str]
) -> None:
    """A few cells that are no code of the wanted kind must not cost every note its audit."""
    kinds = {kind_of(system) for system in systems if system != OTHER}
    possible = [system for system in (*ICD_SYSTEMS, WHO) if kind_of(system) in kinds]
    codes = seen.keys() - cpt_codes(seen)
    strays = [code for code in codes if not any(read_code(code, system) for system in possible)]
    if possible and 0 < len(strays) <= _MOST_STRAYS * len(seen):
        place = next(found.place for code, found in seen.items() if code in strays)
        logging.getLogger(__name__).warning(
            f"Some recorded codes cannot be read, and are left out of the audit. The first is at "
            f"{place}."
        )
        grouping.left_out[UNREADABLE] += sum(seen.pop(code).times for code in strays)


def _ignore(grouping: Grouping, seen: Mapping[Written, Seen], reason: str, why: str) -> Labels:
    """Notes that are only to be coded do not need the codes that came with them."""
    logging.getLogger(__name__).warning(f"The codes that came with the notes are ignored. {why}")
    grouping.left_out[reason] += sum(code.times for code in seen.values())
    for group in grouping.groups.values():
        group.codes = None
    return {}


def _other_edition(codes: Iterable[Written], systems: Sequence[str]) -> tuple[str, str] | None:
    """The model's edition of ICD-10 and the recorded codes', if they surely differ."""
    if not _EDITIONS.keys() & systems:
        return None
    diagnoses = [code for code in codes if code.kind != "procedure" and code.revision != "9"]
    as_cm = {label: code for code in diagnoses if (label := read_code(code, CM))}
    edition, enough = icd10_edition(as_cm.values()), len(as_cm) >= _FEWEST_TO_TELL_EDITIONS
    if edition in systems:
        return None
    if edition == WHO:
        return (CM, WHO) if enough else None
    # Codes that fit both editions are taken for ICD-10-CM's, and so may a country's longer ones be.
    as_who = [read_code(code, WHO) for label, code in as_cm.items() if label.code in catalogue(CM)]
    only_cm = sum(not (label and completions(label)) for label in as_who)
    return (WHO, CM) if (enough or None in as_who) and only_cm > len(as_cm) - len(as_who) else None


def labels_of(
    groups: Sequence[Group], labels: Labels, systems: Sequence[str], left_out: Counter[str]
) -> Iterator[tuple[Label, ...] | str]:
    """Each admission's labels in the source's order, diagnoses first; or why it has none."""
    other = {"9": "10", "10": "9"}.get(revision_of(systems[0]) if systems else "")
    for group in groups:
        found = [labels.get(code, "") for code in group.codes or ()]  # "" if it is not wanted.
        own = [label for label in dict.fromkeys(found) if isinstance(label, Label)]
        foreign = found.count(None)
        # An admission coded in both revisions keeps those of the chosen one, if each code says.
        separable = own and (
            not foreign or all(c.revision for c in group.codes or () if c in labels)
        )
        if group.codes is None:
            yield UNCODED
        elif not separable and (foreign or group.revision == other):
            yield f"examples coded in ICD-{other}"
        else:
            if foreign:
                left_out[f"ICD-{other} codes of examples coded in both revisions"] += foreign
            if len(systems) > 1:
                own.sort(key=lambda label: kind_of(label.system) == "procedure")
            yield tuple(own)


def are_sorted(lists: Iterator[Sequence[Label]]) -> bool:
    """Whether the order of the codes is that of their spelling, and so says nothing."""
    several = unsorted = 0
    for labels in lists:
        codes = [label.code for label in labels if label.system == labels[0].system]
        several += len(codes) > 1
        unsorted += codes != sorted(codes)
    return unsorted <= _UNSORTED_SHARE * several
