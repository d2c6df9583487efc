"""A grid's micro-F1 and training time against the size of a word vector, as one HTML page."""

from itertools import groupby
from pathlib import Path

from icdcode.reports.charts import Axis, Chart, Series, render
from icdcode.storage import private
from icdcode.training.spread import with_spread
from tuning.cells import EMBEDDINGS, LEVELS, Cell
from tuning.tables import Results

_FIGURES = {
    ("test", "micro_f1"): "Micro-F1 on test notes",
    ("seconds", "training"): "Seconds to train one fold",
}


def write_plot(path: Path, results: Results) -> None:
    """Two charts for each task and embedding, with a line for each model."""
    panels: dict[tuple, list[Cell]] = {}
    for cell in sorted(results, key=lambda cell: cell.key):
        panels.setdefault((cell.level, cell.hyper.embedding), []).append(cell)
    sizes = sorted({cell.key[3] for cell in results})
    ticks = sizes if len(sizes) > 1 else [sizes[0] / 2, sizes[0], sizes[0] * 2]
    across = Axis("Size of a word vector", ticks, logarithmic=True)

    charts = []
    for (part, name), title in _FIGURES.items():
        up = Axis.up_to(title, max(metrics[part][name] for metrics in results.values()))
        for (level, embedding), cells in panels.items():
            by_model = groupby(cells, key=lambda cell: cell.hyper.model)
            lines = [_line(model, list(own), results, part, name) for model, own in by_model]
            heading = f"{LEVELS[level].capitalize()}, {EMBEDDINGS[embedding]}"
            charts.append(Chart(heading, across, up, lines))
    private.write_text(path, render("chart_page.html", title="Grid of models", charts=charts))


def _line(model: str, cells: list[Cell], results: Results, part: str, name: str) -> Series:
    means = [results[cell][part][name] for cell in cells]
    spreads = [results[cell]["spread"][part][name] for cell in cells]
    tooltips = [f"{model}: {with_spread(*pair)}" for pair in zip(means, spreads, strict=True)]
    return Series(model, [cell.key[3] for cell in cells], means, tooltips, joined=True)
