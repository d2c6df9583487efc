"""Scores evidence by the rule of CodiEsp-X (Miranda-Escalada et al. 2020)."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from icdcode.codes.label import Label
from icdcode.corpus.read import Evidence
from icdcode.inference.results import Code
from icdcode.metrics.tally import ratio

TOLERANCE = 10  # Characters by which a span may pass a gold one on each side.

Place = tuple[str, int, int]  # A note's id, a start and an end.
Claims = dict[Label, Place | None]  # An example's assigned codes, each with its first span.


def gold_places(evidence: Iterable[Evidence], note_ids: Sequence[str]) -> dict[Label, list[Place]]:
    """Each label's mentions; a discontinuous one runs from its first part to its last."""
    mentions: dict[tuple[Label, int, int], list[int]] = defaultdict(list)
    for part in evidence:
        mentions[part.label, part.note, part.mention] += [part.start, part.end]
    places = defaultdict(list)
    for (label, note, _), offsets in mentions.items():
        places[label].append((note_ids[note], min(offsets), max(offsets)))
    return dict(places)


def claims_of(codes: Iterable[Code]) -> Claims:
    return {
        Label(code["system"], code["code"]): next(
            ((span["note"], span["start"], span["end"]) for span in code["evidence"]), None
        )
        for code in codes
        if code["assigned"]
    }


def count_evidence(
    claims: Claims, places: dict[Label, list[Place]], gold: Collection[Label]
) -> Counter[str]:
    """One example's counts. A gold code with no gold span can be neither a hit nor a miss."""
    counts = Counter(gold=len(places))
    for label, claim in claims.items():
        if label in places or label not in gold:
            counts["assigned"] += 1
            counts["hits"] += any(_covers(claim, place) for place in places.get(label, ()) if claim)
    return counts


def _covers(claim: Place, mention: Place) -> bool:
    before, after = mention[1] - claim[1], claim[2] - mention[2]
    return claim[0] == mention[0] and 0 <= before <= TOLERANCE and 0 <= after <= TOLERANCE


def evidence_figures(counts: Counter[str]) -> dict[str, float]:
    return {
        "evidence_f1": float(ratio(2 * counts["hits"], counts["gold"] + counts["assigned"])),
        "evidence_precision": float(ratio(counts["hits"], counts["assigned"])),
        "evidence_recall": float(ratio(counts["hits"], counts["gold"])),
    }
