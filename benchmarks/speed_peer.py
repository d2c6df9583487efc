"""LibMultiLabel's CAML at the thesis's size. `speed.py` runs this in the peer's own environment.

    speed_peer.py train NOTES LABELS STEPS MODEL      prints seconds as JSON
    speed_peer.py predict NOTES OUTPUT MODEL

The peer gets every advantage that is cheap: no Lightning, token ids made before the clock starts,
batches sorted by length, and no evidence in its output.
"""

import importlib.util
import itertools
import json
import re
import runpy
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

BATCH = 16
_WORD = re.compile(r"\w+")


def network(words: int, labels: int) -> Any:
    # The network's file needs only torch, while its package imports a dozen other libraries.
    package = importlib.util.find_spec("libmultilabel")
    assert package and package.origin, "pip install --no-deps libmultilabel"
    caml = runpy.run_path(str(Path(package.origin).parent / "nn/networks/caml.py"))["CAML"]
    return caml(0.3 * torch.randn(words + 2, 400), labels, [10], 75, 0.3)


def tokenise(text: str) -> list[str]:
    """Like LibMultiLabel's own rule, and dropping what ours drops so that both read as much."""
    return [word for word in _WORD.findall(text.lower()) if word.isalpha()]


def batches(notes: list[dict[str, Any]], numbers: dict[str, int]) -> Iterator[tuple[Any, Any]]:
    ids = [torch.tensor([numbers.get(word, 1) for word in tokenise(n["text"])]) for n in notes]
    order = sorted(range(len(notes)), key=lambda index: len(ids[index]))
    for start in range(0, len(order), BATCH):
        part = order[start : start + BATCH]
        yield (
            part,
            {"text": torch.nn.utils.rnn.pad_sequence([ids[i] for i in part], batch_first=True)},
        )


def train(path: str, labels: str, steps: str, model: str) -> None:
    with Path(path).open(encoding="utf-8") as lines:
        notes = [json.loads(line) for line in itertools.islice(lines, 5000)]
    counts = Counter(word for note in notes for word in tokenise(note["text"]))
    numbers = {word: i for i, word in enumerate((w for w in counts if counts[w] >= 5), 2)}
    codes = [
        code for code, _ in Counter(c for n in notes for c in n["codes"]).most_common(int(labels))
    ]
    net = network(len(numbers), int(labels))
    adam = torch.optim.Adam(net.parameters(), 1e-4, weight_decay=1e-6)
    times = []
    for part, batch in list(batches(notes[: BATCH * (int(steps) + 1)], numbers))[::-1]:
        targets = torch.zeros(BATCH, int(labels))
        targets[:, : len(codes)] = torch.tensor(
            [[c in notes[i]["codes"] for c in codes] for i in part]
        )
        started = time.perf_counter()
        adam.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            net(batch)["logits"], targets
        ).backward()
        adam.step()
        times.append(time.perf_counter() - started)
    torch.save({"numbers": numbers, "labels": int(labels), "weights": net.state_dict()}, model)
    step = sum(times[1:]) / int(steps)
    print(json.dumps({"rate": BATCH / step, "start": max(0, times[0] - step)}))


def predict(path: str, output: str, model: str) -> None:
    saved = torch.load(model, weights_only=True)
    net = network(len(saved["numbers"]), saved["labels"]).eval()
    net.load_state_dict(saved["weights"])
    with Path(path).open(encoding="utf-8") as lines, Path(output).open("w") as file:
        while notes := [json.loads(line) for line in itertools.islice(lines, 1024)]:
            for part, batch in batches(notes, saved["numbers"]):
                with torch.inference_mode():
                    values, labels = net(batch)["logits"].sigmoid().topk(10)
                for index, *best in zip(part, labels.tolist(), values.tolist(), strict=True):
                    notes[index]["codes"] = list(zip(*best, strict=True))
            file.writelines(json.dumps({"id": n["id"], "codes": n["codes"]}) + "\n" for n in notes)


if __name__ == "__main__":
    (train if sys.argv[1] == "train" else predict)(*sys.argv[2:])
