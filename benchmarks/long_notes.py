"""Long notes of real text for timing: Ohsumed abstracts joined at random, no two notes alike.

Each abstract is given made-up ICD-9 codes with a Zipf-like spread, so that there is something to
learn. Such notes show how fast a model is, never how accurate.
"""

import gzip
import json
from pathlib import Path

import numpy as np

from icdcode.codes.catalogue import catalogue


def write_long_notes(
    ohsumed: Path, output: Path, count: int, codes: int = 0, words: int = 1500, seed: int = 0
) -> None:
    """Notes of about `words` words, not counting numbers; with no `codes` they are unlabelled."""
    with gzip.open(ohsumed, "rt", encoding="utf-8") as lines:
        abstracts = [json.loads(line)["text"] for line in lines]
    sizes = [sum(not any(map(str.isdigit, word)) for word in text.split()) for text in abstracts]
    own: list[list[str]] = [[] for _ in abstracts]
    fixed = np.random.default_rng(0)
    for rank, code in enumerate(fixed.permutation(sorted(catalogue("icd9_diagnosis")))[:codes]):
        for abstract in fixed.integers(len(abstracts), size=max(1, 1500 // (rank + 5))):
            own[abstract].append(str(code))

    random, seen, half = np.random.default_rng(seed), set[tuple[int, ...]](), np.mean(sizes) / 2
    with output.open("w", encoding="utf-8") as file:
        while len(seen) < count:
            parts, size = list[int](), 0
            while size < words - half:
                parts.append(int(random.integers(len(abstracts))))
                size += sizes[parts[-1]]
            if tuple(parts) not in seen:
                seen.add(tuple(parts))
                note = {"id": f"n{len(seen)}", "text": "\n".join(abstracts[i] for i in parts)}
                labels = (
                    {"codes": sorted({code for i in parts for code in own[i]})} if codes else {}
                )
                file.write(json.dumps(note | labels) + "\n")
