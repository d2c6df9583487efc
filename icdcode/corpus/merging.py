"""Adds a further source to a corpus, so that an admission that is in both counts once."""

from icdcode.corpus.grouping import Group, Grouping, notes_of
from icdcode.corpus.spool import Spool

REPLACED = "examples that a later source replaces"
NOT_REPLACING = "uncoded copies of examples in an earlier source"
_ROW_NUMBER_DIGITS = 5


def merge(earlier: Grouping, later: Grouping) -> None:
    """A later admission replaces an earlier one, and inherits a patient or split that it lacks."""
    groups = earlier.groups
    by_text = {_texts(group): key for key, group in groups.items()}
    number = max((key for key in groups if isinstance(key, int)), default=0)
    for key, group in later.groups.items():
        same = key if isinstance(key, str) and key in groups else by_text.pop(_texts(group), None)
        known = None if same is None else groups[same]
        if same is not None and known and _are_one(known, group, earlier.spool):
            if group.codes is None and known.codes is not None:
                earlier.left_out[NOT_REPLACING] += 1
                continue
            earlier.left_out[REPLACED] += 1
            group.patient, group.split = group.patient or known.patient, group.split or known.split
            if group.made_up_id:
                key, group.id, group.made_up_id = same, known.id, known.made_up_id
            elif known.made_up_id:
                del groups[same]
                by_text.pop(_texts(known), None)
            groups[key] = group
        elif isinstance(key, str) and key not in groups:
            groups[key] = group
        else:
            number += 1
            group.made_up_id, groups[number] = True, group
    earlier.left_out += later.left_out
    earlier.first_place = later.first_place | earlier.first_place
    earlier.cut_by_excel += later.cut_by_excel
    earlier.ranked = earlier.ranked and later.ranked


def _texts(group: Group) -> frozenset[int]:
    return frozenset(note.text_key for note in group.notes)


def _are_one(known: Group, group: Group, spool: Spool) -> bool:
    if known.patient and group.patient and known.patient != group.patient:
        return False
    if known.made_up_id or group.made_up_id:
        return _texts(known) == _texts(group)
    if known.id != group.id:
        return False
    # Two exports may each have a note 1, or a summary.txt. Then the words must be alike too.
    both_notes = known.alone and group.alone
    countable = both_notes or (known.id.isdecimal() and (known.alone or group.alone))
    short = sum(map(str.isdecimal, known.id)) <= _ROW_NUMBER_DIGITS
    if not (countable and short) or (known.patient and group.patient):
        return True
    a, b = ({w for n in notes_of(g.notes, spool) for w in n.text.split()} for g in (known, group))
    return len(a & b) > 0.7 * max(len(a), len(b))
