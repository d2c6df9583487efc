"""Lays out charts, which charts.html draws as SVG, and fills the pages that show them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import jinja2
import numpy as np

# The plotting area within a drawing of 440 by 290.
LEFT, RIGHT, TOP, BOTTOM = 56, 424, 10, 244


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1)
    logarithmic: bool = False

    @classmethod
    def up_to(cls, title: str, highest: float, *, whole: bool = False) -> "Axis":
        """From 0 to past `highest` in at most six round steps."""
        rough = max(highest / 6, 1 if whole else 1e-9)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= rough)
        return cls(title, [step * i for i in range(max(1, math.ceil(highest / step)) + 1)])

    @classmethod
    def decades(cls, title: str, values: Sequence[float]) -> "Axis":
        low = math.floor(math.log10(min(values, default=1)))
        high = max(low + 1, math.ceil(math.log10(max(values, default=1))))
        return cls(title, [10**power for power in range(low, high + 1)], logarithmic=True)

    def place(self, values: Sequence[float], start: int, end: int) -> list[float]:
        scale = np.log10 if self.logarithmic else np.asarray
        ends = scale([self.ticks[0], self.ticks[-1]])
        return np.interp(scale(values), ends, [start, end]).round(1).tolist()


@dataclass(frozen=True)
class Series:
    """A line or, where each point has a tooltip, dots."""

    name: str
    x: Sequence[float]
    y: Sequence[float]
    tooltips: Sequence[str] = ()
    joined: bool = False  # Whether a line runs through the dots.


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    series: Sequence[Series]

    def points(self, series: Series) -> list[tuple[float, float]]:
        across, up = self.x.place(series.x, LEFT, RIGHT), self.y.place(series.y, BOTTOM, TOP)
        return list(zip(across, up, strict=True))

    def x_ticks(self) -> list[tuple[float, float]]:
        return list(zip(self.x.ticks, self.x.place(self.x.ticks, LEFT, RIGHT), strict=True))

    def y_ticks(self) -> list[tuple[float, float]]:
        return list(zip(self.y.ticks, self.y.place(self.y.ticks, BOTTOM, TOP), strict=True))


def render(template: str, **values: Any) -> str:
    """Fills one of this package's pages."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("icdcode.reports", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals["area"] = {"LEFT": LEFT, "RIGHT": RIGHT, "TOP": TOP, "BOTTOM": BOTTOM}
    return templates.get_template(template).render(**values)
