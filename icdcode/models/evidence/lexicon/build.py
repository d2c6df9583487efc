"""Counts how each term fares in the labelled notes, and lays the lexicon out as tables."""

import logging
from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.codes.catalogue import chapter, is_symptom
from icdcode.codes.label import Label, category
from icdcode.layers.stream import CHUNK
from icdcode.models.contract import TrainingData
from icdcode.models.evidence.lexicon import descriptions, matching
from icdcode.models.evidence.lexicon.concepts import glossary
from icdcode.models.evidence.lexicon.matching import WHOLE, WIDTH
from icdcode.models.evidence.lexicon.sample import Sample, incidence, read_sample
from icdcode.models.evidence.lexicon.terms import WEIGHT, Terms, gather_terms, lookup

Lexicon = dict[str, np.ndarray]

# The coverage from which a term is a hit. Mined terms must be whole.
_NAME_OF_TRAINED, _NAME_OF_UNTRAINED, _GOLD_EVIDENCE, _NEVER = 0.4, 0.55, 0.6, 2.0
_LEAST_PRECISION = 0.02  # A term that proves worse is not looked for.

# Notes are counted by how well the term matched, and by what the note's coder gave.
_PARTLY, _WHOLLY, _TIGHTLY = range(3)
_NOTES, _LABEL, _CATEGORY, _OVERLAPS, _COINCIDES = range(5)

_log = logging.getLogger(__name__)


def build_lexicon(data: TrainingData) -> tuple[Lexicon, list[Label]]:
    """The lexicon in all its views, and the untrained labels that it can reach."""
    dataset, trained = data.dataset, data.trained
    words = glossary(data.encode)
    sample = read_sample(data, words)
    _log.info("Building the lexicon from %d examples", len(sample.examples))
    open_to = set(data.labels)
    if not dataset.closed:
        open_to = descriptions.suggestible(data.labels, dataset.task["level"])
    labels = [*data.labels, *sorted(open_to - set(data.labels))]
    terms = gather_terms(data, sample, words, labels)

    categories = np.unique([" ".join(category(x)) for x in labels], return_inverse=True)[1]
    targets = sample.targets.copy()
    targets.resize(len(sample.examples), len(labels))
    kin = targets @ incidence(np.arange(len(labels)), categories, (len(labels), len(labels)))
    frequency = (sample.views @ targets)[:, terms.label]
    kin_frequency = (sample.views @ (kin > 0))[:, categories[terms.label]]

    # A trained label looks untrained to a view that lacks its notes, and must then act like one.
    reachable = np.array([label in open_to for label in labels])
    is_name = terms.name_kinds.any(axis=1)
    least = np.select(
        [
            is_name & (frequency > 0),
            is_name & reachable[terms.label],
            terms.marked > 0,
            terms.votes > 0,
        ],
        [_NAME_OF_TRAINED, _NAME_OF_UNTRAINED, _GOLD_EVIDENCE, WHOLE],
        _NEVER,
    ).astype(np.float32)
    lexicon = words | {
        "concepts": terms.hashes,
        "concept_facts": terms.facts,
        "term_label": terms.label,
        "term_concepts": terms.concepts,
        "term_stems": terms.stems,
        "view_least": least,
    }
    counts = _count(data, sample, _indexed(lexicon), targets, kin, categories)

    fixed = _fixed_features(terms, labels, data)
    features = []
    for view in range(len(least)):
        seen = (counts.sum(axis=0) - counts[view]).astype(np.float32)
        poor = seen[..., _LABEL] + 0.3 <= _LEAST_PRECISION * (seen[..., _NOTES] + 1)
        least[view, poor[:, _PARTLY]] = np.maximum(least[view, poor[:, _PARTLY]], WHOLE)
        least[view, poor[:, _WHOLLY]] = _NEVER
        learnt = _learnt_features(seen, terms, view, frequency[view], kin_frequency[view])
        features.append(np.concatenate([learnt, fixed], axis=1, dtype=np.float16))

    used = np.union1d(np.arange(trained), terms.label)
    lexicon["term_label"] = np.searchsorted(used, terms.label).astype(np.int32)
    lexicon["view_features"] = np.stack(features)
    lexicon["example_views"] = np.zeros(len(dataset.lengths) + 1, np.int32)  # From example -1.
    lexicon["example_views"][sample.examples + 1] = sample.folds
    return _indexed(_pruned(lexicon)), [labels[number] for number in used[trained:]]


def for_new_notes(lexicon: Lexicon) -> Lexicon:
    """Only the view that has learnt from every note."""
    first = {name: lexicon[name][:1] for name in ("view_least", "view_features", "example_views")}
    return _indexed(_pruned(lexicon | first))


def _pruned(lexicon: Lexicon) -> Lexicon:
    kept = lexicon["view_least"].min(axis=0) < _NEVER
    return (
        lexicon
        | {name: table[kept] for name, table in lexicon.items() if name.startswith("term_")}
        | {name: table[:, kept] for name, table in lexicon.items() if name.startswith("view_")}
    )


def _indexed(lexicon: Lexicon) -> Lexicon:
    """Lists each term under its heaviest concepts, until the rest could not make a hit."""
    concepts, least = lexicon["term_concepts"], lexicon["view_least"].min(axis=0)
    weights = lexicon["concept_facts"][concepts, WEIGHT]
    shares = weights / weights.sum(axis=1, keepdims=True)
    anchors = np.flatnonzero(np.cumsum(shares[:, ::-1], axis=1)[:, ::-1] >= least[:, None])
    anchors = anchors[np.argsort(concepts.ravel()[anchors], kind="stable")]
    starts = np.searchsorted(concepts.ravel()[anchors], np.arange(len(lexicon["concepts"]) + 1))
    return lexicon | {
        "term_shares": shares,
        "term_least": least,
        "anchors": anchors.astype(np.int32),
        "anchor_starts": starts.astype(np.int32),
    }


def _count(
    data: TrainingData,
    sample: Sample,
    lexicon: Lexicon,
    targets: sparse.csr_array,
    kin: sparse.csr_array,
    categories: np.ndarray,
) -> np.ndarray:
    """Examples by fold, term, kind of match and outcome."""
    tables = {name: tf.constant(table) for name, table in lexicon.items()}
    size = len(lexicon["term_label"])
    counts = np.zeros((sample.folds.max() + 1, size, 3, 5), np.int32)
    for batch in data.batches(sample.examples):
        words = matching.content_words(tables, batch)
        hits = matching.match(tables, words)
        extent = matching.extent(tables, words, hits)
        term, place = hits.term.numpy(), words.place.numpy()
        label, first, last = lexicon["term_label"][term], place[extent.first], place[extent.last]
        example = np.searchsorted(sample.examples, batch["examples"])[
            batch["owner"][first // CHUNK]
        ]
        right, always = lookup(targets, example, label), np.ones(len(term), bool)
        overlap = np.zeros(len(term), np.float32)
        overlap[right] = matching.overlap(
            label[right], first[right], last[right], batch["evidence"]
        )
        matches = [always, hits.coverage.numpy() >= WHOLE, extent.tight.numpy()]
        outcomes = [
            always,
            right,
            lookup(kin, example, categories[label]),
            overlap > 0,
            overlap == 1,
        ]

        pairs, pair = np.unique(example * size + term, return_inverse=True)
        seen = np.zeros((len(pairs), 3, 5), np.int32)
        hit, *cell = np.nonzero(np.stack(matches, 1)[:, :, None] & np.stack(outcomes, 1)[:, None])
        seen[pair[hit], *cell] = 1
        np.add.at(counts, (sample.folds[pairs // size], pairs % size), seen)
    return counts


def _learnt_features(
    seen: np.ndarray, terms: Terms, view: int, frequency: np.ndarray, kin_frequency: np.ndarray
) -> np.ndarray:
    notes, right = seen[..., _NOTES], seen[..., _LABEL]
    marked, votes, tight = terms.marked[view], terms.votes[view], notes[:, _TIGHTLY] + 1
    precisions = (seen[..., _LABEL:] + 0.1) / (notes[..., None] + 1)
    amounts = np.column_stack(
        [notes, right, notes - right, marked, votes, frequency, kin_frequency]
    )
    return np.column_stack(
        [
            np.log1p(amounts),
            precisions.reshape(len(seen), 3 * 4),
            right / (frequency[:, None] + 1),
            marked / tight,
            votes / tight,
            marked > 0,
            frequency == 0,
        ]
    )


def _fixed_features(terms: Terms, labels: Sequence[Label], data: TrainingData) -> np.ndarray:
    own, weights = data.dataset.descriptions, terms.weights
    facts = np.array([_label_facts(label, descriptions.title(label, own)) for label in labels])
    mass = weights.sum(axis=1)
    named = (terms.named * weights).sum(axis=1) / mass
    size = (weights > 0).sum(axis=1) / WIDTH
    return np.column_stack([facts[terms.label], terms.name_kinds, named, mass, size])


def _label_facts(label: Label, title: str) -> list[float]:
    """Coders favour some kinds of code, and keep others for a setting that a name leaves unsaid."""
    part = chapter(label).lower()
    return [
        *(word in title for word in ("unspecified", "other", "without")),
        min(len(label.code), 8) / 8,
        is_symptom(label),
        "injury" in part or "external" in part,
        "pregnancy" in part or "perinatal" in part,
        "factors" in part,
    ]
