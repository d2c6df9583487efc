"""The names by which a code may be mentioned, and the codes that only their names can reach."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from icdcode.codes.catalogue import ancestors, catalogue, describe, synonyms
from icdcode.codes.label import Label, category
from icdcode.models.evidence.lexicon.concepts import glossary_lines

TITLE, SYNONYM, INHERITED = range(3)

# What a classification says, and a note does not.
_UNSAID = re.compile(
    r"\(.*?\)|\[.*?\]|'s\b|\b(without|except|not intractable)\b[^,]*"
    r"|\b(not elsewhere classified|classified elsewhere|initial encounter|other|nos|nec|approach"
    r"|plain|unspecified( site| organism| type| part)?|specified)\b"
)
_USUAL_SHARE = 0.1  # Of the trained labels, from which prefixes of one length count as codes.


def suggestible(trained: Sequence[Label], level: str) -> set[Label]:
    """The codes of the trained labels' systems, in the forms that the corpus uses."""
    found: set[Label] = set()
    for system, total in Counter(label.system for label in trained).items():
        codes = catalogue(system)
        if level == "category":
            found |= {category(Label(system, code)) for code in codes}
            continue
        found |= {Label(system, code) for code in codes if _is_plain(system, code)}
        cut = Counter(len(x.code) for x in trained if x.system == system and x.code not in codes)
        for size in (size for size, count in cut.items() if count >= _USUAL_SHARE * total):
            found |= {Label(system, code[:size]) for code in codes if len(code) > size}
    return found


def _is_plain(system: str, code: str) -> bool:
    """A name cannot tell later encounters, or devices, from the code that has neither."""
    if system == "icd10_diagnosis":
        return len(code) < 8 or code[-1] == "A"
    return system != "icd10_procedure" or code[5] == "Z"


def title(label: Label, own: Mapping[Label, str]) -> str:
    """A code that the catalogue lacks, such as a retired one, takes its nearest ancestor's."""
    found = own.get(label) or describe(label)
    return (found or next(filter(None, map(describe, ancestors(label))), "")).lower()


def names(label: Label, own: Mapping[Label, str]) -> Iterator[tuple[str, int]]:
    """Each name with its kind. An unspecified code answers to its parent's names too."""
    main = title(label, own)
    found = [(main, TITLE), *((text, SYNONYM) for text in synonyms(label))]
    if label in own:
        found.append((describe(label), SYNONYM))
    if "unspecified" in main and label.system == "icd10_diagnosis":
        for parent in ancestors(label)[:1]:
            found += [(text, INHERITED) for text in (describe(parent), *synonyms(parent))]
    return ((_UNSAID.sub(" ", text.lower()), kind) for text, kind in found if text)


def known_words(
    labels: Sequence[Label], own: Mapping[Label, str], settings: Mapping[str, Any]
) -> list[str]:
    """Words of the glossary and the catalogues, which must not be taken for typing errors."""
    texts = glossary_lines()
    for system in {label.system for label in labels}:
        texts += catalogue(system).values()
    texts += [text for label in labels for text in synonyms(label)]
    return sorted(set(re.findall("[a-z]+", " ".join(set(" ".join(texts).lower().split())))))
