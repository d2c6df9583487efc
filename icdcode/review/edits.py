"""Moves evidence along with its words when a note is edited."""

import difflib
import os
import re

from icdcode.review.case import Decision, StoredNote, Words

_TOKEN = re.compile(r"\w+|\S")
# Comparing takes up to the square of this. Past it, evidence between the first and the last
# change counts as lost.
_MOST_COMPARED = 20_000


def moved(
    decisions: dict[str, Decision], old: list[StoredNote], new: list[StoredNote]
) -> dict[str, Decision]:
    """The decisions with their evidence where its words now stand, or else marked as lost."""
    texts = {note["id"]: note["text"] for note in new}
    before = {note["id"]: note["text"] for note in old}
    places = {
        id: _places(text, texts.get(id, "")) for id, text in before.items() if text != texts.get(id)
    }

    def follow(words: Words) -> Words | None:
        id, start, end = words["note"], words["start"], words["end"]
        if id not in places:
            return words
        first, last = places[id].get(start), places[id].get(end - 1)
        if first is None or last is None:
            return None
        same = texts[id][first : last + 1].split() == before[id][start:end].split()
        return Words(note=id, start=first, end=last + 1) if same else None

    result = {}
    for key, decision in decisions.items():
        kept = list(filter(None, map(follow, decision["evidence"])))
        lost = decision["lost"] or len(kept) < len(decision["evidence"])
        result[key] = Decision(verdict=decision["verdict"], evidence=kept, lost=lost)
    return result


def _places(old: str, new: str) -> dict[int, int]:
    """The new offset of each character of the words that the edit left alone."""
    was, now = list(_TOKEN.finditer(old)), list(_TOKEN.finditer(new))
    a, b = [token[0] for token in was], [token[0] for token in now]
    head = len(os.path.commonprefix([a, b]))
    tail = len(os.path.commonprefix([a[head:][::-1], b[head:][::-1]]))
    blocks = [(0, 0, head), (len(a) - tail, len(b) - tail, tail)]
    a, b = a[head : len(a) - tail], b[head : len(b) - tail]
    if max(len(a), len(b)) <= _MOST_COMPARED:
        between = difflib.SequenceMatcher(None, a, b).get_matching_blocks()
        blocks += [(head + i, head + j, size) for i, j, size in between]
    return {
        offset: offset - before.start() + after.start()
        for i, j, size in blocks
        for before, after in zip(was[i : i + size], now[j : j + size], strict=True)
        for offset in range(*before.span())
    }
