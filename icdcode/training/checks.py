"""Settles a run's checks and threshold, and applies them to its validation and test records."""

import itertools
import logging
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras
import numpy as np
from scipy.special import expit, logit

from icdcode.codes.label import OTHER, Label
from icdcode.inference.cases import read_cases
from icdcode.inference.scorer import Wanted
from icdcode.metrics.ranking import count_at_least
from icdcode.metrics.scored import Scored
from icdcode.metrics.thresholds import choose_threshold, precision_curve, threshold_for
from icdcode.models.contract import Finished
from icdcode.rules.case import MOST_IN_RESERVE, RESERVE, Candidate, Case
from icdcode.rules.checks import ADDING, BEST_CODE, CONTEXT_CHECKS, Rules, official_checks
from icdcode.rules.principal import learn_order
from icdcode.rules.scoring import changes
from icdcode.rules.settle import CheckedCounts, HeldOut, kept_by_coders, kept_on_held_out
from icdcode.training.data import RunData

_MOST_CODED = 3000  # Training examples whose codes are checked. More would not change the verdict.
# With the checks on, thresholds are tried down to this share of the best one without them, or
# until they would assign this many times as many codes.
_LOWEST_SHARE, _MOST_GROWTH = 0.25, 2
_MOST_BELOW = 80  # Codes of a held-out note below the first threshold whose evidence is read.
_USUAL_THRESHOLD_NOTES = 30  # A model's usual threshold weighs as much as this many notes.

_log = logging.getLogger(__name__)


class Settled(NamedTuple):
    rules: Rules
    threshold: float
    precision_curve: dict[str, Any]


class Checker:
    """For a finished network, whose outputs are `labels`."""

    def __init__(self, data: RunData, network: keras.Model, labels: Sequence[Label]) -> None:
        self._data, self._network, self._labels = data, network, labels
        self._choice = data.settings.get("rules", "auto")

    def settle(self, finished: Finished) -> Settled:
        target = self._data.settings["target_precision"]
        held_out = finished.held_out
        threshold, curve = choose_threshold(held_out, target), precision_curve(held_out)
        if target is None:
            threshold = _near_usual(threshold, finished)
        rules = Rules(self._candidate_checks(), first_listed=self._learnt_order())
        if not rules.checks:
            return Settled(rules, threshold, curve)

        examples = self._held_out(held_out, threshold)
        if self._choice == "auto":
            # Only the default model's spans are whole phrases. Another's are a word or two.
            doubtful = () if self._data.settings["model"] == "evidence_cnn" else ("words_spent",)
            rules = kept_on_held_out(rules, examples, threshold, doubtful)
        _log.info("Checks on the codes: %s.", ", ".join(rules.checks) or "none")
        counts = CheckedCounts(rules, examples)
        if counts.changed:
            curve = counts.precision_curve(curve)
            if target is None:
                threshold = _near_usual(counts.best_threshold(), finished)
            elif curve["precision"]:
                threshold = threshold_for(curve, min(target, max(curve["precision"])))
        return Settled(rules, threshold, curve)

    def check(self, scored: Scored, settled: Settled) -> Scored:
        """The scores with the changes that prediction would make to the assigned codes."""
        rules, threshold = settled.rules, settled.threshold
        if not rules.checks:
            return scored
        cases = self._cases(scored, Wanted(threshold, rules.floor(threshold), MOST_IN_RESERVE, 0))
        outcomes = [rules.apply(case, threshold, principal=False) for case in cases]
        return scored.checked(changes(outcomes, [*self._labels, *self._data.dataset.labels]))

    def _candidate_checks(self) -> tuple[str, ...]:
        dataset, settings = self._data.dataset, self._data.settings
        systems = {label.system for label in self._labels}
        if self._choice == "none" or (self._choice == "auto" and systems == {OTHER}):
            return ()
        checks = official_checks(systems, dataset.task["level"])
        if not dataset.rule.cues:  # Its records carry no status or section.
            checks = tuple(name for name in checks if name not in CONTEXT_CHECKS)
        if settings["target_precision"] is not None:
            checks = tuple(name for name in checks if name != BEST_CODE)
        if self._choice == "official":
            return checks
        # A model that must keep to a list of labels gets no check that could add another.
        allowed = [name for name in checks if not (dataset.closed and name in ADDING)]
        coded = self._gold(self._data.partition.train[:_MOST_CODED])
        return tuple(kept_by_coders(allowed, coded))

    def _learnt_order(self) -> dict[str, float]:
        dataset, train = self._data.dataset, self._data.partition.train
        train = train[dataset.first_labels[train] >= 0]
        firsts = (dataset.labels[number] for number in dataset.first_labels[train])
        return learn_order(
            [*dict.fromkeys([first, *labels])]
            for first, labels in zip(firsts, self._gold(train), strict=True)
        )

    def _gold(self, examples: np.ndarray) -> list[list[Label]]:
        dataset = self._data.dataset
        targets = dataset.targets[examples]
        labels = [dataset.labels[number] for number in targets.indices.tolist()]
        return [labels[start:stop] for start, stop in itertools.pairwise(targets.indptr)]

    def _held_out(self, scored: Scored, threshold: float) -> HeldOut:
        assert scored.numbers is not None
        tried = np.geomspace(threshold, _LOWEST_SHARE * threshold, 16, dtype=np.float32)
        counts = count_at_least(scored, tried)
        lowest = float(tried[counts <= _MOST_GROWTH * counts[0]][-1])
        cases = self._cases(scored, Wanted(threshold, lowest * RESERVE, _MOST_BELOW, 0))
        return HeldOut(scored, cases, list(map(set, self._gold(scored.numbers))), lowest)

    def _cases(self, scored: Scored, wanted: Wanted) -> list[Case]:
        """The probabilities of `scored` with the finished network's evidence.

        The two differ where `scored` is of a network that had not yet learnt from these examples.
        """
        assert scored.numbers is not None
        read = {
            number: case
            for tokens, ranked in self._data.ranked(self._network, scored.numbers, wanted)
            for number, case in zip(
                tokens[4].tolist(),
                read_cases(ranked, tokens, self._labels, wanted.floor),
                strict=True,
            )
        }
        cases = []
        for row, number in enumerate(scored.numbers.tolist()):
            known, sections = read[number]
            candidates = {
                label: Candidate(value, known[label].mentions if label in known else ())
                for label, value in self._likeliest(scored, row, wanted)
            }
            cases.append(Case(candidates, sections))
        return cases

    def _likeliest(self, scored: Scored, row: int, wanted: Wanted) -> list[tuple[Label, float]]:
        own = slice(*scored.untrained.indptr[row : row + 2])
        values = np.append(scored.probabilities[row], scored.untrained.data[own])
        columns = np.append(
            np.arange(scored.trained), scored.trained + scored.untrained.indices[own]
        )
        likely = np.flatnonzero(values >= np.float32(wanted.floor))
        most = np.sum(values >= np.float32(wanted.threshold)) + wanted.reserve
        best = likely[np.argsort(-values[likely], kind="stable")][:most]
        return [(self._labels[columns[place]], values.item(place)) for place in best]


def _near_usual(threshold: float, finished: Finished) -> float:
    """A few notes say little, so the threshold then stays near the model's usual one."""
    if finished.usual_threshold is None:
        return threshold
    pull = _USUAL_THRESHOLD_NOTES / (_USUAL_THRESHOLD_NOTES + finished.held_out.examples)
    return float(expit(pull * logit(finished.usual_threshold) + (1 - pull) * logit(threshold)))
