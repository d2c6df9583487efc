"""The tuned numbers of the default model. A run saves them, and `--constants` changes them."""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from icdcode.storage.errors import InputError


@dataclass(frozen=True)
class Constants:
    # Parts that an ablation can take out.
    context: bool = True  # Statuses start from the guidelines.
    index: bool = True  # ICD-10-CM's tree, our phrases for it, and the built-in scores.
    names: bool = True  # The titles of the trained labels.
    synonyms: bool = True
    abbreviations: bool = True
    mining: bool = True
    rivalry: bool = True  # Hits on the same words compete.

    # Matching. A longer reach or a lower share finds more hits, and takes longer.
    reach: int = 8  # Content words between a term's anchor and its other words.
    trained_share: float = 0.4  # Of the weight of a trained label's name, to count as a hit.
    untrained_share: float = 0.55
    entry_share: float = 0.62  # Of an entry in the tabular list.
    marked_share: float = 0.6  # Of a phrase that a coder marked as evidence.
    least_precision: float = 0.02  # A term that is right less often is not looked for.

    # Counting. More folds let a training note see more of the others, and take more memory.
    counted_tokens: int = 8_000_000
    folds: int = 10
    large_folds: int = 4
    large_from_tokens: int = 2_000_000

    # Mining. Higher bars keep fewer phrases that only happen to come with a label.
    mined_precision: float = 0.08
    mined_lift: float = 1.5  # Over the label's share of all notes.
    mined_votes: float = 0.03
    named_prior: float = 10  # How much likelier a phrase is for being in the label's names.
    unexplained: float = 0.02  # The strength of "none of these phrases".
    mining_rounds: int = 3
    most_tried: int = 2000  # Phrases for each label.
    most_kept: int = 8
    kept_per_doubling: int = 4  # Further phrases, each time a label's notes double.

    # Statuses. A corpus overrules the guidelines if it codes findings of a status this often,
    # beside present ones, over at least this many findings that it would code if present.
    ruled_out: float = -7.0  # Added to the score of a hit that the guidelines do not code.
    overruling_share: float = 0.3
    overruling_findings: int = 12

    # Scoring hits.
    hit_units: int = 48
    unproven: float = -3.0  # The first score of a hit that the built-in model cannot judge.
    least_place_variance: float = 0.03  # Of a feature of sections or layout, to be learnt from.
    no_hit: float = -3.0  # Added to a trained label's log-odds where it has no hit.
    no_hit_untrained: float = -30.0  # The logit itself.
    alone_loss: float = 0.5  # The weight of the loss on scores before rivalry.
    span_loss: float = 0.3
    caution: float = 2.0  # Holds scores near the built-in ones. It fades as notes grow in number.

    # The convolution.
    fewest_examples: int = 5  # Rarer labels are left to the lexicon.
    most_labels: int = 1000  # 0 takes the convolution out.
    vector_scale: float = 0.1  # From larger vectors, the filters learn noise before words.
    gain: float = 2.0  # Values are this many times the scores, so more words have a say.

    # The mix of the two branches.
    first_mix: float = 0.3  # The convolution's share, before calibration.
    first_mix_from_notes: int = 400  # With fewer notes that share is smaller in proportion.
    mix_pull: float = 40.0  # Towards the first mix, which a few notes should hardly move.
    threshold_notes: int = 500  # Fewer validation notes are joined by training notes.

    # Choosing evidence.
    window_handicap: float = 2.0  # A hit is better evidence than a window that scores as well.
    phrase_bonus: float = 0.3  # "Atrial fibrillation" is better to show than "atrial".


def changed(changes: Iterable[str]) -> Constants:
    """The defaults, with each "name=value" applied."""
    defaults = dataclasses.asdict(Constants())
    values: dict[str, Any] = {}
    for change in changes:
        name, _, text = change.strip().partition("=")
        try:
            kind = type(defaults[name])
            values[name] = {"true": True, "false": False}[text] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise InputError(
                f"--constants cannot use {change!r}. Write name=value, with one of these names: "
                f"{', '.join(defaults)}."
            ) from None
    return Constants(**values)
