"""What a model reads: the notes of one admission."""

from dataclasses import dataclass

# Some fifty times a long discharge summary; an admission's notes count together.
MAX_CHARACTERS = 2_000_000


@dataclass(frozen=True, slots=True)
class Note:
    id: str
    text: str
    time: str | None = None  # ISO 8601
    # The text came out of a document, markup or several cells, so the source does not hold it.
    extracted: bool = False


@dataclass(frozen=True, slots=True)
class Admission:
    """One example: notes in reading order. A note that stands alone is an admission of one."""

    id: str
    notes: tuple[Note, ...]
    patient: str | None = None
    stands_alone: bool = True  # No admission was named: `id` is that of the one note.
    from_fhir: bool = False  # The ids are those of FHIR resources.
