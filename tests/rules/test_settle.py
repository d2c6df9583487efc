import numpy as np
import pytest
from scipy import sparse

from icdcode.codes.label import CM, Label
from icdcode.metrics.scored import Scored
from icdcode.rules.case import Candidate, Case, Mention
from icdcode.rules.checks import CHECKS, Rules
from icdcode.rules.settle import CheckedCounts, HeldOut, kept_by_coders, kept_on_held_out

GOUT, ASTHMA, BEYOND = (Label(CM, code) for code in ("M10.9", "J45.909", "L40.0"))


def held_out(notes, gout, denied_asthma, gold):
    """Notes that affirm gout and deny asthma, with these probabilities. The model lacks BEYOND."""
    candidates = {
        GOUT: Candidate(gout, (Mention(0, 0, "present", None),)),
        ASTHMA: Candidate(denied_asthma, (Mention(5, 5, "denied", None),)),
    }
    case = Case(dict(sorted(candidates.items(), key=lambda pair: -pair[1].probability)))
    truth = np.tile([label in gold for label in (GOUT, ASTHMA, BEYOND)], (notes, 1))
    probabilities = np.tile([gout, denied_asthma], (notes, 1))
    scored = Scored(probabilities, sparse.csr_array((notes, 0)), truth, np.arange(notes))
    return HeldOut(scored, [case] * notes, [gold] * notes, lowest=0.125)


def test_few_notes_keep_to_the_guidelines_and_many_overrule_them():
    def kept(notes):
        examples = held_out(notes, 0.75, 0.625, {GOUT, ASTHMA})
        return kept_on_held_out(Rules(CHECKS), examples, 0.5).checks

    assert kept(2) == CHECKS
    assert kept(20) == ()


def test_a_corpus_that_follows_the_guidelines_keeps_every_check():
    assert kept_on_held_out(Rules(CHECKS), held_out(20, 0.75, 0.625, {GOUT}), 0.5).checks == CHECKS


def test_a_check_that_the_corpuss_own_codes_break_is_dropped():
    coded = [[Label(CM, "M54.5"), GOUT]] * 5
    assert set(CHECKS) - set(kept_by_coders(CHECKS, coded)) == {"incomplete"}
    assert kept_by_coders(CHECKS, coded[:4]) == list(CHECKS)


def test_the_threshold_and_its_curve_count_checked_codes_that_the_model_can_reach():
    counts = CheckedCounts(Rules(CHECKS), held_out(10, 0.25, 0.75, {GOUT, BEYOND}))
    assert counts.best_threshold() < 0.25
    curve = counts.precision_curve({"threshold": [0.2, 0.5]})
    assert curve == {"threshold": [0.2], "precision": [1.0], "recall": [pytest.approx(1)]}
