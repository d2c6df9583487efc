"""The thesis's model in plain Keras, `Embedding` and `Conv1D`, at 50 labels. `speed.py` runs it.

Prints notes a second as JSON, for the model alone: token ids are ready before the clock starts.
"""

import itertools
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from icdcode.text.rules import token_rule
from icdcode.text.tokens import Tokeniser

BATCH, STEPS, LABELS = 16, 10, 50


def network(words: int, length: int) -> keras.Model:
    ids = keras.Input((length,), dtype="int32")
    vectors = layers.ZeroPadding1D((0, 9))(layers.Dropout(0.3)(layers.Embedding(words, 400)(ids)))
    features = layers.Conv1D(75, 10, activation="tanh")(vectors)
    scores = ops.where(ids[..., None] > 0, layers.Dense(LABELS, use_bias=False)(features), -1e9)
    logits = ops.sum(ops.softmax(scores, axis=1) * layers.Dense(LABELS)(features), axis=1)
    model = keras.Model(ids, logits)
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True))
    return model


def timed(one_pass: Callable[[], Any]) -> dict[str, float]:
    seconds = []
    for _ in range(2):
        started = time.perf_counter()
        one_pass()
        seconds.append(time.perf_counter() - started)
    return {"rate": BATCH * STEPS / seconds[1], "start": max(0, seconds[0] - seconds[1])}


def main(path: Path) -> None:
    tokeniser = Tokeniser(token_rule("thesis"))
    with path.open(encoding="utf-8") as lines:
        texts = [json.loads(line)["text"] for line in itertools.islice(lines, 5000)]
    notes = [tokeniser.split([text]).words for text in texts][: BATCH * STEPS]
    ids = keras.utils.pad_sequences(notes, padding="post")
    model, targets = network(len(tokeniser.words), ids.shape[1]), np.zeros((len(ids), LABELS))
    train = timed(lambda: model.fit(ids, targets, BATCH, verbose=0))
    print(json.dumps({"train": train, "predict": timed(lambda: model.predict(ids, BATCH, 0))}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
