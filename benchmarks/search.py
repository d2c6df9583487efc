"""Compares the search with random search and keras-tuner's own oracle on two test functions.

Regret is the distance from the best value found to the known minimum. No method is given a
starting point.
"""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass

import keras_tuner
import numpy as np

from icdcode.config import cli
from icdcode.config.options import Options, option
from tuning.oracle import ExpectedImprovementOracle


def branin(x: np.ndarray) -> float:
    a, b = 15 * x[0] - 5, 15 * x[1]
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return float(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


def hartmann3(x: np.ndarray) -> float:
    depths = np.array([1, 1.2, 3, 3.2])
    slopes = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    wells = np.array(
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    )
    return float(-depths @ np.exp(-(slopes * (x - wells / 1e4) ** 2).sum(axis=1)))


# Each function on the unit cube, its dimensions and its minimum.
FUNCTIONS: dict[str, tuple[Callable[[np.ndarray], float], int, float]] = {
    "branin": (branin, 2, 0.397887),
    "hartmann3": (hartmann3, 3, -3.86278),
}
STOCK = {
    "random": keras_tuner.oracles.RandomSearchOracle,
    "stock": keras_tuner.oracles.BayesianOptimizationOracle,
}
METHODS = (*STOCK, "icdcode")


@dataclass(frozen=True)
class Benchmark(Options):
    """What to run."""

    functions: tuple[str, ...] = option(tuple(FUNCTIONS), "Functions.", choices=list(FUNCTIONS))
    methods: tuple[str, ...] = option(METHODS, "Methods.", choices=METHODS)
    first_seed: int = option(0, "The first seed.", low=0)
    seeds: int = option(20, "Searches of each function by each method.", low=1)
    trials: int = option(20, "Trials in a search.", low=1)


def regret(name: str, method: str, seed: int, trials: int) -> float:
    function, dimensions, minimum = FUNCTIONS[name]
    space = keras_tuner.HyperParameters()
    for axis in range(dimensions):
        space.Float(f"x{axis}", 0, 1)
    if method in STOCK:
        # keras-tuner adds one to its seed at each draw, so near seeds would share their points.
        oracle = STOCK[method](
            keras_tuner.Objective("score", "max"),
            max_trials=trials,
            hyperparameters=space,
            seed=1000 * seed + 1,
        )
        oracle.verbose = 0
    else:
        oracle = ExpectedImprovementOracle(space, trials, seed)
    with tempfile.TemporaryDirectory() as folder:
        oracle._set_project_dir(folder, "search")
        while (trial := oracle.create_trial("tuner")).status == "RUNNING":
            point = np.array([trial.hyperparameters[axis.name] for axis in space.space])
            oracle.update_trial(trial.trial_id, {"score": -function(point)})
            trial.status = "COMPLETED"
            oracle.end_trial(trial)
    return float(-oracle.get_best_trials()[0].score - minimum)


def main(benchmark: Benchmark) -> None:
    seeds = range(benchmark.first_seed, benchmark.first_seed + benchmark.seeds)
    print("| Function | Method | Median regret | Mean | Worst | CPU seconds a search |")
    print("| --- " * 6 + "|")
    for name in benchmark.functions:
        for method in benchmark.methods:
            began = time.process_time()
            found = [regret(name, method, seed, benchmark.trials) for seed in seeds]
            seconds = (time.process_time() - began) / len(seeds)
            figures = " | ".join(f"{f(found):.3f}" for f in (np.median, np.mean, np.max))
            print(f"| {name} | {method} | {figures} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    cli.run(__doc__, main, Benchmark)
