"""Builds a lexicon: gathers its terms, counts them in the labelled notes, and lays out tables."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icdcode.codes import history
from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM, Label, category
from icdcode.models.evidence.lexicon import columns, counting, hits, walk
from icdcode.models.evidence.lexicon.counting import MATCHES, OUTCOMES
from icdcode.models.evidence.lexicon.language import read_texts
from icdcode.models.evidence.lexicon.matching import SIGNATURE_BITS, WHOLE, WIDTH
from icdcode.models.evidence.lexicon.phrases import incidence
from icdcode.models.evidence.lexicon.sample import Sample
from icdcode.models.evidence.lexicon.sources import INDEX, NAMES, Scope
from icdcode.models.evidence.lexicon.terms import WEIGHT, Terms, gather_terms
from icdcode.models.evidence.lexicon.tree import Tree, build_tree
from icdcode.text.names import FAMILY, HISTORICAL, PRESENT
from icdcode.text.vocabulary import Vocabulary

Tables = dict[str, np.ndarray]

_POINTERS = ("term_label", "option_node", "label_twin")  # Tables of nodes' numbers.
_ROUNDING = 1e-5
_NEVER = 2.0  # A coverage that no hit has.


class Lexicon(NamedTuple):
    """Tables named `term_…` have a row for each term, and `view_…` one for each view and term."""

    tables: Tables
    columns: dict[str, list[str]]  # The names of the features in each table that holds some.
    untrained: Sequence[Label]  # The labels past the trained ones that it can reach.
    overruled: Sequence[int]  # Statuses that its corpus codes, though the guidelines do not.


def build_lexicon(
    scope: Scope, vocabulary: Vocabulary, language: Tables, sample: Sample
) -> Lexicon:
    labels, constants = scope.labels, scope.constants

    def read(texts: Sequence[str]) -> tuple:
        return read_texts(vocabulary, language, texts)

    label_of = _labels_of_billable_codes(scope) if constants.index else {}
    tree = build_tree(read, label_of, len(labels)) if label_of else None
    terms = gather_terms(scope, sample, read, tree)

    heads: dict[Label, int] = {}
    categories = np.array([heads.setdefault(category(x), len(heads)) for x in labels], np.int32)
    targets = sample.targets.copy()
    targets.resize(len(sample.examples), len(labels))
    kin = targets @ incidence(np.arange(len(labels)), categories, (len(labels), len(heads))) > 0
    frequency = sample.views @ targets
    # A node of the tree is no label, so it has no notes.
    of_term = np.pad(frequency, [(0, 0), (0, 1)])[:, np.minimum(terms.node, len(labels))]

    least = _least_coverage(scope, terms, of_term)
    tables = language | _tree_tables(tree, terms) | _history_tables(scope)
    tables |= {
        "concepts": terms.hashes,
        "concept_facts": terms.facts,
        "label_category": categories,
        "term_label": terms.node,
        "term_concepts": terms.concepts,
        "term_stems": terms.stems,
        "term_status": terms.status,
        "term_public": (terms.of_kind(*INDEX) * 1 + terms.of_kind("phrase", "own")).astype(
            np.int32
        ),
        "view_least": least.min(axis=0, keepdims=True),
        "example_views": np.zeros(1, np.int32),
    }
    counts = counting.count(sample, _indexed(tables), targets, kin, constants.reach)

    records, total = [], counts.by_fold.sum(axis=0)
    for view in range(len(least)):
        seen = (total - counts.by_fold[view]).astype(np.float32)
        _drop_poor_terms(least[view], seen, constants.least_precision)
        record = columns.term_record(seen, terms, view, of_term[view])
        records.append(columns.stacked(record))
    stored = {
        "term_features": columns.term_facts(terms),
        "label_features": columns.label_facts(labels, scope.descriptions),
        "label_views": columns.label_record(frequency, (sample.views @ kin)[:, categories]),
    }
    tables |= {name: columns.stacked(own) for name, own in stored.items()}
    views = np.zeros(sample.examples.max(initial=-1) + 3, np.int32)  # From example -1.
    views[sample.examples + 1] = sample.folds
    tables |= {"view_least": least, "view_features": np.stack(records), "example_views": views}

    tables, reached = _without_unreachable_labels(_pruned(tables), scope)
    return Lexicon(
        _indexed(tables),
        {name: list(own) for name, own in (stored | {"view_features": record}).items()},
        [labels[number] for number in reached[scope.trained :]],
        counting.overruled(counts.by_status, constants),
    )


def for_new_notes(tables: Tables) -> Tables:
    """Only the view that has learnt from every note."""
    by_view = ("view_least", "view_features", "label_views", "example_views")
    return _indexed(_pruned(tables | {name: tables[name][:1] for name in by_view}))


def _labels_of_billable_codes(scope: Scope) -> dict[str, int]:
    own = {label.code: number for label, number in scope.numbers().items() if label.system == CM}
    size = 3 if scope.by_category else None
    return {code: own[code[:size]] for code in catalogue(CM) if code[:size] in own} if own else {}


def _least_coverage(scope: Scope, terms: Terms, frequency: np.ndarray) -> np.ndarray:
    """(views, terms). To a view that lacks its notes, a trained label is an untrained one.

    It must then have no term that an untrained label lacks, or its hits would give it away.
    """
    constants, is_name = scope.constants, terms.of_kind(*NAMES)
    always = np.array([*map(scope.named_untrained, scope.labels), False])
    always = always[np.minimum(terms.node, len(scope.labels))]
    # One word is too little of an entry: "prostate" is no disorder of the prostate.
    heaviest = terms.weights[:, 0] / terms.weights.sum(axis=1) + 0.01
    cases: list[tuple[np.ndarray, np.ndarray | float]] = [
        (is_name & (frequency > 0), constants.trained_share),
        (is_name & always, constants.untrained_share),
        (terms.support["marked"] > 0, constants.marked_share),
        (terms.of_kind("entry", "inclusion"), np.clip(heaviest, constants.entry_share, WHOLE)),
        (terms.of_kind("phrase", "own") | (terms.support["mined"] > 0), WHOLE),
    ]
    return np.select([case for case, _ in cases], [x for _, x in cases], _NEVER).astype(np.float32)


def _drop_poor_terms(least: np.ndarray, seen: np.ndarray, precision: float) -> None:
    """A term whose partial hits are seldom right must be whole. If those fail too, it goes."""
    notes, right = (seen[..., OUTCOMES.index(name)] for name in ("notes", "label"))
    poor = dict(zip(MATCHES, (right + 0.3 <= precision * (notes + 1)).T, strict=True))
    least[poor["partly"]] = np.maximum(least[poor["partly"]], WHOLE)
    least[poor["wholly"] & poor["affirmed"]] = _NEVER


def _tree_tables(tree: Tree | None, terms: Terms) -> Tables:
    if not tree:
        return {}
    words, sides = (
        np.searchsorted(terms.hashes, tree.tables[name]).astype(np.int32)
        for name in ("option_words", "side_concepts")
    )
    return tree.tables | {
        "option_words": words * walk.KINDS + tree.option_kinds,
        "side_concepts": sides,
    }


def _history_tables(scope: Scope) -> Tables:
    """For each label: its personal and family history labels, and the status that it states."""
    if not scope.constants.context:
        return {}
    numbers = {x.code: number for x, number in scope.numbers().items() if x.system == CM}
    size = 3 if scope.by_category else None
    listed = history.history_table().values() if numbers else []
    states = {found.personal[:size]: HISTORICAL for found in listed}
    states |= {found.family[:size]: FAMILY for found in listed}
    table = np.tile(np.array([hits.CHRONIC, -1, PRESENT], np.int32), (len(scope.labels), 1))
    for code, number in numbers.items():
        personal, family = history.history(code)
        past = numbers.get(personal[:size], hits.PASSING) if personal else hits.CHRONIC
        table[number] = past, numbers.get(family[:size], -1), states.get(code, PRESENT)
    return {"label_history": table}


def _without_unreachable_labels(tables: Tables, scope: Scope) -> tuple[Tables, np.ndarray]:
    """Renumbers the nodes, and returns the old numbers of the labels that stay."""
    labels = len(scope.labels)
    pointers = {name: tables[name] for name in _POINTERS if name in tables}
    targets = np.concatenate([np.arange(scope.trained), *pointers.values()])
    if "label_history" in tables:
        pointers["label_history"] = tables["label_history"][:, :2]
        targets = np.append(targets, pointers["label_history"])
    kept = np.ones(max(labels, len(tables.get("node_options", ()))), bool)
    kept[:labels] = np.isin(np.arange(labels), targets)
    number = (np.cumsum(kept) - 1).astype(np.int32)
    for nodes in pointers.values():
        nodes[nodes >= 0] = number[nodes[nodes >= 0]]
    for name in ("label_category", "label_features", "label_history", "label_twin", "node_options"):
        if name in tables:
            tables[name] = tables[name][kept[: len(tables[name])]]
    tables["label_views"] = tables["label_views"][:, kept[:labels]]
    return tables, np.flatnonzero(kept[:labels])


def _pruned(tables: Tables) -> Tables:
    kept = tables["view_least"].min(axis=0) < _NEVER
    return (
        tables
        | {name: table[kept] for name, table in tables.items() if name.startswith("term_")}
        | {name: table[:, kept] for name, table in tables.items() if name.startswith("view_")}
    )


def _indexed(tables: Tables) -> Tables:
    """Lists each term under its heaviest concepts, until the rest could not make a hit."""
    concepts, least = tables["term_concepts"], tables["view_least"].min(axis=0)
    weights = tables["concept_facts"][concepts, WEIGHT]
    shares = weights / weights.sum(axis=1, keepdims=True)
    anchors = np.flatnonzero(np.cumsum(shares[:, ::-1], axis=1)[:, ::-1] >= least[:, None])
    anchors = anchors[np.argsort(concepts.ravel()[anchors], kind="stable")]
    starts = np.searchsorted(concepts.ravel()[anchors], np.arange(len(tables["concepts"]) + 1))

    # An anchor reports a hit only if no heavier concept is there, so it needs enough lighter ones.
    term, column = np.divmod(anchors, WIDTH)
    lighter = (np.arange(WIDTH) > column[:, None]) & (concepts[term] > 0)
    signatures = np.bitwise_or.reduce(
        lighter << (concepts[term] % SIGNATURE_BITS).astype(np.int64), 1
    )
    gains = shares[term] * lighter
    before = shares[term, column][:, None] + np.cumsum(gains, axis=1) - gains
    needs = (lighter & (before < least[term, None] - _ROUNDING)).sum(axis=1)
    alike = lighter.sum(axis=1) - np.bitwise_count(signatures)  # Concepts that share a bit.
    return tables | {
        "anchor_signatures": signatures,
        "anchor_needs": np.maximum(needs - alike, 0).astype(np.int32),
        "term_shares": shares,
        "term_least": least,
        "anchors": anchors.astype(np.int32),
        "anchor_starts": starts.astype(np.int32),
    }
