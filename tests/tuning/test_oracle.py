import keras_tuner
import numpy as np
import pytest

from benchmarks.search import FUNCTIONS
from tuning.oracle import ExpectedImprovementOracle


@pytest.fixture
def make_oracle(tmp_path):
    def make(max_trials, start=None, seed=0, whole=False):
        space = keras_tuner.HyperParameters()
        for name in "xy":
            space.Int(name, 1, 3) if whole else space.Float(name, 0, 1)
        oracle = ExpectedImprovementOracle(space, max_trials, seed, start)
        oracle._set_project_dir(tmp_path, "search")
        return oracle

    return make


def run(oracle, function):
    tried = []
    while (trial := oracle.create_trial("tuner")).status == "RUNNING":
        tried.append(trial.hyperparameters.values)
        score = function(**tried[-1])
        if score is not None:
            oracle.update_trial(trial.trial_id, {"score": score})
        trial.status = "FAILED" if score is None else "COMPLETED"
        oracle.end_trial(trial)
    return tried


def bowl(x, y):
    return -((x - 0.3) ** 2) - (y - 0.8) ** 2


def test_it_starts_where_told_and_finds_the_peak(make_oracle):
    tried = run(make_oracle(15, {"x": 0.9, "y": 0.1}), bowl)
    assert tried[0] == {"x": 0.9, "y": 0.1}
    # Fifteen random points come this near one time in nine.
    assert max(bowl(**values) for values in tried) > -(0.05**2)


@pytest.mark.parametrize("function", [bowl, lambda x, y: 0.5], ids=["bowl", "flat"])
def test_it_tries_each_setting_once_and_then_stops(make_oracle, function):
    tried = run(make_oracle(20, {"x": 2, "y": 2}, whole=True), function)
    assert sorted((v["x"], v["y"]) for v in tried) == [(x, y) for x in (1, 2, 3) for y in (1, 2, 3)]


def test_the_seed_alone_decides_the_trials(make_oracle):
    first, again, other = (run(make_oracle(5, seed=seed), bowl) for seed in (0, 0, 1))
    assert first == again != other


def test_it_learns_which_dimension_matters(make_oracle):
    oracle = make_oracle(14)
    run(oracle, lambda x, y: np.sin(8 * x))
    x_scale, y_scale = oracle.gpr.kernel_.k1.k2.length_scale
    assert y_scale > 3 * x_scale


def test_it_learns_how_noisy_the_scores_are(make_oracle):
    random = np.random.default_rng(0)
    clean, noisy = make_oracle(16), make_oracle(16)
    run(clean, bowl)
    run(noisy, lambda x, y: bowl(x, y) + random.normal(0, 0.3))
    assert noisy.gpr.kernel_.k2.noise_level > 10 * clean.gpr.kernel_.k2.noise_level


def test_it_keeps_away_from_settings_that_fail(make_oracle):
    tried = run(make_oracle(16), lambda x, y: None if x > 0.6 else bowl(x, y))
    assert len(tried) == 16
    assert sum(values["x"] > 0.6 for values in tried[6:]) <= 2


def test_trials_that_run_together_are_spread_out(make_oracle):
    oracle = make_oracle(5)
    run(oracle, bowl)
    oracle.max_trials = 7
    one, two = (oracle.create_trial(name).hyperparameters.values for name in "ab")
    assert np.hypot(one["x"] - two["x"], one["y"] - two["y"]) > 0.05


@pytest.mark.parametrize(
    ("name", "point"),
    [("branin", [(np.pi + 5) / 15, 2.275 / 15]), ("hartmann3", [0.114614, 0.555649, 0.852547])],
)
def test_the_benchmark_functions_have_their_known_minima(name, point):
    function, _, minimum = FUNCTIONS[name]
    assert function(np.array(point)) == pytest.approx(minimum, abs=1e-4)
