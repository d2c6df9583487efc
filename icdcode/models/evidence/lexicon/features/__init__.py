"""Describes each hit by named columns. A run saves the names of those that it uses.

To add a feature, write one method in this package and put its name in `PUBLIC` or `LEARNT`. Older
runs lack the name, and never compute it.
"""

import tensorflow as tf

from icdcode.models.evidence.lexicon.features.surroundings import (
    NOTE_KINDS,
    SECTION_GROUPS,
    Surroundings,
)
from icdcode.models.evidence.lexicon.ops import real
from icdcode.models.evidence.lexicon.words import LAYOUTS
from icdcode.text.names import STATUSES

# "kind:value" names the method `kind`, called with that value.
STANDINGS = tuple(f"standing:{status}" for status in STATUSES)
# These do not depend on a corpus, so the built-in model can use them.
PUBLIC = (
    *("whole", "literal", "tight", "adjacent", "clauses", "words_found", "words_missing"),
    *("specificity_missing", "spent", "unspent_gaps", "parts", "topic"),
    *("abbreviated", "walk_gained", "walk_missing", "walk_borrowed", "complete", "beaten"),
    *("outranked", "overlapped", "unshared"),
    *("sentence_share", "part_share", "opens_sentence", "in_heading", "as_history"),
    *("status:historical", "status:uncertain"),
    *(f"section:{group}" for group in SECTION_GROUPS),
    *(f"note_has:{kind}" for kind in NOTE_KINDS),
    *("note_sectioned", "note_short"),
    *(f"layout:{name}" for name in LAYOUTS),
    *("sentence_length", "conclusions_before"),
    *("into_section", "category_concluded", "category_mentions"),
)
PLACE = tuple(
    name
    for name in PUBLIC
    if name.startswith(("section:", "layout:", "note_has:"))
    or name in ("in_heading", "note_sectioned", "category_concluded", "conclusions_before")
)
LEARNT = (
    *("mass", "coverage", "gaps", "rarest", "most_specific", "heaviest_missing"),
    *("missing:weight", "missing:expected", "missing:in_use", "elsewhere", "nowhere"),
    *(
        f"{kind}:{cue}"
        for cue in ("denial", "denial_after", "relative")
        for kind in ("near", "beside_cue")
    ),
    *("denial_inside", "mixed_moods"),
    *(
        f"{kind}:{side}"
        for side in ("before", "after")
        for kind in ("joined", "touching", "beside")
    ),
    *("opening", "words_before", "words_after"),
    *STANDINGS,
)


class HitFeatures(Surroundings):
    def column(self, name: str) -> tf.Tensor:
        kind, _, value = name.partition(":")
        method = getattr(self, kind)
        return real(method(value) if value else method())
