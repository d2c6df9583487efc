"""What a model answers. Python, JSON Lines and HTTP all carry exactly these shapes."""

from typing_extensions import TypedDict  # pydantic refuses typing's own before Python 3.12.


class Span(TypedDict):
    """Words behind a code: `text` is `[start:end]` of the note with this id, in code points.

    `status` and `section` are those of its first word.
    """

    note: str
    start: int
    end: int
    text: str
    weight: float
    status: str
    section: str | None


class Code(TypedDict):
    """A code is assigned if it reaches the threshold and is not `withheld`, or if it is `added`.

    Each of those two is a sentence that gives the reason, and `check` names the check behind it.
    """

    code: str
    system: str
    description: str
    probability: float
    assigned: bool
    evidence: list[Span]
    billable: bool | None
    withheld: str | None
    added: str | None
    check: str | None


class Prediction(TypedDict):
    """An admission's codes, likeliest first, the one to list first, and the code set's date."""

    id: str
    codes: list[Code]
    principal: str | None
    code_set: str | None


class StayStep(Prediction):
    """The codes as they stand once the note `after` has been read."""

    after: str
    time: str | None
