"""What to read before training: the notes, their labels, and everything that was left out."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from icdcode.codes.catalogue import describe, standing
from icdcode.codes.label import OTHER, Label, category
from icdcode.corpus.read import Corpus
from icdcode.corpus.record import SPLITS
from icdcode.corpus.selection import TRAIN, Selection
from icdcode.corpus.source import Task

FORMAT_VERSION = 1
_SHOWN = 10
_NAMED = 3
_COVERAGE = (10, 50)


def summarise(
    corpus: Corpus, selection: Selection, task: Task, lengths: np.ndarray, unknown_share: float
) -> dict[str, Any]:
    """The content of `summary.json`. `lengths` are the tokens of each kept example."""
    kept = [corpus.examples[index] for index in selection.examples]
    split, targets = selection.split, selection.targets
    counts = targets.getnnz(axis=0)
    listed = selection.chosen if selection.closed else len(selection.labels)
    sizes, examples = np.unique(lengths[split == TRAIN], return_counts=True)
    patients = {
        name: len({kept[i].patient for i in np.flatnonzero(split == part)} - {None})
        for part, name in enumerate(SPLITS)
    }
    assigned = Counter(label for example in kept for label in example.labels or ())
    quantiles = np.quantile(lengths, [0, 0.5, 0.95, 1], method="higher").tolist()
    return {
        "format_version": FORMAT_VERSION,
        "synthetic": corpus.synthetic,
        "notes": {name: int((split == part).sum()) for part, name in enumerate(SPLITS)},
        "patients": patients if corpus.has_patients else None,
        "without_patient": sum(example.patient is None for example in kept),
        "documents": sum(len(example.notes) for example in kept),
        "tokens": int(lengths.sum()),
        "lengths": dict(zip(("least", "median", "p95", "most"), quantiles, strict=True)),
        "unknown_share": float(unknown_share),
        "cut_by_excel": corpus.cut_by_excel,
        "without_chosen_label": int((targets[:, : selection.chosen].getnnz(axis=1) == 0).sum()),
        "left_out": selection.left_out,
        "systems": list(corpus.systems),
        "code_order": corpus.code_order,
        "retired_codes": _of_standing(assigned, "retired"),
        "unknown_codes": _of_standing(assigned, "unknown"),
        "level": task.level,
        "distinct_labels": len(selection.labels),
        "chosen_labels": selection.chosen,
        "labels_per_example": float(targets.nnz / len(kept)),
        "codes": _frequent(corpus, lambda label: label),
        "categories": None if OTHER in corpus.systems else _frequent(corpus, category),
        "labels": [
            {"code": label.code, "system": label.system, "count": int(count)}
            for label, count in zip(selection.labels[:listed], counts, strict=False)
        ],
        "training_lengths": dict(zip(map(str, sizes), examples.tolist(), strict=True)),
    }


def cut_short(summary: dict[str, Any], max_tokens: int) -> dict[str, Any]:
    """How many training examples `--max_tokens` cuts, and their share."""
    lengths = summary["training_lengths"].items()
    count = sum(examples for size, examples in lengths if 0 < max_tokens < int(size))
    return {"max_tokens": max_tokens, "notes": count, "share": count / summary["notes"]["train"]}


def render(summary: dict[str, Any], max_tokens: int = 0) -> str:
    notes, lengths, cut = summary["notes"], summary["lengths"], cut_short(summary, max_tokens)
    chosen = "categories" if summary["level"] == "category" else "codes"
    facts = {
        "Examples": f"{_by_split(notes)}, from {summary['documents']:,} notes",
        "Patients": _by_split(summary["patients"]) if summary["patients"] else "not given",
        "Tokens": f"{summary['tokens']:,}; per example {lengths['least']:,} to "
        f"{lengths['most']:,}, median {lengths['median']:,}, 95th percentile {lengths['p95']:,}",
        "Cut short": f"{cut['notes']:,} training examples ({cut['share']:.1%})"
        + (f" at {max_tokens:,} tokens" if max_tokens else ""),
        "Unknown": f"{summary['unknown_share']:.1%} of tokens",
        "Labels": f"{summary['chosen_labels']:,} chosen of {summary['distinct_labels']:,} {chosen} "
        f"({', '.join(summary['systems'])}); {summary['without_chosen_label']:,} examples have "
        "none of them",
        "Left out": f"\n{'':11}".join(f"{n:,} {why}" for why, n in summary["left_out"].items())
        or "nothing",
    }
    blocks = ["\n".join(f"{name:<11}{fact}" for name, fact in facts.items())]
    blocks += [_table(name, summary[name]) for name in ("codes", "categories") if summary[name]]
    return "\n\n".join(filter(None, [*blocks, "\n".join(_cautions(summary))]))


def _frequent(corpus: Corpus, at_level: Callable[[Label], Label]) -> dict[str, Any]:
    """The thesis's Tables 4 and 1: the commonest labels, and the examples with any of the top N.

    Both count every coded example, including those that the task goes on to leave out.
    """
    codes = {label for example in corpus.examples for label in example.labels or ()}
    level = {label: at_level(label) for label in codes}
    counts = Counter(
        label for example in corpus.examples for label in {level[c] for c in example.labels or ()}
    )
    ranked = sorted(counts, key=lambda label: (-counts[label], label))
    coverage = {}
    for size in _COVERAGE:
        top = set(ranked[:size])
        under = {code for code in codes if level[code] in top}
        covered = sum(not under.isdisjoint(example.labels or ()) for example in corpus.examples)
        coverage[str(size)] = {"count": covered, "share": covered / len(corpus.examples)}
    return {
        "most_frequent": [
            {
                "code": label.code,
                "system": label.system,
                "description": corpus.descriptions.get(label) or describe(label),
                "count": counts[label],
                "share": counts[label] / len(corpus.examples),
            }
            for label in ranked[:_SHOWN]
        ],
        "coverage": coverage,
    }


def _of_standing(counts: Counter[Label], wanted: str) -> list[dict[str, Any]]:
    """The codes that are retired, or else unknown, with their examples, most frequent first."""
    return [
        {"code": label.code, "system": label.system, "description": describe(label), "count": count}
        for label, count in counts.most_common()
        if standing(label) == wanted
    ]


def _doubtful(codes: list[dict[str, Any]], what: str) -> str:
    shown = [" ".join(filter(None, [c["code"], c["description"][:40]])) for c in codes[:_NAMED]]
    return (
        f"Codes that {what}: {len(codes):,}, assigned {sum(c['count'] for c in codes):,} times "
        f"({'; '.join(shown)}{'; ...' * (len(codes) > _NAMED)}). They are learnt as written."
    )


def _by_split(counts: dict[str, int]) -> str:
    parts = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return f"{sum(counts.values()):,} ({parts})"


def _table(name: str, frequent: dict[str, Any]) -> str:
    rows = [(row["code"], row, row["description"]) for row in frequent["most_frequent"]]
    rows += [(f"Top {size}", row, "have any of them") for size, row in frequent["coverage"].items()]
    width = min(30, max(len(code) for code, _, _ in rows))
    lines = [
        f"  {code:<{width}} {row['count']:>8,} {row['share']:>7.1%}  {words[:64]}"
        for code, row, words in rows
    ]
    printable = ("".join(filter(str.isprintable, line)).rstrip() for line in lines)
    return "\n".join([f"Most frequent {name}, by examples", *printable])


def _cautions(summary: dict[str, Any]) -> list[str]:
    cautions = {
        "The notes are synthetic: figures from them say nothing of accuracy on real notes.": (
            summary["synthetic"]
        ),
        f"{summary['without_patient']:,} examples name no patient, so one person's notes may be "
        "in two splits, and figures may read high.": summary["without_patient"],
        f"{summary['cut_by_excel']:,} notes have exactly 32,767 characters: Excel has cut them "
        "short. Export them without Excel to keep their ends.": summary["cut_by_excel"],
    }
    # Data that was prepared before codes were checked has neither key.
    for key, what in [("retired_codes", "are retired"), ("unknown_codes", "do not exist")]:
        cautions[_doubtful(summary.get(key, []), what)] = summary.get(key)
    return [text for text, applies in cautions.items() if applies]
