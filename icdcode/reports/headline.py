"""A run's figures in words, shared by the terminal and the report."""

from typing import Any

NAMES = {
    "micro_f1": "Micro-F1",
    "macro_f1": "Macro-F1",
    "precision": "Precision",
    "recall": "Recall",
    "micro_auroc": "Micro AUROC",
    "macro_auroc": "Macro AUROC",
    "precision_at_5": "Precision at 5",
    "precision_at_8": "Precision at 8",
    "precision_at_15": "Precision at 15",
    "map": "MAP",
    "calibration_error": "Calibration error",
    "caml_macro_f1": "Macro-F1 as in CAML",
    "evidence_f1": "Evidence F1",
}
SPLITS = {"test": "test", "dev": "validation", "train": "training", "all": "given"}
SYNTHETIC = "Synthetic notes: the figures show that the code works, not its accuracy."
_ON_TERMINAL = [*list(NAMES)[:6], "precision_at_5", "map", "evidence_f1"]


def reported_split(metrics: dict[str, Any]) -> str:
    """The split that a run is judged by: the test notes where there are any."""
    return next(split for split in SPLITS if split in metrics)


def title(metrics: dict[str, Any]) -> str:
    split = reported_split(metrics)
    return (
        f"{metrics['model']} on {metrics[split]['examples']:,} {SPLITS[split]} examples, "
        f"at threshold {metrics['threshold']:.3g}"
    )


def cautions(metrics: dict[str, Any]) -> list[str]:
    """What a reader must know before trusting the figures."""
    split = reported_split(metrics)
    said = []
    if metrics["synthetic"]:
        said.append(SYNTHETIC)
    if not metrics["has_patients"]:
        said.append(
            "The notes name no patient. If one patient has several, they may be on both sides of "
            "the split, and the figures then read high."
        )
    if split == "dev":
        said.append(
            "These are validation figures, not test figures. The threshold and the epoch were "
            "chosen on the same notes, so they read high."
        )
    if metrics.get("includes_training_notes"):
        said.append("These include notes that the model was trained on, so they read high.")
    target = metrics.get("settings", {}).get("target_precision")
    if target and "dev" in metrics:
        dev = metrics["dev"]
        reached = max(dev["precision"], dev["all_codes"]["precision"])
        if reached < target:
            said.append(
                f"Precision on the validation notes is {reached:.3f}, which falls short of "
                f"--target_precision={target}."
            )
    return said


def table(metrics: dict[str, Any]) -> list[list[str]]:
    """A header, then a row for each figure; all gold codes get a column if they differ."""
    figures = metrics[reported_split(metrics)]
    columns = {f"{figures['labels']:,} trained labels": figures}
    everything = figures["all_codes"]
    if any(figures[name] != everything[name] for name in ("gold_codes", "precision")):
        columns["All gold codes"] = everything
    return [["", *columns]] + [
        [shown, *(_cell(column, name) for column in columns.values())]
        for name, shown in NAMES.items()
        if name in figures
    ]


def headline(metrics: dict[str, Any]) -> str:
    """The main figures with their 95% intervals, and any caution, as lines for a terminal."""
    wanted = {"", *(NAMES[name] for name in _ON_TERMINAL)}
    rows = [row for row in table(metrics) if row[0] in wanted]
    return "\n".join([f"{title(metrics)}:", *aligned(rows), *cautions(metrics)])


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [f"  {'   '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


def _cell(figures: dict[str, Any], name: str) -> str:
    if figures.get(name) is None:
        return "-"
    bounds = figures.get("intervals", {}).get(name)
    return f"{figures[name]:.3f}" + (f" ({bounds[0]:.3f} to {bounds[1]:.3f})" if bounds else "")
