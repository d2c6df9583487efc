import numpy as np
import pytest

from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon.mining import _vote


def vote(rounds):
    """Two notes have the label. Both have phrase A, and one has B, which two others have too."""
    occurs = np.array([[1, 1], [1, 0]], np.float32)
    views, notes_with, all_notes = np.ones((1, 2)), np.array([[2, 3]]), np.array([[100]])
    constants = Constants(mining_rounds=rounds, mined_votes=0)
    return _vote(occurs, views, notes_with, all_notes, np.ones(2, int), np.zeros(2), constants)[0]


def test_a_note_shares_its_vote_by_the_strength_of_its_phrases():
    a, b = (2 / 3) * (2 / 2), (1 / 4) * (1 / 2)  # Precision times recall.
    assert vote(1) == pytest.approx([a / (a + b + 0.02) + a / (a + 0.02), b / (a + b + 0.02)])


def test_later_rounds_starve_a_phrase_that_only_keeps_the_right_one_company():
    assert vote(3)[0] > 1.9
    assert vote(3)[1] < vote(1)[1] / 40
