"""Runs the cells of a grid, and rewrites its tables as each one ends."""

import dataclasses
import functools
import logging
import time
from collections.abc import Iterator

from icdcode.codes.label import OTHER
from icdcode.config.models import MODELS
from icdcode.config.settings import Output
from icdcode.corpus.source import Source, Task
from icdcode.records.build import prepare
from icdcode.records.dataset import Dataset
from icdcode.training.folds import cross_validate
from icdcode.training.series import claim_series, continued
from tuning import thesis
from tuning.cells import Cell, Grid
from tuning.estimate import estimate, spell_duration
from tuning.own_process import call_in_own_process
from tuning.plot import write_plot
from tuning.tables import Results, write_tables

_OUTPUTS = ("cells", "tables.md", "table_[0-9].csv", "grid.html")

_log = logging.getLogger(__name__)


def run_grid(
    source: Source, task: Task, grid: Grid, cells: list[Cell], output: Output
) -> Iterator[str]:
    """Yields the size of the work before it begins, and the tables when it is done."""
    run_dir, data_dir = output.folders()
    task = continued(task, run_dir, output.overwrite)

    @functools.cache
    def prepared(level: str, rule: str) -> Dataset:
        return prepare(
            source,
            dataclasses.replace(task, level=level),
            rule,
            data_dir,
            code_set=cells[0].hyper.code_set,
        )

    def dataset(cell: Cell) -> Dataset:
        return prepared(cell.level, MODELS[cell.hyper.model].rule)

    first = dataset(cells[0])
    if grid.level is None and all(label.system == OTHER for label in first.labels):
        cells = [cell for cell in cells if cell.level == "code"]
    folders = {cell: run_dir / "cells" / cell.name for cell in cells}
    done = [c for c in cells if (folders[c] / "metrics.json").exists() and not output.overwrite]
    costs = estimate({cell: dataset(cell) for cell in cells if cell not in done}, grid.folds)
    yield (
        f"{len(cells)} cells x {grid.folds} folds = {len(cells) * grid.folds} fits, "
        f"of which {len(costs) * grid.folds} are to do. "
        f"Rough estimate: {spell_duration(sum(costs.values()))}."
    )
    if grid.dry_run:
        return

    beside_thesis = source.format() == "mimic3" and task.top == thesis.TOP
    identity = {"data": {"notes": first.corpus_digest, "split_method": task.split_method}}
    found: Results = {}
    expected = taken = 0.0
    with claim_series(run_dir, "grid", identity, _OUTPUTS, output.overwrite):
        # Finished cells go first, so that changed settings are refused before any new work.
        for cell in [*done, *costs]:
            _log.info("Cell %d of %d: %s", len(found) + 1, len(cells), cell.name)
            began = time.monotonic()
            validate = functools.partial(
                cross_validate,
                dataset(cell),
                cell.hyper,
                folders[cell],
                grid.folds,
                tuned_on=cell.tuned_on,
                split_seed=task.split_seed,
                keep_runs=False,  # The whole grid's 640 models would fill a disk.
            )
            found[cell] = call_in_own_process(validate) if cell in costs else validate()
            if cell in costs:
                expected, taken = expected + costs.pop(cell), taken + time.monotonic() - began
            if len(found) >= len(done):
                results = {cell: found[cell] for cell in cells if cell in found}
                tables = write_tables(run_dir, results, task.top, beside_thesis)
                write_plot(run_dir / "grid.html", results)
            if costs and expected:
                left = sum(costs.values()) * taken / expected
                _log.info("At this pace, %s to go.", spell_duration(left))
    yield f"\n{tables}\nTables and plot: {run_dir}"
