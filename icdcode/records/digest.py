"""Tells whether two corpora are the same, whatever files they came from."""

import hashlib

from icdcode.corpus.read import Corpus


def corpus_digest(corpus: Corpus) -> str:
    """Covers texts, codes, patients and splits, in order: all that decides a split."""
    digest = hashlib.sha256()
    for index, example in enumerate(corpus.examples):
        about = (example.id, example.patient, example.split, sorted(example.labels or ()))
        digest.update(ascii(about).encode())
        for note in corpus.admission(index).notes:
            digest.update(note.text.encode("utf-8", "surrogatepass") + b"\0")
    return digest.hexdigest()
