"""Scores a model, through the path that prediction takes, or another system's predictions."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from icdcode.codes.label import Label, category
from icdcode.codes.release import load_code_set
from icdcode.codes.tabular import using
from icdcode.config.choice import ModelChoice
from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source
from icdcode.inference.loading import load_coder
from icdcode.metrics.figures import measure
from icdcode.metrics.scored import Scored, gold_in_order
from icdcode.reports.evidence_figures import (
    Claims,
    claims_of,
    count_evidence,
    evidence_figures,
    gold_places,
)
from icdcode.reports.held_out import HeldOut, Run, held_out
from icdcode.reports.predictions_file import USUAL_THRESHOLD, read_predictions
from icdcode.reports.scope import Scope
from icdcode.rules.scoring import changes
from icdcode.storage.errors import InputError
from icdcode.storage.formats import FORMAT_VERSION

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

_log = logging.getLogger(__name__)


def evaluate_run(source: Source, use: ModelChoice, scope: Scope | None = None) -> dict[str, Any]:
    """Figures in the shape of `metrics.json`, under the name of the split that was scored."""
    run = Run.chosen(use)
    notes = read_held_out(source, [run], scope or Scope())
    coder = load_coder(use)
    figures = measure(score(coder, notes), coder.run.threshold, closed=run.closed)
    if marked := _with_evidence(notes):
        predictions = coder.stream(map(notes.corpus.admission, marked), top_k=0)
        claims = (claims_of(prediction["codes"]) for prediction in predictions)
        _add_evidence(figures, notes, zip(marked, claims, strict=True), run.trained_labels)
    about: dict[str, Any] = {"checks": list(coder.rules.checks), "code_set": run.info.code_set}
    about["built_in"] = not use.run_dir
    return _report(run.info.model, coder.run.threshold, notes, figures) | about


def evaluate_predictions(
    source: Source, path: Path, scope: Scope, run_dir: str = "", threshold: float | None = None
) -> dict[str, Any]:
    """As `evaluate_run`. A run lends its split, level and labels, and is not loaded."""
    runs = [Run.open(run_dir)] if run_dir else []
    notes = read_held_out(source, runs, scope)
    trained = runs[0].trained_labels if runs else []
    scored, claims, missing = read_predictions(path, notes, trained, threshold)
    figures = measure(scored, threshold or USUAL_THRESHOLD, closed=any(x.closed for x in runs))
    marked = _with_evidence(notes)
    if marked and any(any(own.values()) for own in claims.values()):
        _add_evidence(figures, notes, ((i, claims.get(i, {})) for i in marked), trained)
    return _report(path.name, threshold, notes, figures) | {"without_prediction": missing}


def read_held_out(source: Source, runs: Sequence[Run], scope: Scope) -> HeldOut:
    """Reads the notes in the runs' code systems, and chooses those to score."""
    levels = {*(run.info.level for run in runs), *filter(None, [scope.level])} or {"code"}
    if len(levels) > 1:
        raise InputError("Codes cannot be scored against categories. Use one --level for all.")
    systems = [system for run in runs[:1] for system in run.info.systems]
    with using(load_code_set(runs[0].folder) if runs else None):
        corpus = read_corpus(source, labelled=True, systems=systems)
    for reason, count in corpus.left_out.items():
        _log.info("Left out: %s %s.", f"{count:,}", reason)
    notes = held_out(corpus, runs, levels.pop(), scope.split)
    if any(set(notes.labels).isdisjoint(run.info.labels) for run in runs):
        raise InputError(
            f"The model knows none of the codes in {source.notes}. Check --run_dir, --kinds and "
            "--code_system."
        )
    return notes


def score(coder: "Coder", notes: HeldOut) -> Scored:
    """The model's probabilities, and what its checks withhold and add."""
    labels = coder.run.labels
    admissions = map(notes.corpus.admission, notes.indices)
    probabilities, untrained, outcomes = coder.score_and_check(admissions)
    gold = gold_in_order(notes.targets, notes.labels, labels)
    scored = Scored(probabilities, untrained, gold, notes.patients)
    return scored.checked(changes(outcomes, [*labels, *notes.labels]))


def _report(
    model: str, threshold: float | None, notes: HeldOut, figures: dict[str, Any]
) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "model": model,
        **notes.facts,
        "threshold": threshold,
        "split": notes.split,
        notes.split: figures,
    }


def _with_evidence(notes: HeldOut) -> list[int]:
    """The examples whose evidence can be judged: none, or all but the coded ones with no span."""
    examples = notes.corpus.examples
    if not any(examples[index].evidence for index in notes.indices):
        return []
    return [i for i in notes.indices if examples[i].evidence or not examples[i].labels]


def _add_evidence(
    figures: dict[str, Any],
    notes: HeldOut,
    claimed: Iterable[tuple[int, Claims]],
    trained: Sequence[Label],
) -> None:
    """Adds the evidence figures over the trained labels, if there are any, and over all codes."""
    corpus, apart = notes.corpus, set(trained)
    at_level = category if notes.level == "category" else lambda label: label
    of_trained, of_all = Counter[str](), Counter[str]()
    for index, claims in claimed:
        example = corpus.examples[index]
        gold = set(map(at_level, example.labels or ()))
        parts = (part._replace(label=at_level(part.label)) for part in example.evidence)
        places = gold_places(parts, [note.id for note in corpus.admission(index).notes])
        of_all += count_evidence(claims, places, gold)
        claims = {label: claims[label] for label in claims.keys() & apart}
        of_trained += count_evidence(claims, {x: places[x] for x in places.keys() & apart}, gold)
    figures |= evidence_figures(of_trained if trained else of_all)
    figures["all_codes"] |= evidence_figures(of_all)
