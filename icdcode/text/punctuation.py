# ruff: noqa: RUF001
"""What the characters between two tokens mean, as patterns for both Python's `re` and RE2."""

from icdcode.text import names
from icdcode.text.characters import WIDE_COMMAS, WIDE_STOPS

# Made before the text is split. Each keeps the length of the text, so that offsets hold.
REWRITES = (
    (r"'[sS]\b", "  "),  # Possessives.
    (r"’[sS]\b", "  "),
    (r"\[[xX]\]", "[✓]"),
    (r"\([xX]\)", "(✓)"),
)

# Letters that stand for two or three, which the fold table cannot give.
LIGATURES = (
    *zip("ﬀﬁﬂﬃﬄﬅﬆ", ["ff", "fi", "fl", "ffi", "ffl", "st", "st"], strict=True),
    *zip("æœßĳ", ["ae", "oe", "ss", "ij"], strict=True),
)

# Made in each gap before it is matched, which bounds the time that matching takes. A very long run
# of punctuation reads as a blank line.
SQUEEZES = (
    (" {5,}", "    "),
    ("(?s)^(.{40}).+(.{40})$", "\\1\n\n\\2"),
)

_BLANK = "[ \t\u00a0]"
_WHITE = "[ \t\u00a0\r\n\f]"
_IN_LINE = "[^\r\n]"
_DOTS = "•●○◦▪■‣∙·►▸➢➤\uf0b7\uf0a7"
_EMPTY_BOX = r"(?:\[(?:_| {0,3})\]|\( {1,3}\)|[☐□❑❏◻])"
_TICKED_BOX = r"(?:[\[(] ?[✓✔√*] ?[\])]|[☑☒✓✔✅])"
_MINUS, _PLUS = r"[\[(] ?[-−–] ?[\])]", r"[\[(] ?\+ ?[\])]"
_BULLET = f"(?:[-–—*+>]{_BLANK}|[-#{_DOTS}]|{_EMPTY_BOX}|{_TICKED_BOX})"

# The marks that a gap gives when a pattern matches the whole of it. A dot matches line ends too.
GAPS = (
    (f".*[,{WIDE_COMMAS}].*", names.COMMA),
    (rf""".*(?:[.!?]["'”’)\]*]*{_WHITE}|[{WIDE_STOPS}]|{_BLANK}[•●▪]).*""", names.STOP),
    (rf" ?\.{_WHITE}*", names.DOT),
    (".*[\r\n\f\v\u2028\u2029].*", names.LINE_END),
    (f"[^\n]*\n[^\n]*\n.*|{_IN_LINE}*\r{_IN_LINE}*\r[^\n]*", names.BLANK_LINE),
    (f"{_IN_LINE}*[:：].*", names.COLON),
    (f"{_IN_LINE}*[;；].*", names.SEMICOLON),
    # A tab or a bar parts the cells of a table's row.
    (f"[^-\r\n]*(?:{_BLANK}[-–=]|-[-> ]|[—→]|–{_BLANK}).*|{_IN_LINE}*[\t|]{_IN_LINE}*", names.DASH),
    ("[-‐‑–]", names.HYPHEN),
    (f"{_BLANK}*/{_WHITE}*", names.SLASH),
    (r".*[(\[（][^)\]）]*", names.OPENING),
    (r"[^(\[（]*[)\]）].*", names.CLOSING),
    (rf"\?+(?:[\]),]|{_WHITE}).*|{_BLANK}*(?:\(\?\)|\?+{_BLANK}*[\r\n]).*", names.QUESTION),
    (rf"[ \t:]*(?:{_MINUS}|{_EMPTY_BOX}{_BLANK}*[\r\n]).*", names.MINUS_AFTER),
    (rf".*[\r\n]{_BLANK}*{_BULLET}(?:[^#\r\n]{_IN_LINE}*)?", names.BULLET),
    (rf".*(?:{_EMPTY_BOX}|[\r\n,;.:]{_WHITE}*{_MINUS}){_BLANK}*|, +-", names.MINUS_BEFORE),
    (rf".*(?:{_TICKED_BOX}|{_PLUS}|{_WHITE}\+){_BLANK}*", names.PLUS_BEFORE),
    (rf".*(?:{_WHITE}|\()\?+{_BLANK}*", names.QUERIED),
)
