"""A run's figures in words, shared by the terminal and the report."""

from typing import Any

# Each figure's name, and what it means to someone who has not met it. In the order of a table.
FIGURES = {
    "micro_f1": ("Micro-F1", "Precision and recall in one figure. Common codes weigh most."),
    "macro_f1": ("Macro-F1", "The mean of each code's own F1, so rare codes weigh as much."),
    "note_f1": ("Mean F1 by note", "The mean of each example's own F1."),
    "precision": ("Precision", "The share of assigned codes that are right."),
    "recall": ("Recall", "The share of gold codes that were assigned."),
    "exact_match": ("Exact match", "The share of examples given exactly their gold codes."),
    "micro_auroc": ("Micro AUROC", "The chance that a right code outscores a wrong one."),
    "macro_auroc": ("Macro AUROC", "The mean of each code's own AUROC. Guessing gets 0.5."),
    **{
        f"precision_at_{k}": (f"Precision at {k}", f"The share of the likeliest {k} that is right.")
        for k in (5, 8, 15)
    },
    **{
        f"recall_at_{k}": (f"Recall at {k}", f"The share of gold codes among the likeliest {k}.")
        for k in (5, 10, 15)
    },
    "r_precision": ("R-precision", "Precision among as many codes as the example really has."),
    "map": ("MAP", "Mean average precision: 1 if every gold code outranks every wrong one."),
    "calibration_error": (
        "Calibration error",
        "How far probabilities are from the share that is right. Lower is better.",
    ),
    "micro_f1_at_half": ("Micro-F1 at 0.5", "With the threshold at 0.5 and no coding checks."),
    "caml_macro_f1": ("Macro-F1 as in CAML", "The F1 of mean precision and mean recall, at 0.5."),
    "edin_micro_f1": ("Micro-F1 as in Edin et al.", "Over the codes that these examples have."),
    "evidence_f1": ("Evidence F1", "F1 when a code must also point at the right words."),
}
NAMES = {key: name for key, (name, _) in FIGURES.items()}
SPLITS = {"test": "test", "dev": "validation", "train": "training", "all": "given"}
SYNTHETIC = "Synthetic notes: the figures show that the code works, not its accuracy."
_ON_TERMINAL = (
    *("micro_f1", "macro_f1", "note_f1", "precision", "recall", "micro_auroc", "macro_auroc"),
    *("precision_at_5", "map", "evidence_f1"),
)


def reported_split(metrics: dict[str, Any]) -> str:
    """The split that a run is judged by: the test notes where there are any."""
    return next(split for split in SPLITS if split in metrics)


def title(metrics: dict[str, Any]) -> str:
    split, threshold = reported_split(metrics), metrics["threshold"]
    model = "The built-in model" if metrics.get("built_in") else metrics["model"]
    scored = f"{model} on {metrics[split]['examples']:,} {SPLITS[split]} examples"
    return scored if threshold is None else f"{scored}, at threshold {threshold:.3g}"


def cautions(metrics: dict[str, Any]) -> list[str]:
    """What a reader must know before trusting a run's figures, an evaluation or a comparison."""
    said = [SYNTHETIC] * metrics["synthetic"]
    if left_out := metrics.get("left_out"):
        counts = "; ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        said.append(f"Left out: {counts}.")
    if missing := metrics.get("without_prediction"):
        said.append(f"Examples with no prediction, whose codes count as missed: {missing:,}.")
    if not metrics.get("has_patients", True):
        said.append(
            "The notes name no patient. If one patient has several, they may be on both sides of "
            "the split, and the figures then read high."
        )
    if metrics.get("includes_training_notes"):
        said.append("These include notes that the model was trained on, so they read high.")
    elif metrics.get("includes_validation_notes", "dev" in metrics and "test" not in metrics):
        said.append(
            "These are validation figures, not test figures. The threshold and the epoch were "
            "chosen on the same notes, so they read high."
        )
    if metrics.get("may_include_training_notes"):
        said.append(
            "A model comes from an earlier icdcode, which kept no record of its training notes. "
            "If any of them are among these, the figures read high."
        )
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
    trained, everything = figures["labels"], figures["all_codes"]
    columns = {f"{trained:,} trained labels": figures} if trained else {}
    if not trained or any(figures[x] != everything[x] for x in ("gold_codes", "precision")):
        columns["All gold codes"] = everything
    for heading, column in columns.items():
        columns[heading] = column | {"edin_micro_f1": (column.get("edin") or {}).get("micro_f1")}
    return [["", *columns]] + [
        [shown, *(_cell(column, name) for column in columns.values())]
        for name, shown in NAMES.items()
        if any(name in column for column in columns.values())
    ]


def headline(metrics: dict[str, Any]) -> str:
    """The main figures with their 95% intervals, and any caution, as lines for a terminal."""
    wanted = {"", *(NAMES[name] for name in _ON_TERMINAL)}
    rows = [row for row in table(metrics) if row[0] in wanted and set(row[1:]) != {"-"}]
    return "\n".join([f"{title(metrics)}:", *aligned(rows), *cautions(metrics)])


def aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [f"  {'   '.join(map(str.ljust, row, widths))}".rstrip() for row in rows]


def _cell(figures: dict[str, Any], name: str) -> str:
    if figures.get(name) is None:
        return "-"
    bounds = figures.get("intervals", {}).get(name)
    return f"{figures[name]:.3f}" + (f" ({bounds[0]:.3f} to {bounds[1]:.3f})" if bounds else "")
