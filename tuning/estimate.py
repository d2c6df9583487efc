"""A rough time for each cell of a grid, before anything has run.

The rates were measured with 50 labels on an AMD EPYC (Zen 5): the networks' on long notes and two
cores, and the others on CodiEsp and one. Each is in seconds per million tokens, as a constant
and a slope per dimension of the word vectors.
"""

from icdcode.records.dataset import Dataset
from icdcode.training import word2vec
from tuning.cells import Cell

_WORD2VEC = {"cbow": (0.7, 0.0021), "skipgram": (2.0, 0.008)}
_EPOCH = {
    "logistic": (1.0, 0.01),
    "attention_cnn": (1.05, 0.0027),
    "kim_cnn": (0.6, 0.004),
    "ha_gru": (11.9, 0.005),
}
_SECONDS_TO_BUILD_AND_SAVE = 4
_USUAL_EPOCHS = 30


def estimate(cells: dict[Cell, Dataset], folds: int) -> dict[Cell, float]:
    """Seconds for each cell. The first cell to need a set of word vectors pays for them."""
    seconds: dict[Cell, float] = {}
    embedded = set()
    for cell, dataset in cells.items():
        level, model, embedding, size = cell.key
        tokens = int(dataset.lengths.sum() * (1 - 1 / folds) * 0.9)
        epochs = min(cell.hyper.resolved().get("epochs", 1), _USUAL_EPOCHS)
        work = [(tokens * epochs, _EPOCH.get(model, _EPOCH["attention_cnn"]))]
        if (vectors := (level, dataset.rule.name, embedding, size)) not in embedded:
            embedded.add(vectors)
            sample = min(tokens + dataset.unlabelled_tokens, word2vec.MAX_TOKENS)
            work.append((sample * word2vec.passes(max(sample, 1)), _WORD2VEC[embedding]))
        fit = sum(count / 1e6 * (constant + slope * size) for count, (constant, slope) in work)
        seconds[cell] = folds * (_SECONDS_TO_BUILD_AND_SAVE + fit)
    return seconds


def spell_duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} seconds"
