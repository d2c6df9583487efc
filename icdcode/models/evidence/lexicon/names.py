"""The names by which a label may be mentioned, and the labels that need no training."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from icdcode.codes.catalogue import ancestors, catalogue, describe, synonyms
from icdcode.codes.label import CM, Label, category
from icdcode.codes.release import index_terms
from icdcode.codes.tabular import tabular
from icdcode.corpus.own_terms import OwnTerms
from icdcode.models.evidence.lexicon.language import listed_words

# What a classification says, and a note does not.
_UNSAID = re.compile(
    r"\(.*?\)|\[.*?\]|'s\b|\b(without|except|not intractable)\b[^,]*"
    r"|\b(not elsewhere classified|classified elsewhere|initial encounter|other|nos|nec|approach"
    r"|plain|unspecified( site| organism| type| part)?|specified)\b",
    re.IGNORECASE,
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
        # A name cannot tell a procedure with a device from the same one without.
        found |= {Label(system, x) for x in codes if system != "icd10_procedure" or x[5] == "Z"}
        cut = Counter(len(x.code) for x in trained if x.system == system and x.code not in codes)
        for size in (size for size, count in cut.items() if count >= _USUAL_SHARE * total):
            found |= {Label(system, code[:size]) for code in codes if len(code) > size}
    return found


def title(label: Label, own: Mapping[Label, str]) -> str:
    return own.get(label) or describe(label)


def names(label: Label, own: Mapping[Label, str]) -> Iterator[tuple[str, str]]:
    """Each name with its kind. An unspecified code answers to its parent's names too."""
    main = title(label, own)
    found = [(main, "title"), *((text, "synonym") for text in synonyms(label))]
    if label in own:
        found.append((describe(label), "synonym"))
    if "unspecified" in main.lower() and label.system == CM:
        for parent in ancestors(label)[:1]:
            found += [(text, "inherited") for text in (describe(parent), *synonyms(parent))]
    return ((_UNSAID.sub(" ", text), kind) for text, kind in found if text)


def public_words(labels: Sequence[Label], own: Mapping[Label, str], terms: OwnTerms) -> list[str]:
    """The words of the code sets, of the languages' lists, and of the user's own tables."""
    texts = [*listed_words(), *own.values(), *(text for text, _ in terms.codes)]
    texts += [text for pair in terms.meanings for text in pair]
    for system in {label.system for label in labels}:
        if system == CM:
            for entry in tabular().values():
                texts += [entry.title, *entry.terms, *entry.sevenths.values()]
            texts += [text for text, _ in index_terms()]
        else:
            texts += catalogue(system).values()
    texts += [x for label in labels if label.system != CM for x in synonyms(label)]
    return sorted(set(" ".join(set(texts)).lower().split()))
