"""What a model reads: the notes of one admission."""

from dataclasses import dataclass

# Some fifty times a long discharge summary; an admission's notes count together.
MAX_CHARACTERS = 2_000_000


@dataclass(frozen=True, slots=True)
class Note:
    id: str
    text: str
    time: str | None = None  # ISO 8601


@dataclass(frozen=True, slots=True)
class Admission:
    """One example: notes in reading order. A note that stands alone is an admission of one."""

    id: str
    notes: tuple[Note, ...]
