"""Counts how each term fares in the labelled notes, and whether they keep to the guidelines."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.layers.stream import Tensors
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon import matching
from icdcode.models.evidence.lexicon.graphs import as_arrays, traced
from icdcode.models.evidence.lexicon.hits import find_hits
from icdcode.models.evidence.lexicon.ops import Tables
from icdcode.models.evidence.lexicon.phrases import lookup
from icdcode.models.evidence.lexicon.sample import Sample
from icdcode.models.evidence.lexicon.words import COLUMNS
from icdcode.text.names import DENIED, FAMILY, HISTORICAL, HYPOTHETICAL, PRESENT, STATUSES

# An example is counted by how well the term matched, and by what its coder gave.
MATCHES = ("partly", "wholly", "tightly", "affirmed")
OUTCOMES = ("notes", "label", "category", "overlaps", "coincides")
NOT_CODED = (DENIED, HISTORICAL, FAMILY, HYPOTHETICAL)  # By the guidelines.
INPUTS = (*COLUMNS, "owner", "examples")

_TELLING_NOTES, _TELLING_PRECISION = 3, 0.5  # A term this good tells how statuses are coded.


class Counts(NamedTuple):
    by_fold: np.ndarray  # Examples, (folds, terms, MATCHES, OUTCOMES).
    # (terms, STATUSES, 2): examples that have the term whole with that status, and those of them
    # that have its label. Other statuses count only where nothing affirms the label.
    by_status: np.ndarray


def count(
    sample: Sample, lexicon: Tables, targets: sparse.csr_array, kin: sparse.csr_array, reach: int
) -> Counts:
    """`kin` says which categories each example has."""
    size = len(lexicon["term_label"])
    by_fold = np.zeros((len(sample.views), size, len(MATCHES), len(OUTCOMES)), np.int32)
    by_status = np.zeros((size, len(STATUSES), 2), np.int32)
    tables = {name: tf.constant(table) for name, table in lexicon.items()}

    for batch in sample.batches():
        stream = {name: batch[name] for name in (*INPUTS, "evidence")}
        example, term, label, status, whole, tight, overlap = as_arrays(
            _hits(tables, stream, reach)
        )
        example = np.searchsorted(sample.examples, example)
        right, always = lookup(targets, example, label), np.ones(len(term), bool)
        affirmed = whole & ~np.isin(status, NOT_CODED)
        related = lookup(kin, example, lexicon["label_category"][label])
        matches = np.stack([always, whole, tight, affirmed], axis=1)
        outcomes = np.stack(
            [always, right, related, right & (overlap > 0), right & (overlap == 1)], 1
        )

        pairs, pair = np.unique(example * size + term, return_inverse=True)
        seen = np.zeros((len(pairs), len(MATCHES), len(OUTCOMES)), np.int32)
        hit, *cell = np.nonzero(matches[:, :, None] & outcomes[:, None])
        seen[pair[hit], *cell] = 1
        np.add.at(by_fold, (sample.folds[pairs // size], pairs % size), seen)

        cells = example * targets.shape[1] + label
        alone = np.flatnonzero(whole & (affirmed | ~np.isin(cells, cells[affirmed])))
        alone = alone[np.unique(pair[alone] * len(STATUSES) + status[alone], return_index=True)[1]]
        np.add.at(by_status, (term[alone], status[alone]), outcomes[alone, :2])
    return Counts(by_fold, by_status)


@traced
def _hits(tables: Tables, stream: Tensors, reach: int) -> list[tf.Tensor]:
    words, found = find_hits(tables, stream, reach)
    found = found.rows(tf.where(~found.as_history)[:, 0])
    first, last = (tf.gather(words.place, edge) for edge in (found.first, found.last))
    overlap = matching.overlap(found.label, first, last, stream["evidence"])
    whole, tight = found.hits.coverage >= matching.WHOLE, found.extent.tight
    example = tf.gather(stream["examples"], found.owner)
    return [example, found.hits.term, found.label, found.standing, whole, tight, overlap]


def overruled(by_status: np.ndarray, constants: Constants) -> list[int]:
    """The statuses that the guidelines do not code, and this corpus clearly does."""
    notes, right = by_status[:, PRESENT].T
    precision = right / np.maximum(notes, 1)
    telling = (notes >= _TELLING_NOTES) & (precision >= _TELLING_PRECISION)
    if_present = precision[telling] @ by_status[telling, :, 0]
    coded = by_status[telling, :, 1].sum(axis=0)
    clear = (if_present >= constants.overruling_findings) & (
        coded >= constants.overruling_share * if_present
    )
    return [status for status in NOT_CODED if clear[status]]
