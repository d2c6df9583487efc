"""A grid's micro-F1 and training time against the size of a word vector."""

from pathlib import Path

from matplotlib.figure import Figure

from icdcode.storage import private
from tuning.cells import EMBEDDINGS, LEVELS
from tuning.tables import Results


def write_plot(path: Path, results: Results) -> None:
    """One column for each task; a colour for each model and a line style for each embedding."""
    levels = list(dict.fromkeys(cell.level for cell in results))
    models = list(dict.fromkeys(cell.hyper.model for cell in results))
    sizes = sorted({cell.key[3] for cell in results})
    figure = Figure(figsize=(3 + 4.5 * len(levels), 7), layout="constrained")
    panels = figure.subplots(2, len(levels), sharex=True, sharey="row", squeeze=False)
    curves: dict[tuple, dict] = {}
    for cell in sorted(results, key=lambda cell: cell.key):
        curves.setdefault(cell.key[:3], {})[sizes.index(cell.key[3])] = results[cell]

    legend = {}
    for (level, model, embedding), points in curves.items():
        accuracy, time = panels[:, levels.index(level)]
        style = {"color": f"C{models.index(model)}", "fmt": "o-" if embedding == "cbow" else "s--"}
        shift = 0.06 * models.index(model) + 0.03 * (embedding != "cbow")  # Keeps the bars apart.
        for panel, part, name in ((accuracy, "test", "micro_f1"), (time, "seconds", "training")):
            legend[f"{model}, {EMBEDDINGS[embedding]}"] = panel.errorbar(
                [place + shift - 0.03 * len(models) for place in points],
                [metrics[part][name] for metrics in points.values()],
                [metrics["spread"][part][name] for metrics in points.values()],
                capsize=2,
                **style,
            )
            panel.grid(alpha=0.3)
        accuracy.set_title(LEVELS[level].capitalize())
        time.set(xlabel="Size of a word vector", xlim=(-0.5, len(sizes) - 0.5))
        time.set_xticks(range(len(sizes)), sizes)
    panels[0, 0].set_ylabel("Micro-F1 on test notes")
    panels[1, 0].set_ylabel("Seconds to train one fold")
    panels[1, 0].set_ylim(bottom=0)
    figure.legend(legend.values(), legend.keys(), loc="outside right upper")
    with private.whole_file(path) as scratch:
        figure.savefig(scratch, format="png", dpi=120)
