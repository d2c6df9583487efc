import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from icdcode.storage.errors import InputError
from icdcode.training.word2vec import read_vectors, train_vectors

WORDS, VECTORS = ["fever", "riñón"], np.array([[1, 2, 3], [4, 5, 6.5]], np.float32)


@pytest.mark.parametrize("kind", ["cbow", "skipgram"])
def test_words_past_gensims_item_limit_are_learnt_and_runs_repeat(kind):
    random = np.random.default_rng(0)
    topics = [random.integers(low, low + 200, 500) for low in [2] * 20 + [202] * 20]
    texts = [np.concatenate(topics)]
    vectors = train_vectors(texts, 402, kind, 8)
    assert np.linalg.norm(vectors[202:], axis=1).min() > 0.5  # They start below 0.36.
    np.testing.assert_array_equal(vectors, train_vectors(texts, 402, kind, 8))


@pytest.mark.parametrize("form", ["text", "binary", "glove", "gzip"])
def test_each_format_reads_alike_whatever_its_name(tmp_path, form):
    keyed, path = KeyedVectors(3), tmp_path / "vectors.bin"
    keyed.add_vectors(WORDS, VECTORS)
    keyed.save_word2vec_format(str(path), binary=form == "binary", write_header=form != "glove")
    if form == "gzip":
        content, path = path.read_bytes(), tmp_path / "vectors.txt.gz"
        path.write_bytes(gzip.compress(content))
    words, vectors = read_vectors(path)
    assert dict(zip(words, vectors.tolist(), strict=True)) == {
        "fever": [1, 2, 3],
        "riñón": [4, 5, 6.5],
    }


@pytest.mark.parametrize(
    "content", [b"", b"3 2\nfever 1 2\n", b"a note, not vectors\n", b"\x80\x04"]
)
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "vectors").write_bytes(content)
    with pytest.raises(InputError, match="not a whole word2vec or GloVe file"):
        read_vectors(tmp_path / "vectors")


def test_a_glove_word_with_spaces_is_passed_over(tmp_path):
    (tmp_path / "glove.txt").write_text("a 1 2\n. . . 3 4\nb 5 6\n")
    words, vectors = read_vectors(tmp_path / "glove.txt")
    assert (words, vectors.tolist()) == (["a", "b"], [[1, 2], [5, 6]])
