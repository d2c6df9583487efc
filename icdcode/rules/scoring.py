"""Carries what the checks decided into the matrices that figures are computed from."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.rules.case import Outcome


def changes(outcomes: Sequence[Outcome], columns: Iterable[Label]) -> sparse.csr_array:
    """-1 for each withheld code and 1 for each added one, for `Scored.checked`.

    `columns` are the model's labels and then the corpus's, as `gold_in_order` lays them out. An
    added code that is in neither gets a further column.
    """
    numbers = {label: number for number, label in enumerate(dict.fromkeys(columns))}
    cells = [
        (row, numbers.setdefault(label, len(numbers)), sign)
        for row, outcome in enumerate(outcomes)
        for sign, labels in ((-1, outcome.withheld), (1, outcome.added))
        for label in labels
    ]
    rows, places, signs = np.array(cells, np.int64).reshape(-1, 3).T
    shape = (len(outcomes), len(numbers))
    return sparse.csr_array((signs.astype(np.int8), (rows, places)), shape=shape)
