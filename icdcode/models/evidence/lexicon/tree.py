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
    walk.GIVEN: (1.0, 0.02),  # The node's own title has it, and the term may be a synonym of that.
}
_SEVENTH_COSTS = 0.3  # Notes seldom use the list's wording for an encounter.
_DEFAULT_BIAS = 0.15  # For an option that says "unspecified".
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
    texts = list(dict.fromkeys(["right left bilateral other", *texts]))
    said, text_of = read([*(_ASIDE.sub(" ", x) for x in texts), *map(_asides, texts)])
    *sides, other = said.concepts[:4, 0].tolist()
    names = dict(zip(texts, _names(said, text_of, len(texts), other), strict=True))

    found = _entries(entries, names, said.concepts.tolist())
    nodes = {code: labels + number for number, code in enumerate(entries)}
    rows = np.array([row for _, _, key in found for row in key], int)
    group = np.repeat(np.arange(len(found)), [len(key) for _, _, key in found])
    tables, kinds = _options(entries, names, label_of, labels)
    return Tree(
        nodes,
        Phrases(group, said.stems[rows], said.concepts[rows], said.status[rows]),
        np.array([nodes[code] for code, _, _ in found], int),
        np.array([is_title for _, is_title, _ in found], bool),
        tables | {"side_concepts": np.array(sides)},
        kinds,
    )


def _asides(text: str) -> str:
    return " ".join(_ASIDE.findall(text))


def _names(said: Words, text_of: np.ndarray, count: int, other: int) -> list[_Name]:
    """The first `count` texts are names without their asides, and the rest are those asides."""

    def has(role: int) -> np.ndarray:
        return said.roles & role > 0

    lacking = (said.mood == words.LACKING) | has(words.OPENS_LACK)
    # The "type" of "unspecified type" is as unsaid as the word before it.
    vague = has(words.MINOR) & np.roll(has(words.UNSAID), 1) & (np.roll(text_of, 1) == text_of)
    cases = {
        walk.WITHOUT: lacking,
        walk.OPTIONAL: text_of >= count,
        walk.OTHER: said.concepts[:, 0] == other,
        walk.SLIGHT: has(words.UNSAID | words.MINOR),
        walk.ASSUMED: has(words.IMPLIED),
        walk.EITHER: has(words.ALTERNATIVE),
    }
    kinds = np.select(list(cases.values()), list(cases), walk.NEEDED)
    in_key = ~(lacking | vague | has(words.UNSAID | words.IMPLIED | words.SIDE)) & (text_of < count)

    names = [_Name([], {}) for _ in range(count)]
    columns = (text_of % count, said.concepts, kinds, in_key)
    for row, (text, concepts, kind, keyed) in enumerate(zip(*(x.tolist() for x in columns))):  # noqa: B905
        name = names[text]
        for concept in concepts:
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
            if key:
                alike[code[:3], frozenset(key)].append((code, text is entry.title, sorted(rows)))
    found = []
    for same in alike.values():
        above = os.path.commonprefix([code for code, _, _ in same])
        while above not in entries:
            above = above[:-1]
        found.append((above, any(is_title for _, is_title, _ in same), same[0][2]))
    return found


def _options(
    entries: Mapping[str, Entry],
    names: Mapping[str, _Name],
    label_of: Mapping[str, int],
    labels: int,
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The options of the list's nodes, then of the stems that await a seventh character."""
    leaves: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries.values():
        code: str | None = entry.code
        while code and not entry.children:
            leaves[code].append(entry)
            code = entries[code].parent
    stems = [entry for entry in entries.values() if entry.sevenths and not entry.children]
    target = {stem.code: labels + len(entries) + number for number, stem in enumerate(stems)}
    target = {code: target.get(code, label_of.get(code, -1)) for code in entries}

    # Each option is its node, its text, the title above it, and the words that it need not check.
    counts, option_node, bias, sizes = [0] * labels, [], [], []
    concepts: list[int] = []
    kinds: list[int] = []

    def add(node: int, text: str, given: Mapping[int, int], settled: set[int]) -> None:
        own = {c: kind for c, kind in names[text].kinds.items() if c not in settled}
        option_node.append(node)
        bias.append(_DEFAULT_BIAS * ("unspecified" in text.lower()))
        sizes.append(len(own))
        concepts.extend(own)
        kinds.extend(
            walk.GIVEN if c in given and kind <= walk.EITHER else kind for c, kind in own.items()
        )

    for code, entry in entries.items():
        name = names[entry.title]
        # What every option says, and the entry has matched, needs no second look.
        settled = {c for c, kind in name.kinds.items() if kind <= walk.EITHER}
        settled = settled if len(name.key) <= WIDTH and not _has_side(entry.title) else set()
        settled = settled.intersection(*(names[leaf.title].kinds for leaf in leaves[code]))
        given = {c: kind for c, kind in name.kinds.items() if settled and kind != walk.WITHOUT}
        for leaf in reversed(leaves[code]):  # Of equals the first wins, and defaults come last.
            add(target[leaf.code], leaf.title, given, settled)
        counts.append(len(leaves[code]))
    for stem in stems:
        given = names[stem.title].kinds
        for character, wording in stem.sevenths.items():
            add(label_of.get(with_seventh(stem.code, character), -1), wording, given, set())
        counts.append(len(stem.sevenths))

    values = np.array([_VALUES[kind] for kind in range(walk.KINDS)], np.float32)
    tables = {
        "node_options": starts(counts),
        "option_node": np.array(option_node, np.int32),
        "option_bias": np.array(bias, np.float32),
        "option_starts": starts(sizes),
        "option_words": np.array(concepts, np.int64),
        "walk_values": np.stack([values, values * np.float32([1, _SEVENTH_COSTS])]),
        "walk_limits": np.array(list(walk.LIMITS.values()), np.float32),
    }
    return tables, np.array(kinds, np.int32)


def _has_side(title: str) -> bool:
    return bool(re.search(r"\b(right|left|bilateral)\b", title, re.IGNORECASE))
