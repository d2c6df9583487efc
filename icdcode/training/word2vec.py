"""Word vectors: trained by gensim, or read from a word2vec or GloVe file."""

from collections.abc import Iterable, Iterator
from itertools import chain, compress
from pathlib import Path

import numpy as np

from icdcode.storage.errors import InputError

MAX_TOKENS = 20_000_000  # More text than this is sampled.
_WORK = 8_000_000  # Tokens times passes: a small corpus is read more often.
_PASSES = (2, 20)
_LONGEST_ITEM = 10_000  # gensim ignores the rest of a longer one.


def train_vectors(texts: list[np.ndarray], size: int, kind: str, dimensions: int) -> np.ndarray:
    """A row for each of `size` word numbers. Numbers below 2, padding and unknown, stay zero."""
    from gensim.models import Word2Vec

    vectors = np.zeros((size, dimensions), np.float32)
    counts = np.bincount(np.concatenate(texts), minlength=size)
    seen = np.flatnonzero(counts[2:]) + 2
    if len(seen) < 2:
        return vectors
    names = np.arange(size).astype(str).astype(object)
    # One worker, because several make the result differ from run to run.
    model = Word2Vec(vector_size=dimensions, sg=int(kind == "skipgram"), min_count=1, workers=1)
    model.build_vocab_from_freq(dict(zip(names[seen], counts[seen].tolist(), strict=True)))
    total = int(counts.sum())
    model.train(_Items(texts, names), total_words=total, epochs=passes(total))
    vectors[seen] = model.wv[names[seen]]
    return vectors


def passes(tokens: int) -> int:
    return int(np.clip(_WORK // tokens, *_PASSES))


class _Items(Iterable[list[str]]):
    def __init__(self, texts: list[np.ndarray], names: np.ndarray) -> None:
        self.texts, self.names = texts, names

    def __iter__(self) -> Iterator[list[str]]:
        for text in self.texts:
            for start in range(0, len(text), _LONGEST_ITEM):
                yield self.names[text[start : start + _LONGEST_ITEM]].tolist()


def read_vectors(path: Path) -> tuple[list[str], np.ndarray]:
    """Words and their vectors from word2vec's text or binary format, or from GloVe's."""
    from gensim import utils
    from gensim.models import KeyedVectors

    try:
        with utils.open(str(path.resolve()), "rb") as file:
            first, second = file.readline(), file.readline(1_000_000)
            header = len(first.split()) == 2 and all(part.isdigit() for part in first.split())
            size = int(first.split()[1]) if header else len(first.split()) - 1
            # The file's name cannot be trusted, so its first row tells text from binary.
            if header and not _is_text_row(second, size):
                found = KeyedVectors.load_word2vec_format(str(path.resolve()), binary=True)
                words, vectors = [word or "" for word in found.index_to_key], found.vectors
            else:
                lines = filter(bytes.strip, chain([] if header else [first], [second], file))
                rows = [_text_row(line, size) for line in lines]
                words, vectors = [word for word, _ in rows], np.stack([row for _, row in rows])
        whole = not header or len(words) == int(first.split()[0])
        if whole and vectors.size and np.isfinite(vectors).all():
            # No note's word holds a space, so such a vector could never be used.
            kept = np.array([len(word.split()) == 1 for word in words])
            return [*compress(words, kept)], vectors if kept.all() else vectors[kept]
    except (ValueError, EOFError, TypeError):
        pass
    raise InputError(
        f"{path} is not a whole word2vec or GloVe file. From gensim, write one with "
        "save_word2vec_format: its own format is a pickle, which is never loaded."
    )


def _text_row(line: bytes, size: int) -> tuple[str, np.ndarray]:
    """Splits from the right, since a few of GloVe's words, such as ". . .", hold spaces."""
    word, *values = line.rsplit(None, size)
    return word.decode(), np.array(values, np.float32).reshape(size)


def _is_text_row(line: bytes, size: int) -> bool:
    try:
        _text_row(line, size)
    except ValueError:
        return False
    return True


def standardise(vectors: np.ndarray) -> np.ndarray:
    """Zero mean and unit variance in each dimension, so that one learning rate suits any vectors.

    A word without a vector gets small random values, but for padding and the unknown word.
    """
    present = vectors.any(axis=1)
    result = 0.1 * np.random.default_rng(0).standard_normal(vectors.shape, np.float32)
    if present.sum() > 1:
        known = vectors[present]
        result[present] = (known - known.mean(axis=0)) / (known.std(axis=0) + 1e-8)
    result[:2] = 0
    return result
