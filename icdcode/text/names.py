"""The names of statuses, sections and marks. Saved models rely on their numbers: only append."""

STATUSES = ("present", "denied", "uncertain", "historical", "family", "hypothetical")
PRESENT, DENIED, UNCERTAIN, HISTORICAL, FAMILY, HYPOTHETICAL = range(len(STATUSES))

SECTIONS = (
    None,
    "chief_complaint",
    "present_illness",
    "past_history",
    "surgical_history",
    "family_history",
    "social_history",
    "medications",
    "allergies",
    "review_of_systems",
    "examination",
    "results",
    "procedures",
    "hospital_course",
    "assessment",
    "plan",
    "admission_diagnoses",
    "principal_diagnosis",
    "diagnoses",
    "differential",
    "instructions",
    "disposition",
    "other",
)

# Bits of a token's marks. The two lowest say what ends with it: 1 a clause, 2 a sentence.
BREAK_BITS = 3
UPPER_CASE = 4  # It has letters, all capitals, and the words around it are not all so.
HEADING = 8  # It is part of a section's heading. Set by `context`, in the stream alone.
