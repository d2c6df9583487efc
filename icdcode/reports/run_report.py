"""A run's per_code.csv and its one-file HTML report. Neither holds any word of a note."""

import csv
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from icdcode.codes.label import Label
from icdcode.metrics.figures import per_code, reliability
from icdcode.metrics.scored import Scored
from icdcode.metrics.thresholds import precision_curve
from icdcode.reports import charts, headline
from icdcode.reports.cells import safe_cell
from icdcode.reports.charts import Axis, Chart, Series
from icdcode.storage import private

COLUMNS = (
    *("code", "system", "description", "trained", "training_examples"),
    *("gold", "assigned", "correct", "precision", "recall", "f1", "auroc"),
)
_MOST_WEAKEST = 10


def write_results(
    run_dir: Path,
    metrics: dict[str, Any],
    scored: Scored,
    threshold: float,
    labels: Sequence[Label],
    descriptions: Sequence[str],
    train_counts: Sequence[int],
) -> None:
    """`scored` is the reported split; `train_counts` covers at least the trained labels."""
    rows = per_code(scored, threshold, labels, descriptions)
    for row in rows:
        column = row["column"]
        row["training_examples"] = int(train_counts[column]) if column < len(train_counts) else 0
    _write_csv(run_dir / "per_code.csv", rows)
    split = headline.reported_split(metrics)
    page = charts.render(
        "report.html",
        title=headline.title(metrics),
        cautions=headline.cautions(metrics),
        table=headline.table(metrics),
        meanings=dict(headline.FIGURES.values()),
        weakest=weakest(rows),
        figures=metrics[split],
        checks=metrics.get("checks", []),
        settings=metrics["settings"],
        charts=[
            *_learning_curves(metrics["history"]),
            _precision_and_recall(scored.trained_only(), metrics[split], threshold),
            _f1_by_frequency(rows),
            _calibration(scored),
        ],
        rows=rows,
    )
    private.write_text(run_dir / "report.html", page)


def weakest(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The codes that are most surely weak, lowest F1 first.

    They are chosen by the highest share of right decisions that their counts allow (Wilson's
    bound), or codes that were missed once would crowd out those that are missed every day.
    """

    def at_best(row: dict[str, Any]) -> float:
        right, total, z = row["correct"], row["gold"] + row["assigned"] - row["correct"], 1.96
        spread = z * math.sqrt(right * (total - right) / total + z**2 / 4)
        return float((right + z**2 / 2 + spread) / (total + z**2))

    mistaken = [row for row in rows if row["gold"] + row["assigned"] > 2 * row["correct"]]
    return sorted(sorted(mistaken, key=at_best)[:_MOST_WEAKEST], key=lambda row: row["f1"] or 0)


def _write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    def cell(value: Any) -> Any:
        return round(value, 6) if isinstance(value, float) else safe_cell(value)

    with (
        private.whole_file(path) as scratch,
        scratch.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        csv.writer(file).writerows([COLUMNS, *([cell(row[c]) for c in COLUMNS] for row in rows)])


def _learning_curves(history: list[dict[str, float]]) -> Iterator[Chart]:
    def lines(names: dict[str, str]) -> list[Series]:
        return [
            Series(name, [epoch["epoch"] for epoch in history], [epoch[key] for epoch in history])
            for key, name in names.items()
            if key in history[0]
        ]

    if len(history) > 1:
        epochs = Axis.up_to("Epoch", history[-1]["epoch"], whole=True)
        losses = lines({"loss": "Training", "dev_loss": "Validation"})
        yield Chart("Loss", epochs, Axis.up_to("Loss", max(max(s.y) for s in losses)), losses)
        scores = lines({"dev_micro_f1": "Micro-F1", "dev_average_precision": "Average precision"})
        yield Chart("Validation figures", epochs, Axis("Score"), scores)


def _precision_and_recall(scored: Scored, figures: dict[str, Any], threshold: float) -> Chart:
    curve = precision_curve(scored)
    saved = f"Threshold {threshold:.3g}"
    series = [
        Series("Trained labels", curve["recall"], curve["precision"]),
        Series(saved, [figures["recall"]], [figures["precision"]], [saved]),
    ]
    return Chart("Precision and recall", Axis("Recall"), Axis("Precision"), series)


def _f1_by_frequency(rows: list[dict[str, Any]]) -> Chart:
    shown = [row for row in rows if row["trained"] and row["gold"] and row["training_examples"]]
    counts = [row["training_examples"] for row in shown]
    tooltips = [f"{row['code']} {row['description']}" for row in shown]
    series = Series("One trained label", counts, [row["f1"] for row in shown], tooltips)
    frequency = Axis.decades("Training examples", counts)
    return Chart("F1 against code frequency", frequency, Axis("F1"), [series])


def _calibration(scored: Scored) -> Chart:
    sizes, stated, observed = reliability(scored)
    used = sizes > 0
    tooltips = [f"{size:,} codes" for size in sizes[used]]
    series = [
        Series("Perfect", [0, 1], [0, 1]),
        Series("This model", stated[used].tolist(), observed[used].tolist(), tooltips),
    ]
    return Chart("Calibration", Axis("Probability"), Axis("Share that is right"), series)
