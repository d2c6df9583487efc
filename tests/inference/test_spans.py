import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdcode.inference.spans import MOST_SPANS, Found, best_spans

# The code's index or -1, the first token and the length.
CANDIDATE = st.tuples(st.integers(-1, 1), st.integers(0, 70), st.integers(1, 5))


@given(st.lists(CANDIDATE, max_size=30))
def test_each_code_shows_its_strongest_spans_that_do_not_overlap(candidates):
    key, first, length = np.array(candidates, int).reshape(-1, 3).T
    falling = -np.arange(len(key), dtype=np.float32) / 100
    limits = np.array([MOST_SPANS, 1])
    kept, weights = best_spans(Found(0 * key, key, first, first + length - 1, falling), key, limits)

    for code, limit in enumerate(limits):
        expected, covered = [], set()
        for place, (own, start, size) in enumerate(candidates):
            if own == code and covered.isdisjoint(range(start, start + size)):
                covered.update(range(start, start + size))
                expected.append(place)
        assert kept[key[kept] == code].tolist() == expected[:limit]
        assert weights[key[kept] == code].sum() == pytest.approx(int(bool(expected)), abs=1e-3)
