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
    "discharge_summary",
    "emergency_note",
)

# Bits of a token's marks. The two lowest say what ends with it: 1 a clause, 2 a sentence.
BREAK_BITS = 3
# It has letters, all capitals. In the stream, the words around it are not all so besides.
UPPER_CASE = 1 << 2
HEADING = 1 << 3  # It is part of a section's heading. Set by `context`, in the stream alone.
LOWER_CASE = 1 << 4  # It has a small letter.
LENGTH_SHIFT, LONGEST = 5, 31  # Five bits hold its number of characters.
CAPITAL = 1 << 10  # It begins with a capital.
DIGIT = 1 << 11  # It has a digit.

# What stands between the token and the next.
COMMA = 1 << 12
STOP = 1 << 13  # Punctuation that can end a sentence.
DOT = 1 << 14  # A full stop and nothing else but white space, as after an abbreviation.
LINE_END = 1 << 15
BLANK_LINE = 1 << 16
COLON = 1 << 17
SEMICOLON = 1 << 18
DASH = 1 << 19
HYPHEN = 1 << 20
SLASH = 1 << 21
OPENING = 1 << 22  # A bracket.
CLOSING = 1 << 23
QUESTION = 1 << 24
MINUS_AFTER = 1 << 25  # "fever (-)", or an empty box that ends the line.

# What stands between the token and the one before.
BULLET = 1 << 26
MINUS_BEFORE = 1 << 27  # "(-) fever", or an empty box.
PLUS_BEFORE = 1 << 28  # "+fever", or a ticked box.
QUERIED = 1 << 29  # "?pneumonia"
BEFORE_BITS = BULLET | MINUS_BEFORE | PLUS_BEFORE | QUERIED

LIST_NUMBER = 1 << 30  # It numbers a list's item. Set by `context`, in the stream alone.
