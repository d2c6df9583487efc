"""Where terms come from. Every source yields `Proposal`s: phrases that each point to a node.

A node is a label or, past the labels' numbers, a place in ICD-10-CM's tree.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from icdcode.codes.crosswalk import equivalent
from icdcode.codes.label import CM, Label, category
from icdcode.codes.release import index_terms
from icdcode.corpus.own_terms import OwnTerms
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon import names
from icdcode.models.evidence.lexicon.mining import mine
from icdcode.models.evidence.lexicon.phrases import Phrases, incidence
from icdcode.models.evidence.lexicon.sample import Sample
from icdcode.models.evidence.lexicon.tree import Read, Tree
from icdcode.text import wordlists

NAMES = ("title", "synonym", "inherited")  # Of a label itself.
INDEX = ("entry", "inclusion", "phrase", "own")  # The built-in model can judge these.
KINDS = (*NAMES, *INDEX, "marked", "mined")


class Proposal(NamedTuple):
    kind: str
    phrases: Phrases
    nodes: np.ndarray  # One for each phrase; -1 leaves it out.
    # (views, phrases): how much of the notes in each view speaks for it. A public name needs none.
    support: np.ndarray | sparse.csr_array | None = None


@dataclass(frozen=True)
class Scope:
    """What a lexicon is for."""

    labels: Sequence[Label]  # The trained ones first.
    trained: int
    suggestible: frozenset[Label]  # Those that may be given on the strength of a name alone.
    by_category: bool
    descriptions: Mapping[Label, str]  # The user's own.
    own_terms: OwnTerms
    languages: Sequence[str]
    constants: Constants

    def named_untrained(self, label: Label) -> bool:
        """Whether a label's own names are looked for even where no note has it.

        ICD-10-CM's need not be, since the tree reaches them.
        """
        in_tree = label.system == CM and self.constants.index and label not in self.descriptions
        return label in self.suggestible and not in_tree

    def numbers(self) -> dict[Label, int]:
        return {label: number for number, label in enumerate(self.labels)}


def label_names(scope: Scope, read: Read, tree: Tree | None) -> Iterator[Proposal]:
    rows = [
        (text, kind, number)
        for number, label in enumerate(scope.labels if scope.constants.names else ())
        if number < scope.trained or scope.named_untrained(label)
        for text, kind in names.names(label, scope.descriptions)
    ]
    for kind in NAMES:
        yield _written(kind, read, [(text, number) for text, own, number in rows if own == kind])


def tree_entries(scope: Scope, read: Read, tree: Tree | None) -> Iterator[Proposal]:
    if tree:
        for kind, wanted in (("entry", tree.entry_is_title), ("inclusion", ~tree.entry_is_title)):
            yield Proposal(kind, tree.entries, np.where(wanted, tree.entry_nodes, -1))


def listed_phrases(scope: Scope, read: Read, tree: Tree | None) -> Iterator[Proposal]:
    """Our vocabulary, the CDC's indexes where they were given, and the user's own terms."""
    numbers, systems = scope.numbers(), {label.system for label in scope.labels}

    def node(label: Label | None) -> int:
        if label and tree and label.system == CM and label.code in tree.nodes:
            return tree.nodes[label.code]
        return numbers.get(category(label) if scope.by_category else label, -1) if label else -1

    listed = []
    if scope.constants.index:
        listed = [row for language in scope.languages for row in wordlists.phrases(language)]
        listed += index_terms() if CM in systems else []
    rows = []
    for system in sorted(systems):
        codes = {code for _, code in listed}
        nodes = {x: node(Label(CM, x) if system == CM else equivalent(x, system)) for x in codes}
        rows += [(text, nodes[code]) for text, code in listed if nodes[code] >= 0]
    yield _written("phrase", read, rows)
    yield _written("own", read, [(text, node(label)) for text, label in scope.own_terms.codes])


def marked_evidence(sample: Sample) -> Proposal:
    shape = (len(sample.examples), len(sample.mention_labels))
    marked = incidence(sample.mention_examples, np.arange(shape[1]), shape)
    return Proposal("marked", sample.mentions, sample.mention_labels, marked)


def mined_phrases(
    sample: Sample, hashes: np.ndarray, described: sparse.csr_array, constants: Constants
) -> Iterator[Proposal]:
    if constants.mining and len(sample.examples):
        concepts = np.searchsorted(hashes, sample.words.concepts[:, 0])
        yield Proposal("mined", *mine(sample, concepts, described, constants))


PUBLIC_SOURCES = (label_names, tree_entries, listed_phrases)


def _written(kind: str, read: Read, rows: Sequence[tuple[str, int]]) -> Proposal:
    phrases = Phrases.of(*read([text for text, _ in rows]))
    return Proposal(kind, phrases, np.array([node for _, node in rows], int))
