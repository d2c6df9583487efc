"""A grid's results in the layout of the thesis's tables, as Markdown and CSV."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icdcode.storage import private
from icdcode.training.folds import TUNED
from icdcode.training.spread import HEADLINES, SYNTHETIC, with_spread
from tuning import thesis
from tuning.cells import EMBEDDINGS, LEVELS, Cell

Results = dict[Cell, dict[str, Any]]


@dataclass(frozen=True)
class Table:
    number: int
    title: str
    rows: list[dict[str, Any]]


def tables(results: Results, top: int, beside_thesis: bool) -> list[Table]:
    """Those of Tables 2, 3 and 5 to 8 that have a finished cell."""
    models = list(dict.fromkeys(cell.hyper.model for cell in results))
    cells = sorted(results, key=lambda cell: (models.index(cell.hyper.model), cell.key))
    tasks = {level: f"{f'Top {top}' if top else 'All'} {name}" for level, name in LEVELS.items()}

    def row(cell: Cell, their_key: tuple[Any, ...]) -> dict[str, Any]:
        ours = _row(cell, results[cell])
        if not beside_thesis:
            return ours
        theirs: list = thesis.reported(*their_key) or [None] * len(thesis.FIGURES)
        return ours | {f"thesis_{n}": v for n, v in zip(thesis.FIGURES, theirs, strict=True)}

    found = []
    for level, number in thesis.BEST_TABLES.items():
        rows = []
        for model in models:
            if own := [cell for cell in cells if cell.key[:2] == (level, model)]:
                # Chosen on validation notes: the best of many test figures would read high.
                best = max(own, key=lambda cell: results[cell]["dev"]["micro_f1"])
                rows.append(row(best, (level, model, *thesis.BEST.get((level, model), ("", 0)))))
        found.append(Table(number, f"{tasks[level]}, each model's best cell on validation", rows))
    for (level, embedding), number in thesis.FULL_TABLES.items():
        rows = [row(c, c.key) for c in cells if (c.level, c.hyper.embedding) == (level, embedding)]
        found.append(Table(number, f"{tasks[level]}, {EMBEDDINGS[embedding]}", rows))
    return [table for table in found if table.rows]


def write_tables(run_dir: Path, results: Results, top: int, beside_thesis: bool) -> str:
    """Writes `tables.md` and a CSV file for each table, and returns the Markdown."""
    found = tables(results, top, beside_thesis)
    for stale in run_dir.glob("table_[0-9].csv"):
        stale.unlink()
    for table in found:
        with (
            private.whole_file(run_dir / f"table_{table.number}.csv") as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            writer = csv.DictWriter(file, list(table.rows[0]))
            writer.writeheader()
            writer.writerows(table.rows)
    first = next(iter(results.values()))
    notes = [
        f"Mean ± standard deviation over the test notes of {len(first['folds'])} folds. "
        "Training time is that of one fold, without word2vec."
    ]
    notes += [f"† {TUNED}"] * any(metrics["tuned_on_these_notes"] for metrics in results.values())
    notes += [SYNTHETIC] * first["synthetic"]
    text = "\n\n".join([*map(_markdown, found), *notes]) + "\n"
    private.write_text(run_dir / "tables.md", text)
    return text


def _row(cell: Cell, metrics: dict[str, Any]) -> dict[str, Any]:
    row = dict(zip(("level", "model", "embedding", "embedding_dim"), cell.key, strict=True))
    for name in HEADLINES:
        row |= {name: metrics["test"][name], f"{name}_sd": metrics["spread"]["test"][name]}
    return row | {
        "training_seconds": metrics["seconds"]["training"],
        "tuned_on_these_notes": metrics["tuned_on_these_notes"],
    }


def _markdown(table: Table) -> str:
    rows = []
    for row in table.rows:
        shown = {
            "Model": row["model"] + " †" * row["tuned_on_these_notes"],
            "Embedding": f"{EMBEDDINGS[row['embedding']]} {row['embedding_dim']}",
        }
        for name in thesis.FIGURES:
            shown[HEADLINES[name]] = with_spread(row[name], row[f"{name}_sd"])
            if f"thesis_{name}" in row:
                theirs = row[f"thesis_{name}"]
                shown[f"{HEADLINES[name]}, thesis"] = f"{theirs:.3f}" if theirs else ""
        rows.append(shown | {"Training": f"{row['training_seconds']:,.1f} s"})
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(shown.values() for shown in rows)]
    body = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return f"## Table {table.number}. {table.title}\n\n{body}"
