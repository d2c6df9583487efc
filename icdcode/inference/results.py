"""What a model answers. Python, JSON Lines and HTTP all carry exactly these shapes."""

from typing_extensions import TypedDict  # pydantic refuses typing's own before Python 3.12.


class Span(TypedDict):
    """Words behind a code: `text` is `[start:end]` of the note with this id, in code points."""

    note: str
    start: int
    end: int
    text: str
    weight: float


class Code(TypedDict):
    code: str
    system: str
    description: str
    probability: float
    assigned: bool
    evidence: list[Span]


class Prediction(TypedDict):
    """An admission's codes, best first."""

    id: str
    codes: list[Code]


class StayStep(Prediction):
    """The codes as they stand once the note `after` has been read."""

    after: str
    time: str | None
