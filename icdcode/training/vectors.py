"""A vector for each word of a run's vocabulary, from word2vec or from the user's file."""

import hashlib
import logging
from collections.abc import Sequence

import numpy as np
from filelock import FileLock

from icdcode.records.dataset import VECTORS, Dataset
from icdcode.storage import private
from icdcode.storage.arrays import read_arrays, write_arrays
from icdcode.storage.errors import InputError
from icdcode.text.vocabulary import UNKNOWN, Vocabulary
from icdcode.training import word2vec
from icdcode.training.words import encode_texts
from tfrecords import reader, schema

_log = logging.getLogger(__name__)


def trained_vectors(
    dataset: Dataset, train: np.ndarray, numbers: np.ndarray, size: int, kind: str, dimensions: int
) -> np.ndarray:
    """Trains word2vec, or finds it in the data folder, where the trials of a search share it.

    `numbers` maps each of the dataset's words to a row, of which there are `size`.
    """
    key = hashlib.sha256(f"{dataset.text_digest} {size}".encode())
    key.update(np.sort(train).astype(np.int64).tobytes() + numbers.tobytes())
    folder = private.make_folder(dataset.folder.parent / VECTORS)
    path = folder / f"{kind}-{dimensions}-{key.hexdigest()[:16]}.npz"
    with FileLock(path.with_suffix(".lock"), mode=0o600):
        if not path.exists():
            _log.info("Training word2vec (%s, %d dimensions)", kind, dimensions)
            texts = [numbers[text[text > 0]] for text in _sample(dataset, train)]
            write_arrays(path, {"vectors": word2vec.train_vectors(texts, size, kind, dimensions)})
    return read_arrays(path, "Delete it and run again.")["vectors"]


def _sample(dataset: Dataset, train: np.ndarray) -> list[np.ndarray]:
    """Texts within word2vec's budget, evenly from all of them, in a fixed random order."""
    total = dataset.lengths[train].sum() + dataset.unlabelled_tokens
    records = reader.in_order(dataset.shards, dataset.mask(train))
    blocks = records.concatenate(reader.in_order(dataset.unlabelled_shards)).batch(256)
    random = np.random.default_rng(0)
    texts = [
        text.copy()
        for padded in map(schema.parse_tokens, blocks)
        for text in np.split(padded.values.numpy(), padded.row_splits.numpy()[1:-1])
        if random.random() * total < word2vec.MAX_TOKENS
    ]
    return [texts[i] for i in random.permutation(len(texts))]


def matched_vectors(
    vocabulary: Vocabulary, words: Sequence[str], found: np.ndarray, path: str
) -> np.ndarray:
    """The vectors `found` in a file, in the vocabulary's order. A word that it lacks has zeros."""
    encoded, lengths = encode_texts(vocabulary, words)
    single = np.flatnonzero(lengths == 1)
    numbers = encoded[np.cumsum(lengths)[single] - 1, 0]
    # Files list frequent words first, so the first spelling of a word is the best known.
    numbers, first = np.unique(numbers, return_index=True)
    vectors = np.zeros((vocabulary.size, found.shape[1]), np.float32)
    vectors[numbers] = found[single[first]]
    vectors[UNKNOWN] = 0
    if not vectors.any():
        raise InputError(f"{path} has no word of these notes. Give vectors of their language.")
    _log.info("%s has %d of %d words", path, vectors.any(axis=1).sum(), len(vectors) - 2)
    return vectors
