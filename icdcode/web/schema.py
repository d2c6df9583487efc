"""The shapes of requests and answers, and refusals that name a cause without quoting a note."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from icdcode.inference.results import Prediction, StayStep
from icdcode.web.search import Found
from icdcode.web.settings import MOST_NOTES

_SURROGATE = re.compile("[\ud800-\udfff]")


def _well_formed(value: Any) -> Any:
    """Half an emoji, as left by a cut in UTF-16, becomes U+FFFD, and offsets stay as they were."""
    return (
        _SURROGATE.sub("\ufffd", value) if isinstance(value, str) and not value.isascii() else value
    )


Text = Annotated[str, BeforeValidator(_well_formed)]
Name = Annotated[
    str, Field(max_length=1000, coerce_numbers_to_str=True), BeforeValidator(_well_formed)
]


class Note(BaseModel):
    """A note as in JSON Lines. Other fields are ignored."""

    id: Name | None = Field(None, description="By default the note's place, from 1.")
    text: Text
    admission: Name | None = Field(None, description="Notes that share it are coded together.")
    time: Name | None = Field(None, description="ISO 8601; it orders an admission's notes.")


class Notes(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        json_schema_extra={
            "examples": [{"notes": [{"id": "a1", "text": "Known atrial fibrillation."}]}]
        },
    )

    notes: list[Note] = Field(fail_fast=True, max_length=MOST_NOTES)
    top_k: int | None = Field(
        None, ge=0, strict=True, description="Best codes to list, beside every assigned one."
    )


class Query(BaseModel):
    query: Annotated[str, Field(max_length=200), BeforeValidator(_well_formed)]
    limit: int = Field(20, ge=1, le=200)


class SystemCode(BaseModel):
    code: Name
    system: Name


class Spellings(BaseModel):
    codes: list[Name | SystemCode] = Field(fail_fast=True, max_length=20_000)


class Predictions(BaseModel):
    predictions: list[Prediction]


class Steps(BaseModel):
    steps: list[StayStep]


class Codes(BaseModel):
    codes: list[Found]


class Instruction(BaseModel):
    code: str = Field(description="The entry of the tabular list that carries the notes.")
    kind: str
    lines: list[str]


class Family(BaseModel):
    code: Found
    ancestors: list[Found] = Field(description="From the category down.")
    relatives: list[Found] = Field(description="Its siblings, or a heading's children.")
    notes: list[Instruction]


class Model(BaseModel):
    model: str
    labels: int
    level: str
    systems: list[str]
    threshold: float
    synthetic: bool


class Refusal(BaseModel):
    detail: str


def explain(error: Mapping[str, Any]) -> str:
    """One of pydantic's errors. Its input, and the name of an unknown field, may be note text."""
    kind, path = error["type"], error["loc"][1:]
    if kind == "json_invalid":
        return f"The body is not valid JSON at character {path[0]}: {error['ctx']['error']}."
    if kind == "extra_forbidden":
        return 'The body has an unknown field. It takes "notes" and "top_k".'
    if not path and error["loc"][0] == "body":
        return 'The body must be a JSON object, such as {"notes": [{"id": "a1", "text": "..."}]}.'
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return f"{place.lstrip('.')}: {error['msg']}."
