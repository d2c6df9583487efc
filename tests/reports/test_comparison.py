import numpy as np
import pytest
from scipy import sparse

from icdcode.metrics.scored import Scored
from icdcode.metrics.tally import Tally, interval
from icdcode.reports.comparison import holm, paired, same_examples, shared_rows

RANDOM = np.random.default_rng(0)
GOLD = RANDOM.random((200, 6)) < 0.3
SCORES = (0.3 * GOLD + 0.7 * RANDOM.random(GOLD.shape)).astype(np.float32)


def scored(scores=SCORES, gold=GOLD):
    return Scored(scores, sparse.csr_array((200, 0)), sparse.csr_array(gold), np.arange(200))


def test_a_run_does_not_differ_from_itself_with_its_labels_reordered():
    first, second = scored(), scored(SCORES[:, ::-1], GOLD[:, ::-1])
    assert same_examples(first, second)
    for figure in paired(Tally(first, 0.5), Tally(second, 0.5)).values():
        assert [*figure["interval"], figure["p"]] == pytest.approx([0, 0, 1])


def test_pairing_finds_a_gain_that_separate_intervals_would_hide():
    mended = SCORES.copy()
    mended[:10] = GOLD[:10]
    first, second = Tally(scored(), 0.5), Tally(scored(mended), 0.5)
    gain = paired(first, second)["micro_f1"]
    assert gain["second"] < interval(first.resampled()["micro_f1"], gain["first"])[1]
    assert gain["difference"] == pytest.approx(gain["second"] - gain["first"])
    assert gain["interval"][0] > 0
    assert gain["p"] < 0.01


def test_other_notes_are_told_apart():
    assert not same_examples(scored(), scored(gold=GOLD[::-1]))


def test_one_patient_proves_no_gain():
    first, second = (Tally(scored(x).rows(np.arange(1)), 0.5) for x in (1 - SCORES, GOLD))
    assert paired(first, second)["micro_f1"]["p"] == 1


def test_shared_examples_are_found_in_any_order_and_equal_ones_pair_off():
    first, second = shared_rows([np.array([7, 8, 7, 9]), np.array([5, 7, 9, 7, 7])])
    assert (first.tolist(), second.tolist()) == ([0, 2, 3], [1, 3, 2])


def test_holms_correction_has_its_worked_values():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
