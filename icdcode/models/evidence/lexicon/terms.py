"""Merges the sources' proposals into distinct terms, and weighs their words."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from icdcode.models.evidence.lexicon import sources
from icdcode.models.evidence.lexicon.features.match import FACTS
from icdcode.models.evidence.lexicon.matching import WIDTH
from icdcode.models.evidence.lexicon.phrases import Phrases, incidence, lookup
from icdcode.models.evidence.lexicon.sample import Sample
from icdcode.models.evidence.lexicon.sources import NAMES, Proposal, Scope
from icdcode.models.evidence.lexicon.tree import Read, Tree
from icdcode.models.evidence.lexicon.words import NONE, RELATIVE

WEIGHT = FACTS.index("weight")
_LABELS_TO_JUDGE = 5  # With fewer, whether a word is said would give away a note's own labels.


@dataclass(frozen=True)
class Terms:
    hashes: np.ndarray  # Of all concepts, sorted. The rest refer to concepts by index here.
    facts: np.ndarray  # (concepts, FACTS)
    node: np.ndarray
    concepts: np.ndarray  # (terms, WIDTH), heaviest first.
    stems: np.ndarray  # (terms, WIDTH)
    status: np.ndarray  # One bit for each status that the first word of a public name has.
    named: np.ndarray  # (terms, WIDTH): whether the concept is in a name of its node.
    support: dict[str, np.ndarray]  # By kind of source, (views, terms). A public kind has 0 or 1.

    @property
    def weights(self) -> np.ndarray:
        return self.facts[self.concepts, WEIGHT]

    def of_kind(self, *kinds: str) -> np.ndarray:
        return np.any([self.support[kind][0] > 0 for kind in kinds], axis=0)


def gather_terms(scope: Scope, sample: Sample, read: Read, tree: Tree | None) -> Terms:
    public = [found for source in sources.PUBLIC_SOURCES for found in source(scope, read, tree)]
    every = [np.arange(RELATIVE + 1), sample.words.concepts, *(x.phrases.concepts for x in public)]
    every += [tree.tables["option_words"]] if tree else []
    hashes = np.unique(np.concatenate([part.ravel() for part in every]))

    in_names = [x.phrases.concepts_by_group(len(x.nodes), hashes) for x in public]
    used = [matrix[x.nodes >= 0] for x, matrix in zip(public, in_names, strict=True)]
    described = _described(public, in_names, len(scope.labels))
    in_notes = sample.words.concepts_by_group(len(sample.examples), hashes)
    trained = described[: scope.trained]
    facts = _concept_facts(sparse.vstack(used), in_notes, trained, sample.targets)

    # Skip untrained codes whose names have over six concepts: cut short, such a name would match
    # other codes.
    for proposal, matrix in zip(public, in_names, strict=True):
        if proposal.kind in NAMES:
            proposal.nodes[
                (np.diff(matrix.indptr) > WIDTH) & (proposal.nodes >= scope.trained)
            ] = -1
    mined = sources.mined_phrases(sample, hashes, trained, scope.constants)
    proposals = [*public, sources.marked_evidence(sample), *mined]
    rows = np.concatenate([_rows(x.phrases, x.nodes, hashes, facts[:, WEIGHT]) for x in proposals])
    usable = (rows[:, 0] >= 0) & (rows[:, 1] != NONE)
    distinct, inverse = np.unique(rows[usable], axis=0, return_inverse=True)
    term = np.full(len(rows), len(distinct))  # One past the end stands for the unusable.
    term[usable] = inverse

    views, size = sample.views, len(distinct) + 1
    support = {kind: np.zeros((len(views), size), np.float32) for kind in sources.KINDS}
    status = np.zeros(size, np.int32)
    bounds = np.cumsum([len(x.nodes) for x in proposals])[:-1]
    for proposal, own in zip(proposals, np.split(term, bounds), strict=True):
        merge = incidence(np.arange(len(own)), own, (len(own), size))
        if proposal.support is None:
            support[proposal.kind][:, own] = 1
            group, first = np.unique(proposal.phrases.group, return_index=True)
            np.bitwise_or.at(
                status, own[group], 1 << proposal.phrases.status[first].astype(np.int32)
            )
        elif sparse.issparse(proposal.support):  # By example, each of which counts once.
            support[proposal.kind] = views @ (proposal.support @ merge > 0)
        else:
            support[proposal.kind] = proposal.support @ merge

    node, concepts, stems = distinct[:, 0], distinct[:, 1 : 1 + WIDTH], distinct[:, 1 + WIDTH :]
    is_label = node < len(scope.labels)
    named = lookup(described, np.repeat(node * is_label, WIDTH), concepts.ravel())
    named = named.reshape(-1, WIDTH) | ~is_label[:, None]
    support = {kind: amounts[:, :-1] for kind, amounts in support.items()}
    return Terms(hashes, facts, node, concepts, stems, status[:-1], named, support)


def _described(
    public: Sequence[Proposal], in_names: Sequence[sparse.csr_array], labels: int
) -> sparse.csr_array:
    """Ones where a label's own names have a concept."""
    described = sparse.csr_array((labels, in_names[0].shape[1]), dtype=np.float32)
    for proposal, matrix in zip(public, in_names, strict=True):
        if proposal.kind in NAMES:
            count = len(proposal.nodes)
            described += incidence(proposal.nodes, np.arange(count), (labels, count)) @ matrix
    described.data[:] = 1
    return described


def _concept_facts(
    in_names: sparse.csr_array,
    in_notes: sparse.csr_array,
    described: sparse.csr_array,
    targets: sparse.csr_array,
) -> np.ndarray:
    """A concept weighs more if it is rare in notes, rare in names, and said where it is meant."""
    notes, names = in_notes.shape[0] + 4, in_names.shape[0] + 20
    notes_with = in_notes.sum(axis=0)
    rarity = 1 - np.log(np.maximum(notes_with, 1) + 2) / np.log(notes)
    specificity = 1 - np.log(in_names.sum(axis=0) + 5) / np.log(names)

    # How often a note has the concept when a name of its label does, each label counting once.
    shares = targets.multiply(1 / np.maximum(targets.sum(axis=0), 1)).tocsr()
    meant = shares @ described
    said, meant = meant.multiply(in_notes).sum(axis=0), meant.sum(axis=0)
    usual = (said.sum() + 1) / (meant.sum() + 2)
    expected = np.where(meant >= _LABELS_TO_JUDGE, (said + 2 * usual) / (meant + 2), usual)

    columns = {
        "weight": (0.1 + rarity + specificity) / 2 * np.sqrt(expected / usual),
        "rarity": rarity,
        "specificity": specificity,
        "expected": expected,
        "in_use": notes_with > 2,
    }
    facts = np.stack([columns[name] for name in FACTS], axis=1, dtype=np.float32)
    facts[NONE] = 0
    return facts


def _rows(text: Phrases, nodes: np.ndarray, hashes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each phrase: its node, its WIDTH heaviest concepts, and their stems."""
    word, slot = np.nonzero(text.concepts)
    concept = np.searchsorted(hashes, text.concepts[word, slot])
    first = np.unique(text.group[word] * np.int64(len(hashes)) + concept, return_index=True)[1]
    first = first[np.lexsort((-weights[concept[first]], text.group[word[first]]))]
    word, concept = word[first], concept[first]
    group = text.group[word]
    rank = np.arange(len(group)) - np.searchsorted(group, group)
    kept = rank < WIDTH
    rows = np.zeros((len(nodes), 1 + 2 * WIDTH), np.int32)
    rows[:, 0] = nodes
    rows[group[kept], 1 + rank[kept]] = concept[kept]
    rows[group[kept], 1 + WIDTH + rank[kept]] = text.stems[word[kept]].astype(np.int32)
    return rows
