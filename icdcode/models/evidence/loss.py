"""The default model's loss: one for each branch, and one that draws attention to marked words."""

import tensorflow as tf

from icdcode.layers.stream import Tensors
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.hit_attention import log_sum_exp
from icdcode.models.evidence.lexicon import matching

entropy = tf.nn.sigmoid_cross_entropy_with_logits

_NO_OVERLAP = 1e-3  # Keeps the logarithm finite for a hit that misses the marked words.


def loss(
    constants: Constants, caution: float, outputs: Tensors, batch: Tensors, _: tf.Tensor
) -> tf.Tensor:
    """Each example's loss. Label weights are left to `finish`, as calibration would undo them.

    `caution` is the price of moving a label's logit away from where the built-in model has it.
    """
    targets = batch["targets"]
    count, trained = tf.shape(targets)[0], targets.shape[1]
    logits = outputs.get("window_logits", targets[:, :0])
    of_windows = tf.reduce_sum(entropy(targets[:, : logits.shape[1]], logits), axis=1)

    # Only labels with a hit have a gradient, so the tens of thousands of others are left out.
    owner, label, score = (outputs[f"hit_{name}"] for name in ("owner", "label", "score"))
    stride = outputs["hits"].shape[-1]
    cells, cell = tf.unique(owner * stride + label)
    owner, own_label = cells // stride, cells % stride
    right = tf.gather_nd(targets, tf.stack([owner, tf.minimum(own_label, trained - 1)], axis=1))
    right = tf.where(own_label < trained, right, 0.0)

    def pooled(scores: tf.Tensor) -> tf.Tensor:
        return log_sum_exp(scores, cell, tf.size(cells))

    logits = pooled(score)
    of_hits = entropy(right, logits)
    of_hits += constants.alone_loss * entropy(right, pooled(outputs["hit_alone"]))
    if caution:
        of_hits += caution * entropy(
            tf.stop_gradient(tf.sigmoid(pooled(outputs["hit_start"]))), logits
        )

    # Where the coder marked evidence, attention should fall on the hits that coincide with it.
    overlap = matching.overlap(label, outputs["hit_first"], outputs["hit_last"], batch["evidence"])
    best = tf.math.unsorted_segment_max(overlap, cell, tf.size(cells))
    missed = logits - pooled(score + 2 * tf.math.log(overlap + _NO_OVERLAP))
    of_hits += constants.span_loss * best * missed
    return of_windows + tf.math.unsorted_segment_sum(of_hits, owner, count)
