"""A code among its neighbours in the classification, with the notes that a coder must heed."""

from icdcode.codes.catalogue import ancestors, completions
from icdcode.codes.label import CM, OTHER, SYSTEMS, Label
from icdcode.codes.tabular import active
from icdcode.storage.errors import InputError
from icdcode.web.schema import Family, Instruction
from icdcode.web.search import CodeSearch

_KINDS = {
    "terms": "Includes",
    "excludes1": "Excludes1",
    "excludes2": "Excludes2",
    "code_first": "Code first",
    "use_additional": "Use additional code",
    "code_also": "Code also",
}


def family(label: Label, search: CodeSearch) -> Family:
    if label.system not in SYSTEMS:
        raise InputError(f"The system must be one of {', '.join(SYSTEMS)}.")
    above = [one for one in reversed(ancestors(label)) if _is_a_heading(one)]
    relatives = _children(label) or (_children(above[-1]) if above else [label])
    entries = active().lineage(label.code) if label.system == CM else []
    return Family(
        code=search.found(label),
        ancestors=list(map(search.found, above)),
        relatives=list(map(search.found, relatives)),
        notes=[
            Instruction(code=entry.code, kind=kind, lines=list(getattr(entry, field)))
            for entry in entries
            for field, kind in _KINDS.items()
            if getattr(entry, field)
        ],
    )


def _is_a_heading(label: Label) -> bool:
    """In ICD-10-CM, a prefix that ends in placeholders, such as W19.XX, is none."""
    return label.code in active().entries if label.system == CM else bool(_children(label))


def _children(label: Label) -> list[Label]:
    if label.system == OTHER:
        return []
    entry = active().entries.get(label.code) if label.system == CM else None
    below = [code for code in completions(label) if code != label.code]
    if entry:
        codes = entry.children or below
    else:
        size = len(label.code) + 1
        codes = [code[: size + (code[size - 1] == ".")] for code in below]
    return [Label(label.system, code) for code in dict.fromkeys(codes)]
