"""The whole path from raw text to probabilities, as a SavedModel that needs TensorFlow alone."""

from pathlib import Path

import tensorflow as tf

from icdcode.inference.coder import Coder
from icdcode.inference.scorer import forward
from icdcode.layers import stream
from icdcode.storage import private
from icdcode.storage.scratch import scratch_folder
from icdcode.text import graph_tokens


def write_saved_model(coder: Coder, output: Path) -> None:
    """`output`, which must not exist or be empty, appears only when it is whole."""
    run, scorer = coder.run, coder.scorer

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, name="text")], autograph=False)
    def serve(text: tf.Tensor) -> dict[str, tf.Tensor]:
        texts = tf.concat([text, [""]], axis=0)  # So that an empty batch is no special case.
        words, marks, lengths = graph_tokens.split(coder.vocabulary.rule, texts)
        distinct, index = tf.unique(words)
        encoded = tf.gather(coder.vocabulary.encode(distinct), index)
        owner = tf.range(tf.size(texts))
        batch = stream.pack(encoded, marks, lengths, owner, -tf.ones_like(owner), scorer.reading)
        return {
            "probabilities": forward(scorer.network, batch)["probabilities"][:-1],
            "codes": tf.constant([label.code for label in run.labels]),
            "systems": tf.constant([label.system for label in run.labels]),
            "threshold": tf.constant(run.threshold, tf.float32),
        }

    module = tf.Module()
    module.weights = list(serve.get_concrete_function().variables)
    output.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with scratch_folder(output.parent) as scratch:
        folder = private.make_folder(scratch / "model")
        try:
            tf.saved_model.save(module, str(folder), signatures={"serving_default": serve})
        except tf.errors.OpError as error:
            raise OSError(f"{output} cannot be written ({error.message})") from None
        if output.exists():
            output.rmdir()
        folder.rename(output)
