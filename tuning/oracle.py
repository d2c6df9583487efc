"""Spearmint's way of choosing the next trial, as a keras-tuner oracle.

The method is that of Snoek, Larochelle and Adams (2012), but for one thing: the kernel's own
parameters are set to their most probable values instead of being sampled.
"""

import warnings
from collections.abc import Callable
from typing import Any

import keras_tuner
import numpy as np
from scipy import optimize, stats
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from sklearn.preprocessing import power_transform, scale

Values = dict[str, float]

_CANDIDATES = 1024


class ExpectedImprovementOracle(keras_tuner.oracles.BayesianOptimizationOracle):
    """Maximises "score" over `Float` and `Int` dimensions, and never repeats a setting.

    It tries `start`, then one spread-out setting per dimension, then always the setting of
    greatest expected improvement. Each choice depends only on the seed and the trials so far.
    """

    def __init__(
        self,
        space: keras_tuner.HyperParameters,
        max_trials: int,
        seed: int,
        start: Values | None = None,
    ) -> None:
        super().__init__(
            objective=keras_tuner.Objective("score", "max"),
            max_trials=max_trials,
            num_initial_points=len(space.space) + 1,
            seed=seed + 1,  # keras-tuner takes 0 to mean unseeded.
            hyperparameters=space,
            allow_new_entries=False,
            max_consecutive_failed_trials=max_trials + 1,
        )
        self.start = start
        self.verbose = 0

    def _make_gpr(self) -> GaussianProcessRegressor:
        # These values are also the centres of the priors, for standardised scores on a unit cube.
        lengths = np.full(len(self.hyperparameters.space), 0.5)
        kernel = ConstantKernel(1.0, (0.05, 50)) * Matern(lengths, (0.03, 20), nu=2.5)
        return GaussianProcessRegressor(
            kernel + WhiteKernel(0.01, (1e-6, 2)), optimizer=_most_probable
        )

    def populate_space(self, trial_id: str) -> dict[str, Any]:
        values = self.start if self.start and not self.trials else self._choose()
        return {"status": "RUNNING" if values else "STOPPED", "values": values}

    def _choose(self) -> Values | None:
        random = np.random.default_rng([self.seed, len(self.trials)])
        dimensions = len(self.hyperparameters.space)
        scores = {trial.score for trial in self.trials.values() if trial.status == "COMPLETED"}
        if len(self.trials) < self.num_initial_points or len(scores) < 2:
            design = stats.qmc.Sobol(dimensions, rng=self.seed).random(_CANDIDATES)
            untried = (self._untried(point[None]) for point in design)
            return next((found[0] for found in untried if found), None)

        improvement = self._fit()
        settings = self._untried(random.random((_CANDIDATES, dimensions)))
        if not settings:
            return None
        # Searching by draws keeps every candidate a legal setting, which gradients would not.
        for spread in (0.1, 0.02):
            points = self._points(settings)
            leaders = np.argsort(-improvement(points))[:8]
            nearby = random.normal(points[leaders].repeat(32, axis=0), spread)
            settings = [settings[i] for i in leaders] + self._untried(nearby)
        return settings[np.argmax(improvement(self._points(settings)))]

    def _fit(self) -> Callable[[np.ndarray], np.ndarray]:
        """Fits the Gaussian process, and returns expected improvement as a function of points."""
        trials = list(self.trials.values())
        points = self._points([trial.hyperparameters.values for trial in trials])
        ended = np.array([trial.status != "RUNNING" for trial in trials])
        scores = np.array([t.score if t.status == "COMPLETED" else np.nan for t in trials])[ended]
        # A failure counts as the worst score, which steers the search away from it. Warping keeps
        # one such outlier from flattening the differences among the good trials.
        scores = np.nan_to_num(scores, nan=np.nanmin(scores))
        scores = power_transform(scale(scores)[:, None])[:, 0]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.gpr.fit(points[ended], scores)

        # A running trial is believed to score as predicted, so that workers spread out.
        believed = self.gpr.predict(points)
        best = believed.max()
        believed[ended] = scores
        signal, noise = self.gpr.kernel_.k1, self.gpr.kernel_.k2.noise_level
        posterior = GaussianProcessRegressor(signal, alpha=noise, optimizer=None)
        posterior.fit(points, believed)

        def improvement(candidates: np.ndarray) -> np.ndarray:
            mean, deviation = posterior.predict(candidates, return_std=True)
            z = (mean - best) / np.maximum(deviation, 1e-9)
            return deviation * (z * stats.norm.cdf(z) + stats.norm.pdf(z))

        return improvement

    def _untried(self, points: np.ndarray) -> list[Values]:
        """The settings at these points of the unit cube, less those of earlier trials."""
        space = self.hyperparameters.space
        tried = [trial.hyperparameters.values for trial in self.trials.values()]
        settings = (
            {axis.name: _value(axis, share) for axis, share in zip(space, point, strict=True)}
            for point in points.clip(0, 1 - 1e-9).tolist()
        )
        return [values for values in settings if values not in tried]

    def _points(self, settings: list[Values]) -> np.ndarray:
        space = self.hyperparameters.space
        return np.array([[a.value_to_prob(values[a.name]) for a in space] for values in settings])


def _value(axis: Any, share: float) -> float:
    value = axis.prob_to_value(share)
    if isinstance(value, float):
        value = float(f"{value:.3g}")  # Settings that differ by less are the same setting.
    return min(max(value, axis.min_value), axis.max_value)


def _most_probable(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], centre: np.ndarray, bounds: np.ndarray
) -> tuple[np.ndarray, float]:
    """Fits the kernel under log-normal priors: likelihood alone overfits a handful of trials."""
    width = np.ones_like(centre)
    width[-1] = 3.0  # The noise, about which least is known.

    def penalised(theta: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(theta)
        z = (theta - centre) / width
        return value + z @ z / 2, gradient + z / width

    found = optimize.minimize(penalised, centre, jac=True, bounds=bounds, method="L-BFGS-B")
    return found.x, found.fun
