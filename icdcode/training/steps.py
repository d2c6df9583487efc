"""Training steps, for one device or many. Each depends only on the seed and its own number."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from icdcode.layers import kernels
from icdcode.layers.stream import Tensors
from icdcode.models.contract import Built, apply
from icdcode.training.adam import RowAdam
from icdcode.training.batches import with_keys
from icdcode.training.data import RunData
from tfrecords import reader

_AVERAGED = 16  # Snapshots within the span of the average. Each one walks the whole table.


class Steps:
    """A network with its optimiser, the average of its weights, and its stream of batches."""

    def __init__(
        self,
        built: Built,
        data: RunData,
        strategy: tf.distribute.Strategy,
        label_weights: np.ndarray,
    ) -> None:
        network, self.untrained = built.network, built.untrained
        self.loss = built.loss or data.architecture.loss
        self.network, self.data, self.strategy = network, data, strategy
        self.label_weights = label_weights.astype(np.float32)
        settings, architecture = data.settings, data.architecture
        self.batcher = data.batcher  # Made now, since it cannot be made while tracing.
        self.per_epoch = math.ceil(len(data.partition.train) / settings["batch_size"])
        self.weights = [weight.value for weight in network.trainable_weights]
        rates = [
            settings["learning_rate"] * architecture.rates.get(weight.path.split("/")[-2], 1)
            for weight in network.trainable_weights
        ]
        with strategy.scope():
            self.adam = RowAdam(self.weights, rates, settings["l2"], architecture.weight_decay)
            self.averages = (
                [tf.Variable(w) for w in self.weights] if architecture.average_epochs else []
            )
        self.state = _moving_state(network)
        self.variables = [
            *self.weights,
            *self.state,
            *self.adam.means,
            *self.adam.squares,
            *self.averages,
        ]
        self._step = tf.function(self._take_step, autograph=False)
        self._average = tf.function(self._take_average, autograph=False)

    def run(self, first: int) -> Iterator[float]:
        """Takes steps from number `first` on, without end, and yields the summed loss of each."""
        with kernels.compiled(self.data.compiled):
            batches = iter(self.batches_from(first))
            step = self._step.get_concrete_function(batches)
        average = self._average.get_concrete_function(tf.TensorSpec([]))
        span = self.data.architecture.average_epochs * self.per_epoch
        every = max(4, int(span / _AVERAGED))
        for taken in itertools.count(first + 1):
            loss = float(step(batches))
            if self.averages and (taken % every == 0 or taken % self.per_epoch == 0):
                average(tf.constant(min(1.0, every / min(span, 1 + taken / 2))))
            yield loss

    def batches_from(self, first: int) -> tf.data.Dataset:
        dataset, settings = self.data.dataset, self.data.settings
        wanted = dataset.mask(self.data.partition.train)

        def one_epoch(epoch: tf.Tensor) -> tf.data.Dataset:
            seed = settings["seed"] * 2**31 + epoch
            return reader.shuffled(dataset.shards, wanted, seed).batch(settings["batch_size"])

        as_written = tf.autograph.experimental.do_not_convert
        epoch, done = divmod(first, self.per_epoch)
        records = tf.data.Dataset.range(epoch, 2**31).flat_map(as_written(one_epoch)).skip(done)
        return records.enumerate(first).map(as_written(self._make_slices)).prefetch(2)

    def _make_slices(self, step: tf.Tensor, records: tf.Tensor) -> tuple[tf.Tensor, Any]:
        """Each replica's share of a batch. One with no example repeats one, at no weight."""
        settings, replicas = self.data.settings, self.strategy.num_replicas_in_sync
        size, slices = tf.size(records), []
        for replica in range(replicas):
            own = records[tf.minimum(replica, size - 1) :: replicas]
            batch = self.batcher.labelled(own, settings["max_tokens"])
            batch["counts"] = tf.cast(replica < size, tf.float32)
            batch["size"] = tf.cast(size, tf.float32)
            slices.append(with_keys(batch, settings["seed"], step))
        return step, tuple(slices)

    def _take_step(self, batches: Iterator[Any]) -> tf.Tensor:
        step, slices = next(batches)
        own = self.strategy.experimental_distribute_values_from_function(
            lambda context: slices[context.replica_id_in_sync_group]
        )
        loss, gradients = self.strategy.run(self._gradients, args=(own,))
        with self.strategy.scope():
            self.adam.apply(gradients, step)
        return self.strategy.reduce("SUM", loss, axis=None)

    def _gradients(self, batch: Tensors) -> tuple[tf.Tensor, list[Any]]:
        with tf.GradientTape() as tape:
            outputs = apply(self.network, batch, training=True)
            losses = self.loss(outputs, batch, tf.constant(self.label_weights))
            loss = tf.reduce_sum(losses) * batch["counts"]
            mean = loss / batch["size"]
        return loss, tape.gradient(mean, self.weights)

    def _take_average(self, share: tf.Tensor) -> None:
        for average, weight in zip(self.averages, self.weights, strict=False):  # There may be none.
            average.assign_add(share * (weight - average))


def _moving_state(layer: keras.layers.Layer) -> list[tf.Variable]:
    """Variables that training may change without a gradient, such as batch normalisation's means.

    A frozen layer has none, so a large fixed table stays out of checkpoints if its layer is frozen.
    """
    if isinstance(layer, keras.Model):
        return [variable for inner in layer.layers for variable in _moving_state(inner)]
    return [variable.value for variable in layer.non_trainable_variables if layer.trainable]
