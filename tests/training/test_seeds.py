import statistics

import pytest

import icdcode
from icdcode import InputError
from icdcode.config.settings import Output
from icdcode.corpus.demo import generate
from icdcode.training.seeds import describe_seeds


def test_seeds_repeat_a_run_and_more_can_be_added(tmp_path):
    flags = {"notes": list(generate(40)), "model": "kim_cnn", "run_dir": tmp_path / "run"}
    flags |= {"embedding_dim": 4, "num_filters": 4, "epochs": 1, "top": 5}
    two = icdcode.fit(seeds=2, **flags)
    three = icdcode.fit(seeds=[0, 1, 7], **flags)
    assert (three["seeds"], three["runs"][:2]) == ([0, 1, 7], two["runs"])
    figures = [run["test"]["calibration_error"] for run in three["runs"]]
    assert len(set(figures)) == 3
    assert three["test"]["calibration_error"] == pytest.approx(statistics.mean(figures))
    assert three["spread"]["test"]["calibration_error"] == pytest.approx(statistics.stdev(figures))
    assert "Test notes of 3 seeds" in describe_seeds(three)
    assert icdcode.load(tmp_path / "run/seed_7").run.settings["seed"] == 7


@pytest.mark.parametrize("flags", [{"seeds": (1,)}, {"seeds": (4, 4)}, {"seeds": (3,), "folds": 2}])
def test_seeds_that_give_no_spread_are_refused(flags):
    with pytest.raises(InputError, match="--seeds"):
        Output(**flags)
