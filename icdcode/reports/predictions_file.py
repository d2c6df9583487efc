"""Reads another system's predictions, in our JSON Lines, as scores of the held-out notes."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label, category, parse
from icdcode.corpus.files import name_of, text_lines
from icdcode.corpus.json_lines import json_values
from icdcode.metrics.scored import Scored, gold_in_order
from icdcode.reports.evidence_figures import Claims, Place
from icdcode.reports.held_out import HeldOut
from icdcode.storage.errors import InputError

USUAL_THRESHOLD = 0.5  # For a code that has a probability and does not say whether it is assigned.
_SHAPE = 'Write {"id": "a1", "codes": [{"code": "I10", "probability": 0.9, "assigned": true}]}.'
_OTHER_SYSTEM = "predicted codes of a system or kind that the notes are not read in"
_NO_NOTE = "predictions whose id no coded note has"

_log = logging.getLogger(__name__)


class FilePredictions(NamedTuple):
    scored: Scored  # Its `assigned` is the file's, at the threshold that it was read with.
    claims: dict[int, Claims]  # By the index of the example in the corpus.
    missing: int  # Examples that the file says nothing of.


class _Code(NamedTuple):
    label: Label
    probability: float
    assigned: bool
    place: Place | None  # Its first span.


def read_predictions(
    path: Path, notes: HeldOut, trained: Sequence[Label] = (), threshold: float | None = None
) -> FilePredictions:
    """`trained` are the labels to report apart. `threshold` overrules the file's `assigned`."""
    columns = {label: number for number, label in enumerate(trained)}
    scores: dict[int, tuple[np.ndarray, np.ndarray]] = {}
    claims: dict[int, Claims] = {}
    for index, codes in _predictions(path, notes, threshold):
        codes.sort(key=lambda code: code.probability)  # The best of a repeated code comes last.
        best = {columns.setdefault(code.label, len(columns)): code.probability for code in codes}
        scores[index] = np.array([*best], np.int32), np.array([*best.values()], np.float32)
        claims[index] = {code.label: code.place for code in codes if code.assigned}
    missing = len(notes.indices) - len(scores)
    if missing > len(scores):
        raise InputError(
            f"{name_of(path)} has predictions for only {len(scores):,} of the "
            f"{len(notes.indices):,} examples to score. Check that its ids are the notes', and "
            "give --notes only the predicted ones, or name a run whose test split they are."
        )

    gold = gold_in_order(notes.targets, notes.labels, list(columns))
    nothing = np.zeros(0, np.int32), np.zeros(0, np.float32)
    every = _matrix([scores.get(index, nothing) for index in notes.indices], len(columns))
    count = len(trained)
    scored = Scored(every[:, :count].toarray(), every[:, count:], gold, notes.patients)
    rows = (np.array([columns[x] for x in claims.get(i, ())], np.int32) for i in notes.indices)
    assigned = _matrix([(row, np.ones(row.size, np.int8)) for row in rows], gold.shape[1])
    changes = assigned - scored.reaching(threshold or USUAL_THRESHOLD).astype(np.int8)
    return FilePredictions(scored.checked(changes), claims, missing)


def _matrix(rows: list[tuple[np.ndarray, np.ndarray]], width: int) -> sparse.csr_array:
    """From each row's columns and values."""
    columns, values = map(np.concatenate, zip(*rows, strict=True))
    starts = np.cumsum([0, *(len(own) for own, _ in rows)])
    return sparse.csr_array((values, columns, starts), shape=(len(rows), width))


def _predictions(
    path: Path, notes: HeldOut, threshold: float | None
) -> Iterator[tuple[int, list[_Code]]]:
    """The codes of each held-out example that the file has, with its index in the corpus."""
    indices = {example.id: index for index, example in enumerate(notes.corpus.examples)}
    wanted, places, left_out = set(notes.indices), dict[str, str](), Counter[str]()
    for line, place in json_values(text_lines(path), name_of(path)):
        id, listed = (line.get("id"), line.get("codes")) if isinstance(line, dict) else (None, None)
        if not isinstance(id, str | int) or not isinstance(listed, list):
            raise InputError(f'{place}: a prediction needs an "id" and a list of "codes". {_SHAPE}')
        if (first := places.setdefault(str(id), place)) != place:
            raise InputError(f"{place} has the id of {first}. Give each example one prediction.")
        index = indices.get(str(id))
        left_out[_NO_NOTE] += index is None
        if index is not None and index in wanted:
            codes = [_code(given, str(id), place, notes, threshold) for given in listed]
            left_out[_OTHER_SYSTEM] += codes.count(None)
            yield index, [code for code in codes if code]
    for reason, count in (+left_out).items():
        _log.warning("Left out of %s: %s %s.", name_of(path), f"{count:,}", reason)


def _code(given: Any, id: str, place: str, notes: HeldOut, threshold: float | None) -> _Code | None:
    """None for a code of a system that is not being scored. A misspelt code is a wrong code."""
    fields = given if isinstance(given, dict) else {"code": given}
    text, system = fields.get("code"), fields.get("system")
    probability, assigned = fields.get("probability"), fields.get("assigned")
    if not isinstance(text, str):
        raise InputError(f"{place}: a code must be text, since a number loses zeros. {_SHAPE}")
    if not isinstance(assigned, bool | None):
        raise InputError(f'{place}: "assigned" must be true or false. {_SHAPE}')
    if probability is None:
        probability = float(assigned is not False)
    elif not isinstance(probability, int | float) or not 0 <= probability <= 1:
        raise InputError(f'{place}: "probability" must be a number from 0 to 1. {_SHAPE}')
    if threshold or assigned is None:
        assigned = bool(np.float32(probability) >= (threshold or USUAL_THRESHOLD))

    systems = [name for name in notes.corpus.systems if system in (None, name)]
    if not systems:
        return None
    readings = [label for name in systems if (label := parse(text, name))]
    if len(readings) > 1:  # As in ICD-9, where 3891 is a diagnosis and a procedure.
        readings = [label for label in readings if label.code == text.strip().upper()]
        if len(readings) != 1:
            raise InputError(
                f'{place}: a code fits both {" and ".join(systems)}. Add its "system".'
            )
    label = readings[0] if readings else Label(systems[0], text)
    label = category(label) if notes.level == "category" else label
    try:
        spans = (fields.get("evidence") or [])[:1]
        first = [(str(s.get("note", id)), int(s["start"]), int(s["end"])) for s in spans]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f'{place}: "evidence" must list spans with "start" and "end".') from None
    return _Code(label, probability, assigned, first[0] if first else None)
