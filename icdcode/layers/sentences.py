"""Reads a stream as sentences: a GRU and attention over words, then a GRU over sentences."""

from typing import Any

import keras
import tensorflow as tf

from icdcode.layers.kernels import padded_size
from icdcode.layers.packed_gru import PackedGRU

# Lists of drugs or results run on without a full stop; cutting them bounds the recurrence.
LONGEST_SENTENCE = 50


def split_sentences(tokens: tf.Tensor, breaks: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The places of a stream's real tokens once flattened, and the number of each's sentence."""
    places = tf.cast(tf.where(tf.reshape(tokens, [-1]) > 0)[:, 0], tf.int32)
    ends = tf.gather(tf.reshape(breaks, [-1]), places) == 2
    ends |= tf.concat([places, [-1]], axis=0)[1:] != places + 1  # A cut note ends a sentence too.
    whole = tf.cumsum(tf.cast(ends, tf.int32), exclusive=True)
    step = tf.range(tf.size(places)) - tf.searchsorted(whole, whole)
    return places, tf.cumsum(tf.cast(step % LONGEST_SENTENCE == 0, tf.int32)) - 1


@keras.saving.register_keras_serializable("icdcode")
class SentenceReader(keras.layers.Layer):
    """The two encoders of HA-GRU (Baumel et al. 2018).

    h = BiGRU(a sentence's words);  a = softmax(v · tanh(W h + b));  s = aᵀ h;  G = BiGRU(all s).

    Inputs: rows for `PackedGRU`, (words, 6 × units); tokens and breaks, (chunks, CHUNK); and each
    chunk's example. The outputs suit `LabelAttention`, with a sentence for a chunk:

        features        G, (sentences, 1, 2 × units)
        real            0 where a sentence is only padding, (sentences, 1)
        sentence_owner  each sentence's example, (sentences,)
        sentence        each token's sentence, (chunks, CHUNK)
        word_scores     log a, (chunks, CHUNK)
    """

    def build(self, rows_shape: Any) -> None:
        self.units = units = rows_shape[-1] // 6
        self.word_gru, self.sentence_gru = PackedGRU(), PackedGRU()
        self.hidden = keras.layers.Dense(units, "tanh")
        self.query = keras.layers.Dense(1, use_bias=False)
        self.project = keras.layers.Dense(6 * units)
        sizes = [6, 6, 2, 1, 2]
        parts = [self.word_gru, self.sentence_gru, self.hidden, self.query, self.project]
        for part, size in zip(parts, sizes, strict=True):
            part.build((None, size * units))

    def call(
        self, rows: tf.Tensor, tokens: tf.Tensor, breaks: tf.Tensor, owner: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        places, sentence = split_sentences(tokens, breaks)
        count = tf.reduce_max(tf.pad(sentence + 1, [[0, 1]]))
        words = self.word_gru(rows, tf.gather(tf.reshape(tokens, [-1]), places), sentence)
        scores = _log_softmax(self.query(self.hidden(words)), sentence, count)
        vectors = tf.math.unsorted_segment_sum(tf.exp(scores) * words, sentence, count)
        firsts = tf.gather(places, tf.searchsorted(sentence, tf.range(count)))
        sentence_owner = tf.gather(owner, firsts // tokens.shape[1])
        features = self.sentence_gru(self.project(vectors), tf.range(count), sentence_owner)

        def lay(values: tf.Tensor) -> tf.Tensor:
            flat = tf.scatter_nd(places[:, None], values, [tf.size(tokens)])
            return tf.reshape(flat, (-1, tokens.shape[1]))

        padding = [0, padded_size(count + 1, 256) - count]
        return {
            "features": tf.pad(features, [padding, [0, 0]])[:, None],
            "real": tf.pad(tf.ones_like(firsts), [padding])[:, None],
            "sentence_owner": tf.pad(sentence_owner, [padding]),
            "sentence": lay(sentence),
            "word_scores": lay(scores[:, 0]),
        }

    def compute_output_spec(self, rows: Any, tokens: Any, *_: Any, **__: Any) -> dict[str, Any]:
        return {
            "features": keras.KerasTensor((None, 1, rows.shape[-1] // 3)),
            "real": keras.KerasTensor((None, 1), "int32"),
            "sentence_owner": keras.KerasTensor((None,), "int32"),
            "sentence": keras.KerasTensor(tokens.shape, "int32"),
            "word_scores": keras.KerasTensor(tokens.shape),
        }


def _log_softmax(scores: tf.Tensor, sentence: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    highest = tf.math.unsorted_segment_max(tf.stop_gradient(scores), sentence, count)
    scores -= tf.gather(highest, sentence)
    totals = tf.math.unsorted_segment_sum(tf.exp(scores), sentence, count)
    return scores - tf.gather_nd(tf.math.log(totals), sentence[:, None])
