"""What all the routes share: JSON answers, and the limit on a stay."""

import itertools
from typing import TYPE_CHECKING, Any

import orjson
from fastapi import HTTPException, Response

from icdcode.text.notes import Admission

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

MOST_REREAD = 100_000_000  # Characters, where each step of a stay reads all the notes so far.


def json_answer(value: Any, status: int = 200) -> Response:
    return Response(orjson.dumps(value), status, media_type="application/json")


def check_rereading(coder: "Coder", admissions: list[Admission], remedy: str) -> int:
    """The characters that the model must read to follow these stays, if they are not too many."""
    sizes = [[len(note.text) for note in admission.notes] for admission in admissions]
    if coder.scorer.architecture.mergeable:
        return sum(map(sum, sizes))
    characters = sum(sum(itertools.accumulate(own)) for own in sizes)
    if characters > MOST_REREAD:
        raise HTTPException(
            413,
            "This model reads all the notes so far at each step, which here comes to over "
            f"{MOST_REREAD:,} characters. {remedy}",
        )
    return characters
