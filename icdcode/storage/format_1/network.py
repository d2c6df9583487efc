"""Writes out the settings that the layers of format 1 left implicit."""

from typing import Any

_MATCHES = ("partly", "wholly", "tightly")
_STORED = [
    *(f"{match}:{amount}" for amount in ("notes", "right", "wrong") for match in _MATCHES),
    *("marked", "mined", "frequency", "category_frequency"),
    *(f"{m}:{x}_share" for m in _MATCHES for x in ("label", "category", "overlaps", "coincides")),
    *(f"{match}:recall" for match in _MATCHES),
    *("marked_share", "mined_share", "ever_marked", "untrained"),
    *("title:unspecified", "title:other", "title:without", "code_length", "chapter:symptom"),
    *("chapter:injury_or_external", "chapter:obstetric_or_perinatal", "chapter:factor"),
    *("source:title", "source:synonym", "source:inherited", "named", "weight", "size"),
]
_COMPUTED = [
    *("mass", "coverage", "whole", "literal", "tight", "gaps", "adjacent", "clauses"),
    *("words_found", "rarest", "most_specific", "heaviest_missing", "missing:weight"),
    *("missing:expected", "missing:in_use", "elsewhere", "nowhere"),
    *("near:denial", "beside_cue:denial", "near:denial_after", "beside_cue:denial_after"),
    *("denial_inside", "near:relative", "beside_cue:relative"),
    *("joined:before", "touching:before", "beside:before"),
    *("joined:after", "touching:after", "beside:after"),
    *("opening", "words_before", "words_after"),
]
_IMPLICIT = {
    "icdcode>TermHits": {
        "columns": [["view_features", _STORED], ["hit", _COMPUTED]],
        "constants": {"reach": 8, "gain": 2.0, "window_handicap": 2.0, "phrase_bonus": 0.3},
    },
}


def config(stored: Any) -> Any:
    """The `config.json` inside a run's `model.keras`, or any part of it."""
    if isinstance(stored, list):
        return [config(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if implicit := _IMPLICIT.get(stored.get("registered_name", "")):
        return stored | {"config": stored["config"] | implicit}
    return {key: config(value) for key, value in stored.items()}
