"""Settles, in training, which checks a corpus keeps to and which threshold suits them."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from icdcode.codes.label import Label
from icdcode.metrics.ranking import at_least, count_at_least
from icdcode.metrics.scored import Scored
from icdcode.rules.case import Case
from icdcode.rules.checks import BEST_CODE, Rules, broken_rules

# Coders who follow the guidelines break a rule with well under this share of their codes.
_BROKEN_SHARE, _FEWEST_BROKEN = 0.01, 5
# A check may cost this many right codes, or what chance would explain, and still be kept. It is
# what makes a corpus of few notes lean to the guidelines.
_LEEWAY = 1.5
_GRID_POINTS = 256
_SMOOTHING = 0.1  # The kernel's width, as a share of the spread of gold codes' logits.
_HIGHEST = 0.999

_log = logging.getLogger(__name__)


class HeldOut(NamedTuple):
    """Examples that the model has not learnt from. Their cases reach down to `lowest`."""

    scored: Scored
    cases: Sequence[Case]
    gold: Sequence[Collection[Label]]
    lowest: float


def kept_by_coders(checks: Sequence[str], coded: Sequence[Sequence[Label]]) -> list[str]:
    """Drops the checks that the corpus's own sets of codes break, and says which."""
    broken = Counter(rule.check for labels in coded for rule in broken_rules(labels, checks))
    total = sum(map(len, coded))
    overruled = [x for x in checks if broken[x] >= max(_FEWEST_BROKEN, _BROKEN_SHARE * total)]
    for name in overruled:
        share = f"{broken[name] / total:.1%}"
        _log.info("The corpus overrules the check %s: %s of its codes break it.", name, share)
    return [name for name in checks if name not in overruled]


def kept_on_held_out(
    rules: Rules, held_out: HeldOut, threshold: float, doubtful: Collection[str] = ()
) -> Rules:
    """Drops, worst first, the checks whose changes lower micro-F1, and says which.

    The `doubtful` ones must raise it. All must, in a corpus that codes denied findings: its coders
    tag mentions, and so the guidelines say nothing of what they will do.
    """
    while True:
        changes, f1 = _judged_changes(rules, held_out, threshold)
        # To first order, F1 gains 1 - F1/2 from a right code and loses F1/2 from a wrong one.
        gains = {x: [sign * (right - f1 / 2) for sign, right in changes[x]] for x in rules.checks}
        harmful = [
            name
            for name, own in gains.items()
            if -sum(own) > max(_LEEWAY, math.hypot(*own)) or (name in doubtful and sum(own) <= 0)
        ]
        if not harmful:
            return rules
        worst = min(harmful, key=lambda name: sum(gains[name]))
        if not changes[worst]:
            _log.info("No held-out note shows a gain from the checks %s.", ", ".join(harmful))
            return replace(rules, checks=tuple(x for x in rules.checks if x not in harmful))
        wrong = sum(right != (sign > 0) for sign, right in changes[worst])
        _log.info(
            "The corpus overrules the check %s: on held-out notes, its coders disagree with %d of "
            "the check's %d changes.",
            *(worst, wrong, len(changes[worst])),
        )
        rules = replace(rules, checks=tuple(name for name in rules.checks if name != worst))
        doubtful = rules.checks if worst == "denied" else doubtful


def _judged_changes(
    rules: Rules, held_out: HeldOut, threshold: float
) -> tuple[dict[str, list[tuple[int, bool]]], float]:
    """Each check's changes, as 1 or -1 and whether the code is gold; and the resulting F1."""
    changes = defaultdict(list)
    hits, total = 0, len(_reachable(held_out.scored))
    for case, gold in zip(held_out.cases, held_out.gold, strict=True):
        outcome = rules.apply(case, threshold, principal=False)
        hits += sum(label in gold for label in outcome.assigned)
        total += len(outcome.assigned)
        for sign, changed in ((-1, outcome.withheld), (1, outcome.added)):
            for label, change in changed.items():
                changes[change.check].append((sign, label in gold))
    return changes, 2 * hits / max(total, 1)


def _reachable(scored: Scored) -> np.ndarray:
    """The scores of the gold codes that the model has. No threshold can win the others."""
    return scored.gold_scores()[scored.gold.indices < scored.emitted]


class CheckedCounts:
    """How many codes are assigned, and how many rightly, at any threshold with the checks on.

    A note's best code is left out, since a user who sets a threshold does not get it.
    """

    def __init__(self, rules: Rules, held_out: HeldOut) -> None:
        rules = replace(rules, checks=tuple(name for name in rules.checks if name != BEST_CODE))
        self._scored, self._lowest = held_out.scored, held_out.lowest
        self._gold_scores = _reachable(self._scored)
        # As the threshold falls past a probability, the checks' net effect on both counts moves.
        steps = [(0.0, 0, 0)]
        for case, gold in zip(held_out.cases, held_out.gold, strict=True):
            codes_before = hits_before = 0
            for value in dict.fromkeys(c.probability for c in case.candidates.values()):
                if value < held_out.lowest:
                    break
                _, withheld, added, _ = rules.apply(case, value, principal=False)
                codes = len(added) - len(withheld)
                hits = sum(x in gold for x in added) - sum(x in gold for x in withheld)
                steps.append((value, codes - codes_before, hits - hits_before))
                codes_before, hits_before = codes, hits
        self._steps = np.array(sorted(steps, reverse=True))
        self.changed = bool(self._steps[:, 1:].any())

    def at(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        thresholds = thresholds.astype(np.float32)
        passed = np.searchsorted(-self._steps[:, 0], -thresholds, "right")
        codes, hits = np.pad(self._steps[:, 1:].cumsum(axis=0), [(1, 0), (0, 0)])[passed].T
        return (
            codes + count_at_least(self._scored, thresholds),
            hits + at_least(self._gold_scores, thresholds),
        )

    def best_threshold(self) -> float:
        """The peak of smoothed micro-F1, moved to halfway between the two scores around it."""
        logits = np.linspace(logit(self._lowest), logit(_HIGHEST), _GRID_POINTS)
        codes, hits = self.at(expit(logits))
        f1 = 2 * hits / np.maximum(codes + len(self._gold_scores), 1)
        known = logit(self._gold_scores[self._gold_scores > 0].clip(1e-6, 1 - 1e-6))
        spread = known.std() if len(known) else 0
        width = max(_SMOOTHING * spread / abs(logits[1] - logits[0]), 0.1)
        peak = expit(logits[gaussian_filter1d(f1, width, mode="nearest").argmax()])
        values = self._steps[:, 0]
        below = values.max(where=values < peak, initial=self._lowest)
        return float((below + values.min(where=values >= peak, initial=1)) / 2)

    def precision_curve(self, unchecked: dict[str, Any]) -> dict[str, Any]:
        """Takes the curve without checks, and gives the same thresholds' figures with them."""
        thresholds = np.array(unchecked["threshold"])
        codes, hits = self.at(thresholds)
        some, reachable = codes > 0, len(self._gold_scores)
        return {
            "threshold": thresholds[some].tolist(),
            "precision": (hits[some] / codes[some]).tolist(),
            "recall": np.minimum(hits[some] / max(1, reachable), 1).tolist(),
        }
