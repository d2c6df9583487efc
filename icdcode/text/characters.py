"""Tables that say what each character is to a tokeniser. They are saved with the token rule."""

import unicodedata

import numpy as np

from icdcode.text import names

# What the fold table may give besides a character of a word.
SPACE = 32
PUNCTUATION = 1  # Deleted from its token.
MARK = 2  # Deleted too, but part of the letter before it when a span is shown.
DELETED = "[\\x01\\x02]"

# What the pause table gives. The pauses that follow a token are summed: two line ends, or a full
# stop before white space, end a sentence. A wide stop needs no white space after it.
BLANK, CLAUSE, LINE, STOP, WIDE_STOP = 1, 2, 3, 4, 5
PAUSE_WEIGHTS = np.array([0, 0, 1, 1024, 2048, 2048], np.int32)
WIDE_STOPS, WIDE_COMMAS, WIDE_OTHERS = "。｡！？।", "，、､،", "；：（）"  # noqa: RUF001

# The shape table gives `names.CAPITAL`, `LOWER_CASE` or `DIGIT`, and for scripts that are written
# without spaces these. A token ends where the script changes, and before a character that is ALONE.
ALONE, UNSPACED, KATAKANA = 1, 2, 4
SCRIPT_BITS = UNSPACED | KATAKANA
_UNSPACED = [
    (0x0E00, 0x0EFF),  # Thai and Lao
    (0x1000, 0x109F),  # Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3005, 0x309F),  # Hiragana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),
]
_KATAKANA = [(0x30A0, 0x30FF), (0xFF66, 0xFF9F)]  # A run of these spells one borrowed word.

# The tables cover Unicode's first two planes. Later characters take the last entry, a space.
_CHARACTERS = 0x20000


def fold_table(punctuation: int) -> np.ndarray:
    """Each character in lower case and without its accent, or what stands for its kind."""
    table = np.array([_fold(chr(point), punctuation) for point in range(_CHARACTERS)], np.uint32)
    table[-1] = SPACE
    return table


def pause_table(wide: bool) -> np.ndarray:
    """With `wide`, the punctuation of Chinese, Japanese and some other scripts counts too."""
    table = np.array([BLANK * chr(point).isspace() for point in range(_CHARACTERS)], np.uint8)
    kinds = [(CLAUSE, ",;:()[]"), (LINE, "\n"), (STOP, ".!?")]
    for kind, members in kinds + wide * [
        (CLAUSE, WIDE_COMMAS + WIDE_OTHERS),
        (WIDE_STOP, WIDE_STOPS),
    ]:
        table[[ord(c) for c in members]] = kind
    return table


def shape_table(fold: np.ndarray) -> np.ndarray:
    by_kind = {"Lu": names.CAPITAL, "Ll": names.LOWER_CASE, "Nd": names.DIGIT}
    table = np.zeros(_CHARACTERS, np.uint16)
    letters = np.flatnonzero(fold > SPACE)
    kinds = list(map(unicodedata.category, map(chr, letters.tolist())))
    table[letters] = [by_kind.get(kind, 0) for kind in kinds]
    combining = np.array([kind[0] == "M" for kind in kinds])
    for first, last in _UNSPACED:
        inside = (first <= letters) & (letters <= last)
        table[letters[inside]] = np.where(combining[inside], UNSPACED, UNSPACED | ALONE)
    for first, last in _KATAKANA:
        table[letters[(first <= letters) & (letters <= last)]] = KATAKANA
    return table


def _fold(character: str, punctuation: int) -> int:
    if character.isspace():
        return SPACE
    kind = unicodedata.category(character)
    if kind == "Cf" or _is_accent(character) or "\ufe00" <= character <= "\ufe0f":
        return MARK
    if kind[0] in "PSC":
        return punctuation
    if kind == "Nd":
        return ord(str(unicodedata.digit(character)))
    plain = [c for c in unicodedata.normalize("NFKD", character) if not _is_accent(c)]
    letter = plain[0] if len(plain) == 1 and plain[0].isalnum() else character
    return ord(letter.lower()[0])


def _is_accent(character: str) -> bool:
    return "\u0300" <= character <= "\u036f"
