"""The named features that a lexicon stores for each term and each label."""

from collections.abc import Mapping, Sequence

import numpy as np

from icdcode.codes.catalogue import chapter
from icdcode.codes.label import Label
from icdcode.models.evidence.lexicon import names, sources
from icdcode.models.evidence.lexicon.counting import MATCHES, OUTCOMES
from icdcode.models.evidence.lexicon.matching import WIDTH
from icdcode.models.evidence.lexicon.terms import Terms

Columns = dict[str, np.ndarray]

# Coders favour some kinds of code, and keep others for a setting that a name leaves unsaid.
_TITLE_WORDS = ("unspecified", "other", "without", "elsewhere", "history", "long term", "encounter")
_CHAPTER_WORDS = {
    "symptom": ("symptoms",),
    "injury": ("injury",),
    "external": ("external causes of morbidity", "external causes of injury"),
    "obstetric": ("pregnancy",),
    "perinatal": ("perinatal",),
    "congenital": ("congenital",),
    "factor": ("factors",),
    "neoplasm": ("neoplasm",),
}

# The columns that do not depend on a corpus, so that the built-in model can use them.
PUBLIC = (
    *(f"source:{kind}" for kind in ("entry", "inclusion", "phrase")),
    "size",
    *(f"title:{word}" for word in _TITLE_WORDS),
    *(f"chapter:{name}" for name in _CHAPTER_WORDS),
)


def term_facts(terms: Terms) -> Columns:
    weights = terms.weights
    columns = {f"source:{x}": terms.of_kind(x) for x in (*sources.NAMES, *sources.INDEX)}
    return columns | {
        # The user's own terms are judged as ours are.
        "source:phrase": terms.of_kind("phrase", "own"),
        "size": (weights > 0).sum(axis=1) / WIDTH,
        "weight": weights.sum(axis=1),
        "named": (terms.named * weights).sum(axis=1) / weights.sum(axis=1),
    }


def term_record(seen: np.ndarray, terms: Terms, view: int, frequency: np.ndarray) -> Columns:
    """How a term has fared in one view. `seen` is (terms, MATCHES, OUTCOMES)."""
    columns: Columns = {}
    for match, counts in zip(MATCHES, seen.transpose(1, 2, 0), strict=True):
        of = dict(zip(OUTCOMES, counts, strict=True))
        notes, right = of["notes"], of["label"]
        amounts = {"notes": notes, "right": right, "wrong": notes - right}
        columns |= {f"{match}:{name}": np.log1p(amount) for name, amount in amounts.items()}
        columns |= {
            f"{match}:{name}_share": (of[name] + 0.1) / (notes + 1) for name in OUTCOMES[1:]
        }
        columns[f"{match}:recall"] = right / (np.maximum(frequency, right) + 1)
    tight = seen[:, MATCHES.index("tightly"), OUTCOMES.index("notes")] + 1
    for kind in ("marked", "mined"):
        support = terms.support[kind][view]
        columns |= {kind: np.log1p(support), f"{kind}_share": support / tight}
    return columns | {"ever_marked": terms.support["marked"][view] > 0}


def label_facts(labels: Sequence[Label], own: Mapping[Label, str]) -> Columns:
    titles = np.array(
        [names.title(label, own).lower() for label in labels], np.dtypes.StringDType()
    )
    heads = [(label.system, label.code[:3]) for label in labels]
    chapters = {head: chapter(Label(*head)).lower() for head in set(heads)}
    columns = {f"title:{word}": np.strings.find(titles, word) >= 0 for word in _TITLE_WORDS}
    for name, words in _CHAPTER_WORDS.items():
        inside = {head for head, text in chapters.items() if any(word in text for word in words)}
        columns[f"chapter:{name}"] = np.array([head in inside for head in heads])
    return columns | {"code_length": np.array([min(len(label.code), 8) / 8 for label in labels])}


def label_record(frequency: np.ndarray, kin_frequency: np.ndarray) -> Columns:
    """Each is (views, labels)."""
    return {
        "frequency": np.log1p(frequency),
        "category_frequency": np.log1p(kin_frequency),
        "untrained": frequency == 0,
    }


def stacked(columns: Columns) -> np.ndarray:
    return np.stack(list(columns.values()), axis=-1, dtype=np.float16, casting="unsafe")
