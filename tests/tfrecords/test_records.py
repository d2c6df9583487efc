import dataclasses

import numpy as np
import pytest
import tensorflow as tf

from tfrecords import reader, schema, writer


def record(number):
    ends = np.array([number + 1])
    return schema.Record(np.arange(1, number + 2), ends[:0], ends, ends, ends, ends[:0], number, 7)


@pytest.fixture
def shards(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "SHARD_RECORDS", 16)
    return writer.write_shards(tmp_path, "notes", map(record, range(40)))


def numbers(records):
    return schema.example_number(next(iter(records.batch(99)))).numpy().tolist()


def test_records_come_back_in_order_and_padded_to_a_bucket(shards):
    parsed = schema.parse(next(iter(reader.in_order(shards).batch(99))))
    assert len(shards) == 3
    assert parsed["tokens"].to_list()[2] == [1, 2, 3] + [0] * 29
    assert parsed["tokens"].row_lengths().numpy().tolist() == [32] * 32 + [64] * 8
    assert parsed["note_ends"].values.numpy().tolist() == list(range(1, 41))


def test_a_shuffle_holds_each_wanted_record_once_in_the_seeds_order(shards):
    wanted = np.arange(40) % 3 == 0
    first, again, other = (numbers(reader.shuffled(shards, wanted, seed)) for seed in (1, 1, 2))
    assert first == again != other
    assert sorted(first) == sorted(other) == list(range(0, 40, 3))


def test_marks_come_back_whole_beside_records_that_have_none():
    marked = dataclasses.replace(record(2), marks=np.array([32, 0, 2**30 + 4]))
    before_marks = tf.train.Example().SerializeToString()
    serialised = [schema.serialise(record(0)), schema.serialise(marked), before_marks]
    assert schema.parse(serialised)["marks"].to_list() == [[], [32, 0, 2**30 + 4], []]
    assert schema.parse(serialised[:1])["marks"].to_list() == [[]]
