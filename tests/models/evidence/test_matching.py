import numpy as np
import pytest
import tensorflow as tf

from icdcode.models.evidence.lexicon import matching
from icdcode.models.evidence.lexicon.build import _indexed
from icdcode.models.evidence.lexicon.matching import WIDTH
from icdcode.models.evidence.lexicon.words import Words

REACH = 8
PAIN, ABDOMEN, ACUTE, FILLER = 4, 5, 6, 7

# One term, anchored on its two heavier concepts.
TABLES = {
    "term_concepts": np.array([[ABDOMEN, PAIN, ACUTE, 0, 0, 0]], np.int32),
    "term_shares": np.array([[0.4, 0.35, 0.25, 0, 0, 0]], np.float32),
    "term_least": np.array([0.55], np.float32),
    "anchors": np.array([1, 0], np.int32),
    "anchor_starts": np.array([0, 0, 0, 0, 0, 1, 2, 2, 2], np.int32),
}


def match(*sentences):
    concepts = np.array([[c, 0] for words in sentences for c in words], np.int32).reshape(-1, 2)
    sentence = np.repeat(np.arange(len(sentences)), [len(words) for words in sentences])
    sentence = tf.constant(sentence, tf.int32)
    words = Words(tf.range(len(concepts)), tf.constant(concepts), *[sentence] * 11)
    return matching.match(TABLES, words, REACH)


def test_a_term_is_found_once_in_any_order_and_with_gaps():
    hits = match([ACUTE, PAIN, FILLER, ABDOMEN])
    assert hits.words.numpy()[:, :3].tolist() == [[3, 1, 0]]
    assert hits.coverage.numpy() == pytest.approx([1])


def test_part_of_a_term_counts_by_its_weight():
    assert match([PAIN, ACUTE], [ABDOMEN]).coverage.numpy() == pytest.approx([0.6])


def test_a_term_stays_within_its_sentence_and_its_reach():
    assert len(match([PAIN], [ABDOMEN]).term) == 0
    assert len(match([PAIN, *[FILLER] * REACH, ABDOMEN]).term) == 0
    assert len(match([PAIN, *[FILLER] * (REACH - 1), ABDOMEN]).term) == 1


def test_no_words_give_no_hits():
    assert match([]).words.shape == (0, WIDTH)


def test_blocks_give_the_same_hits_as_one_pass(monkeypatch):
    sentences = np.random.default_rng(0).integers(PAIN, FILLER + 1, (20, 6)).tolist()
    whole = match(*sentences)
    monkeypatch.setattr(matching, "BLOCK", 7)
    assert len(whole.term) > 20
    for expected, found in zip(whole, match(*sentences), strict=True):
        np.testing.assert_array_equal(found, expected)


def test_signatures_rule_out_no_hit():
    random = np.random.default_rng(0)
    concepts = np.array([random.choice(range(4, 150), WIDTH, replace=False) for _ in range(300)])
    concepts *= np.arange(WIDTH) < random.integers(1, WIDTH + 1, (300, 1))
    facts = np.append(0, np.linspace(2, 0.5, 149)).astype(np.float32)[:, None]
    concepts = np.take_along_axis(concepts, np.argsort(-facts[concepts, 0], axis=1), axis=1)
    tables = {"term_concepts": concepts.astype(np.int32), "concept_facts": facts}
    tables |= {
        "concepts": np.arange(150),
        "view_least": random.uniform(0.3, 1, (1, 300)).astype("f"),
    }
    tables = _indexed(tables)
    said = tf.constant(np.column_stack([random.integers(4, 150, 2000), np.zeros(2000)]), tf.int32)
    words = Words(tf.range(2000), said, *[tf.range(2000) // 12] * 11)
    quick = matching.match(tables, words, REACH)
    del tables["anchor_signatures"]
    assert np.any(quick.found.numpy().sum(axis=1) > 2)
    for expected, found in zip(matching.match(tables, words, REACH), quick, strict=True):
        np.testing.assert_array_equal(found, expected)


def test_overlap_spans_the_parts_of_a_mention_and_needs_its_label():
    evidence = np.array([[0, 3, 10, 10, 0], [0, 3, 13, 13, 0]])
    found = matching.overlap([3, 3, 3, 4], [10, 12, 20, 10], [13, 13, 21, 13], evidence)
    assert found.numpy().tolist() == [1, 0.5, 0, 0]


def test_past_the_limit_the_fullest_hits_are_kept(monkeypatch):
    monkeypatch.setattr(matching, "BLOCK", 2)
    monkeypatch.setattr(matching, "MOST_HITS", 2)
    hits = match([PAIN, ACUTE], [PAIN, ABDOMEN], [PAIN, ACUTE], [PAIN, ABDOMEN, ACUTE])
    assert hits.coverage.numpy() == pytest.approx([0.75, 1])
