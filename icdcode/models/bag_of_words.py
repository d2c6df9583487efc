"""What the two linear models share: tf-idf features, a network around them, and evidence."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from icdcode.layers.pooling import LOWEST
from icdcode.layers.stream import Tensors
from icdcode.layers.tf_idf import NO_PAIR, TfIdf, pair_keys, terms_of
from icdcode.models.contract import Candidates, TrainingData, assemble, chunk_peaks, word_table
from icdcode.text.vocabulary import FEWEST_PATIENTS, UNKNOWN

_PAIR_TOKENS = 10_000_000  # Pairs are chosen from about this many training tokens.
_LIKELY = 0.05  # A code this likely may be assigned on its frequency alone, and must show a span.


class BagOfWords:
    """Tf-idf over words and up to `most_pairs` pairs of them, fitted on the training examples."""

    def __init__(self, data: TrainingData, most_pairs: int = 0) -> None:
        from sklearn.feature_extraction.text import TfidfTransformer

        from icdcode.models.one_vs_rest import Split

        self.data, self.words = data, data.vocabulary.size
        train, dev = np.sort(data.partition.train), np.sort(data.partition.dev)
        cut = data.settings["max_tokens"]
        pairs = self._frequent_pairs(train, cut)[:most_pairs] if most_pairs else np.zeros(0)
        self.pairs = np.append(np.sort(pairs).astype(np.int64), NO_PAIR)
        counts = self._counts(train, cut)
        weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        self.idf = weighting.idf_ = np.where(counts.sum(axis=0) > 0, weighting.idf_, 0)
        self.train, self.dev = (
            Split(weighting.transform(part, copy=False), sparse.csc_array(data.targets[rows]))
            for part, rows in [(counts, train), (self._counts(dev), dev)]
        )

    def network(self, output: Callable[[Any], Any]) -> keras.Model:
        """A network that gives `output` each example's tf-idf vector."""
        layer = TfIdf(self.words, len(self.pairs))

        def read(rows: Any, stream: Tensors) -> Tensors:
            return layer(rows, *(stream[x] for x in ("tokens", "words", "owner", "examples")))

        table = word_table(self.idf[: self.words, None])
        network = assemble(table, read, lambda pooled: output(pooled["bag"]), pooled=["bag"])
        layer.set_weights([self.pairs, self.idf[self.words :]])
        return network

    def _frequent_pairs(self, examples: np.ndarray, cut: int) -> np.ndarray:
        """Keys of the pairs that several patients have, the most widespread first."""
        dataset = self.data.dataset
        one_each = np.sort(examples[np.unique(dataset.patients[examples], return_index=True)[1]])
        sample = one_each[:: 1 + dataset.lengths[one_each].sum() // _PAIR_TOKENS]
        seen = []
        for words, owner in self._streams(sample, cut):
            keys, starts = pair_keys(words).numpy(), np.flatnonzero(np.diff(owner.ravel())) + 1
            seen += [np.unique(own[own > 0]) for own in np.split(keys, starts)]
        keys, counts = np.unique(np.concatenate(seen), return_counts=True)
        return keys[np.argsort(-counts, kind="stable")[: np.sum(counts >= FEWEST_PATIENTS)]]

    def _counts(self, examples: np.ndarray, cut: int = 0) -> sparse.csr_array:
        """How often each example has each known term."""
        blocks, pairs = [], tf.constant(self.pairs)
        for words, owner in self._streams(examples, cut):
            terms = terms_of(words, pairs, self.words).numpy()
            known = terms > UNKNOWN
            rows = np.broadcast_to(owner, terms.shape)[known]
            shape = owner.max() + 1, self.words + len(self.pairs)
            # In 32 bits, a large corpus takes half the memory.
            cells = rows.astype(np.int32), terms[known].astype(np.int32)
            blocks.append(sparse.csr_array((np.ones(len(rows), np.float32), cells), shape))
        return sparse.vstack(blocks, format="csr")

    def _streams(self, examples: np.ndarray, cut: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Batches of words, with each one's example. Words past `cut` become padding."""
        for batch in self.data.batches(examples):
            words = batch["words"].copy()
            owner = np.broadcast_to(batch["owner"][:, None], words.shape)
            if cut:
                own = owner[words > 0]
                words[words > 0] *= np.arange(len(own)) - np.searchsorted(own, own) < cut
            yield words, owner


def strongest_terms(
    weights: tf.Tensor, batch: Tensors, labels: tf.Tensor, width: int = 1
) -> Candidates:
    """The words, or with `width` 2 the pairs, that add most to each label's logit.

    `weights` are those of the term at each place, (chunks, CHUNK, K).
    """
    added = weights * batch["shares"][:, width - 1, :, None]
    likely = tf.gather(batch["probabilities"], labels, batch_dims=1) >= _LIKELY
    last_resort = tf.where(tf.gather(likely, batch["owner"]), -50.0 * width, LOWEST)[:, None]
    scores = tf.where(added > 0, tf.math.log(added), last_resort + added)
    return chunk_peaks(scores, batch, tf.gather(labels, batch["owner"]), width)
