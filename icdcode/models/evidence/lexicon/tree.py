"""Lays ICD-10-CM's tabular list out for `walk`: entries that lead into it, and each node's options.

An entry is a title or inclusion term without the words that the walk can supply: sides, defaults
and "unspecified". Names that then read alike make one entry, for the node above them all.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM
from icdcode.codes.tabular import Entry, tabular, with_seventh
from icdcode.models.evidence.lexicon import walk, words
from icdcode.models.evidence.lexicon.language import starts
from icdcode.models.evidence.lexicon.matching import WIDTH
from icdcode.models.evidence.lexicon.phrases import Phrases
from icdcode.models.evidence.lexicon.words import Words

# What each kind of word gains where the note has it, and costs where it does not.
_VALUES = {
    walk.NEEDED: (1.0, 1.8),  # It costs more than it gains, so half a title is not enough.
    walk.EITHER: (1.0, 0.7),  # One of "ankle and foot" is enough.
    walk.SLIGHT: (0.3, 0.03),
    walk.ASSUMED: (1.0, 0.06),
    walk.OTHER: (1.0, 0.45),
    walk.WITHOUT: (0.5, 0.0),
    walk.OPTIONAL: (0.3, 0.0),
    walk.SIDED: (1.4, 1.8),  # So "both eyes" is "bilateral", and not "unspecified eye".
    walk.GIVEN: (1.0, 0.02),  # The node's own title has it, and the term may be a synonym of that.
}
_SEVENTH_COSTS = 0.3  # Notes seldom use the list's wording for an encounter.
_DEFAULT_BIAS = 0.15  # For an option that says "unspecified".
# Unless the note says otherwise, the right side is the dominant one (guideline I.C.6.a).
_UNUSUAL = re.compile(r"right non-?dominant|left dominant")
_LIST_LACKED = re.compile(r"without [^,]+(, [^,]+)+?, (and|or) ")
_ASIDE = re.compile(r"\(.*?\)|\[.*?\]")

Read = Callable[[Sequence[str]], tuple[Words, np.ndarray]]


class _Name(NamedTuple):
    key: list[int]  # Its words that belong in an entry, as rows of the words that were read.
    kinds: dict[int, int]  # Each of its concepts, with what it is to an option.


@dataclass(frozen=True)
class Tree:
    """Nodes are numbered after the labels, and an option that leads to no label has -1."""

    nodes: dict[str, int]
    entries: Phrases
    entry_nodes: np.ndarray
    entry_is_title: np.ndarray
    tables: dict[str, np.ndarray]  # `option_words` and `side_concepts` hold concepts' hashes.
    option_kinds: np.ndarray


def build_tree(read: Read, label_of: Mapping[str, int], labels: int) -> Tree:
    """`label_of` gives the label of a billable code. Categories without any are left out."""
    wanted = {code[:3] for code in label_of}
    entries = {code: entry for code, entry in tabular().items() if code[:3] in wanted}
    texts = [text for entry in entries.values() for text in (entry.title, *entry.terms)]
    texts += [wording for entry in entries.values() for wording in entry.sevenths.values()]
    texts = list(dict.fromkeys(["right left bilateral open other disorder not", *texts]))
    said, text_of = read([*map(_plain, texts), *map(_asides, texts)])
    *sides, open_, other, disorder = said.concepts[:6, 0].tolist()
    names = dict(
        zip(texts, _names(said, text_of, len(texts), other, disorder, said.stems[6]), strict=True)
    )

    found = _entries(entries, names, said.concepts.tolist())
    nodes = {code: labels + number for number, code in enumerate(entries)}
    rows = np.array([row for _, _, key in found for row in key], int)
    group = np.repeat(np.arange(len(found)), [len(key) for _, _, key in found])
    twins = _twins(label_of, labels)
    tables, kinds = _options(entries, names, label_of, twins, sides, open_)
    return Tree(
        nodes,
        Phrases(group, said.stems[rows], said.concepts[rows], said.status[rows]),
        np.array([nodes[code] for code, _, _ in found], int),
        np.array([is_title for _, is_title, _ in found], bool),
        tables | {"side_concepts": np.array(sides), "label_twin": twins},
        kinds,
    )


def _plain(text: str) -> str:
    """Without its asides. A comma would end the scope of "without" in the middle of its list."""
    text = _ASIDE.sub(" ", text).replace("non-dominant", "nondominant")
    return _LIST_LACKED.sub(lambda match: match[0].replace(",", " or"), text)


def _asides(text: str) -> str:
    return " ".join(_ASIDE.findall(text))


def _names(
    said: Words, text_of: np.ndarray, count: int, other: int, disorder: int, not_: int
) -> list[_Name]:
    """The first `count` texts are names without their asides, and the rest are those asides."""

    def has(role: int) -> np.ndarray:
        return said.roles & role > 0

    lacking = said.mood == words.LACKING
    # The "type" of "unspecified type" is as unsaid as the word before it.
    vague = has(words.MINOR) & np.roll(has(words.UNSAID), 1) & (np.roll(text_of, 1) == text_of)
    vague &= said.concepts[:, 0] != disorder  # Or a bare organ would be its "other disorders".
    cases = {
        walk.WITHOUT: lacking,
        walk.OPTIONAL: text_of >= count,
        walk.SIDED: has(words.SIDE),
        walk.OTHER: said.concepts[:, 0] == other,
        walk.SLIGHT: has(words.UNSAID | words.MINOR),
        walk.ASSUMED: has(words.IMPLIED),
        walk.EITHER: has(words.ALTERNATIVE),
    }
    kinds = np.select(list(cases.values()), list(cases), walk.NEEDED)
    # An entry leaves out "without bleeding" and ", not intractable". But "do not resuscitate" and
    # "absence of kidney" are nothing without the words that they deny.
    aside = (np.roll(said.clause, 1) != said.clause) | np.roll(has(words.UNSAID), -1)
    opens = has(words.OPENS_LACK) & ((said.stems != not_) | aside)
    latest = np.maximum.accumulate(np.where(opens, np.arange(len(opens)), 0))
    left_out = lacking & opens[latest] & (text_of[latest] == text_of)
    in_key = ~(left_out | vague | has(words.UNSAID | words.IMPLIED | words.SIDE)) & (
        text_of < count
    )

    names = [_Name([], {}) for _ in range(count)]
    # "Without" itself chooses nothing, or any denial nearby would count for the option.
    concepts = (
        said.concepts * ~(has(words.OPENS_LACK) & (said.concepts[:, 0] == words.DENIAL))[:, None]
    )
    columns = (text_of % count, concepts, kinds, in_key)
    for row, (text, own, kind, keyed) in enumerate(zip(*(x.tolist() for x in columns))):  # noqa: B905
        name = names[text]
        for concept in own:
            if concept:
                name.kinds.setdefault(concept, kind)
        if keyed:
            name.key.append(row)
    return names


def _entries(
    entries: Mapping[str, Entry], names: Mapping[str, _Name], concepts: list[list[int]]
) -> list[tuple[str, bool, list[int]]]:
    """Each entry's node, whether it is a title, and its words. A long name keeps its rarest."""
    frequency = Counter(concepts[row][0] for name in names.values() for row in name.key)
    alike: dict[tuple[str, frozenset[int]], list[tuple[str, bool, list[int]]]] = defaultdict(list)
    for code, entry in entries.items():
        for text in (entry.title, *entry.terms):
            key: set[int] = set()
            rows = []
            for row in sorted(names[text].key, key=lambda row: frequency[concepts[row][0]]):
                new = set(filter(None, concepts[row])) - key
                if new and len(key) + len(new) <= WIDTH:
                    key |= new
                    rows.append(row)
            if any(names[text].kinds.get(concept) != walk.SLIGHT for concept in key):
                alike[code[:3], frozenset(key)].append((code, text is entry.title, sorted(rows)))
    found = []
    for same in alike.values():
        above = os.path.commonprefix([code for code, _, _ in same])
        while above not in entries:
            above = above[:-1]
        found.append((above, any(is_title for _, is_title, _ in same), same[0][2]))
    return found


def _twins(label_of: Mapping[str, int], labels: int) -> np.ndarray:
    """For a right side's label, the left's, where the list has no code for both (I.B.13)."""
    titles = {code: title.lower() for code, title in catalogue(CM).items() if code in label_of}
    by_title = {title: code for code, title in titles.items()}
    has_both = {code[:size] for code, x in titles.items() if "bilateral" in x for size in range(9)}
    twins = np.full(labels, -1, np.int32)
    for code, title in titles.items():
        left = by_title.get(title.replace("right", "left"), code)
        if label_of[left] != label_of[code] and os.path.commonprefix([code, left]) not in has_both:
            twins[label_of[code]] = label_of[left]
    return twins


def _options(
    entries: Mapping[str, Entry],
    names: Mapping[str, _Name],
    label_of: Mapping[str, int],
    twins: np.ndarray,
    sides: Sequence[int],
    open_: int,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The options of the list's nodes, then of the stems that await a seventh character."""
    labels, (right, _, bilateral) = len(twins), sides
    leaves: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries.values():
        code: str | None = entry.code
        while code and not entry.children:
            leaves[code].append(entry)
            code = entries[code].parent
    stems = [entry for entry in entries.values() if entry.sevenths and not entry.children]
    target = {stem.code: labels + len(entries) + number for number, stem in enumerate(stems)}
    target = {code: target.get(code, label_of.get(code, -1)) for code in entries}

    counts, option_node, bias, sizes = [0] * labels, [], [], []
    concepts: list[int] = []
    kinds: list[int] = []

    def add(node: int, text: str, own: Mapping[int, int]) -> None:
        option_node.append(node)
        bias.append(_DEFAULT_BIAS * (("unspecified" in text.lower()) - bool(_UNUSUAL.search(text))))
        sizes.append(len(own))
        concepts.extend(own)
        kinds.extend(own.values())
        counts[-1] += 1

    def has_twin(leaf: Entry) -> bool:
        code = with_seventh(leaf.code, next(iter(leaf.sevenths))) if leaf.sevenths else leaf.code
        return code in label_of and twins[label_of[code]] >= 0

    paired = {code for code, entry in entries.items() if not entry.children and has_twin(entry)}
    for code, entry in entries.items():
        name = names[entry.title]
        # An entry has matched all the words of a short title. Those that every option has too
        # need no second look.
        given = {c for c, kind in name.kinds.items() if kind <= walk.EITHER}
        given = given if len(name.key) <= WIDTH else set()
        settled = given.intersection(*(names[leaf.title].kinds for leaf in leaves[code]))
        counts.append(0)
        for leaf in reversed(leaves[code]):  # Of equals the first wins, and defaults come last.
            own = {
                concept: walk.GIVEN if concept in given and kind <= walk.EITHER else kind
                for concept, kind in names[leaf.title].kinds.items()
                if concept not in settled
            }
            add(target[leaf.code], leaf.title, own)
            if leaf.code in paired:
                both = {bilateral if c == right else c: kind for c, kind in own.items()}
                add(target[leaf.code], leaf.title, both)
    for stem in stems:
        # The stem's own "fracture" or "other" says nothing of the encounter, or of which fetus.
        said = names[stem.title].kinds
        shared = said.keys() & names[next(iter(stem.sevenths.values()))].kinds.keys()
        counts.append(0)
        for character, wording in stem.sevenths.items():
            own = {
                words.NONE if kind == walk.OTHER and concept in said else concept: kind
                for concept, kind in names[wording].kinds.items()
                if concept not in shared or kind > walk.EITHER
            }
            own |= (
                {open_: walk.SIDED} if open_ in own else {}
            )  # A grade alone does not make it open.
            add(label_of.get(with_seventh(stem.code, character), -1), wording, own)

    values = np.array([_VALUES[kind] for kind in range(walk.KINDS)], np.float32)
    of_seventh = values * np.array([1, _SEVENTH_COSTS], np.float32)
    of_seventh[walk.SIDED] = values[walk.SIDED]
    tables = {
        "node_options": starts(counts),
        "option_node": np.array(option_node, np.int32),
        "option_bias": np.array(bias, np.float32),
        "option_starts": starts(sizes),
        "option_words": np.array(concepts, np.int64),
        "walk_values": np.stack([values, of_seventh]),
        "walk_limits": np.array(list(walk.LIMITS.values()), np.float32),
    }
    return tables, np.array(kinds, np.int32)
