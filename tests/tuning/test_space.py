import pytest

from icdcode.config.settings import Hyperparameters
from icdcode.storage.errors import InputError
from tuning.space import Ranges, dimensions, with_values

CNN = Hyperparameters(model="attention_cnn")


def starts(hyper, **ranges):
    return {axis.name: axis.start for axis in dimensions(hyper, Ranges(**ranges))}


def test_the_search_starts_from_the_thesis():
    thesis = {"dropout": 0.5, "learning_rate": 0.001, "filter_size": 5, "num_filters": 100}
    assert starts(CNN) == thesis


def test_a_start_outside_its_range_moves_to_the_nearer_end():
    found = starts(CNN, num_filters_range=(8, 16), dropout_range=(0.6, 0.7))
    assert (found["num_filters"], found["dropout"]) == (16, 0.6)


def test_a_setting_with_its_own_flag_stays_fixed():
    hyper = Hyperparameters(model="attention_cnn", dropout=0.1)
    assert "dropout" not in starts(hyper)
    trial = with_values(hyper, starts(hyper))
    assert (trial.dropout, trial.filter_size) == (0.1, (5,))


def test_a_model_without_filters_searches_the_rest():
    assert list(starts(Hyperparameters(model="ha_gru"))) == ["dropout", "learning_rate"]


@pytest.mark.parametrize(
    ("hyper", "ranges", "message"),
    [
        ({"model": "sparse_linear"}, {}, "nothing to search"),
        ({"model": "ha_gru"}, {"filter_size_range": (2, 3)}, "cannot use --filter_size_range"),
        ({"model": "ha_gru", "dropout": 0.1, "learning_rate": 0.1}, {}, "nothing is left"),
        ({"dropout": 0.1}, {"dropout_range": (0.1, 0.2)}, "Give one of them"),
        ({}, {"dropout_range": (0.5, 0.1)}, "lowest,highest"),
        ({}, {"dropout_range": (0.5,)}, "lowest,highest"),
        ({}, {"learning_rate_range": (0.0, 0.1)}, "must be from"),
    ],
)
def test_a_space_that_makes_no_sense_is_refused(hyper, ranges, message):
    with pytest.raises(InputError, match=message):
        starts(Hyperparameters(**hyper), **ranges)
