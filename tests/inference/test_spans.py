import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdcode.inference.spans import MOST_SPANS, Found, best_spans
from icdcode.text.notes import Note

NOTES = [Note("a", "abcdefghij" * 4), Note("b", "klmnopqrst" * 4)]
# The code's index or -1, the note, the start and the length.
CANDIDATE = st.tuples(st.integers(-1, 1), st.integers(0, 1), st.integers(0, 35), st.integers(1, 5))


@given(st.lists(CANDIDATE, max_size=30))
def test_each_code_shows_its_strongest_spans_that_do_not_overlap(candidates):
    key, note, start, length = np.array(candidates, int).reshape(-1, 4).T
    falling = -np.arange(len(key), dtype=np.float32) / 100
    limits = np.array([MOST_SPANS, 1])
    shown = best_spans(Found(note, key, start, start + length, falling), key, limits, NOTES)

    for code, spans in enumerate(shown):
        expected, covered = [], set()
        for own, index, first, size in candidates:
            characters = {(index, at) for at in range(first, first + size)}
            if own == code and not characters & covered:
                covered |= characters
                expected.append((NOTES[index].id, first, NOTES[index].text[first : first + size]))
        assert [(s["note"], s["start"], s["text"]) for s in spans] == expected[: limits[code]]
        assert sum(span["weight"] for span in spans) == pytest.approx(int(bool(spans)), abs=1e-3)
