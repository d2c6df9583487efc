"""The shapes of requests about stored reviews."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from icdcode.review.case import Decision, StoredNote, Words
from icdcode.review.changes import Change
from icdcode.review.worklist import Show
from icdcode.web.schema import Name, Text

MOST_ROWS = 5000


def _is_a_time(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write a date, with its time if you like: 2019-03-02T14:30") from None
    return text


Short = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Number = Annotated[int, Field(ge=1, lt=2**63)]


class Worklist(BaseModel):
    coder: Short
    show: Show = "todo"
    batch: Number | None = None
    search: Name = Field("", description="Part of an admission's or a patient's id.")
    limit: int = Field(100, ge=1, le=MOST_ROWS)
    open: Number | None = Field(None, description="The admission that the coder has open.")


class WrittenNote(BaseModel):
    id: Name
    text: Text
    time: Annotated[str, AfterValidator(_is_a_time)] | None = None

    def stored(self) -> StoredNote:
        return StoredNote(id=self.id, text=self.text, time=self.time)


class Typed(BaseModel):
    id: Short | None = None
    patient: Name | None = None
    notes: list[WrittenNote]


class Marked(BaseModel):
    spans: list[Words]


class SomeParts(BaseModel):
    """Only the parts that change. A code's key is its system and its code, with a space between."""

    codes: dict[Name, Decision | None] | None = None
    order: list[Name] | None = None
    done: bool | None = None
    notes: list[WrittenNote] | None = None

    def named(self) -> Any:
        return {name: part for name, part in self.model_dump().items() if part is not None}


class Saving(BaseModel):
    coder: Short
    edition: int = Field(description="Of the notes that the coder saw.")
    before: SomeParts
    after: SomeParts

    def change(self) -> Change:
        return Change(before=self.before.named(), after=self.after.named())
