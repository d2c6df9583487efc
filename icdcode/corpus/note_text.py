"""The plain text of a note that an export holds as markup or base64."""

import base64
import re
from collections import Counter
from contextlib import suppress

from icdcode.corpus.files import count_and_warn
from icdcode.corpus.record import Mention, Record
from icdcode.storage.errors import InputError
from icdcode.text.markup import is_cut_rtf, is_xml, plain_text

LOST_EVIDENCE = "evidence spans that lie in markup"
CUT_RTF = "ends of RTF notes that the export has cut off"

# One run of its alphabet, which may be wrapped in long lines.
_BASE64 = re.compile(
    r"\s*+(?:data:[\w/+.;=-]{0,100};base64,)?"
    r"((?=[A-Za-z0-9+/]{16})(?:[A-Za-z0-9+/]{60,}+\s++)*+[A-Za-z0-9+/]*+={0,2})\s*+"
)
_SHORTEST_FILE = 100  # A shorter run that is not text may be an id or a long word.
_FEWEST_SYMBOLS = 10  # A run with fewer different ones is a filler, such as "xxxx".


def readable(text: str, place: str, left_out: Counter[str]) -> str:
    text = _decoded(text, place)
    if is_xml(text):
        raise InputError(
            f"{place}: the note is XML, such as CDA, which is not read. Export it as plain text, "
            "HTML or RTF."
        )
    if is_cut_rtf(text):
        count_and_warn(left_out, CUT_RTF, f"{place}: this note's RTF is cut short.")
    try:
        return plain_text(text)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise InputError(
            f"{place}: the note's HTML or RTF cannot be read. Export it as plain text."
        ) from None


def _decoded(text: str, place: str) -> str:
    if not (encoded := _BASE64.fullmatch(text)):
        return text
    with suppress(ValueError):
        decoded = base64.b64decode(encoded[1]).decode("utf-8-sig")
        if "".join(decoded.split()).isprintable() and not decoded.startswith("%PDF"):
            return decoded
    if len(encoded[1]) < _SHORTEST_FILE or len(set(encoded[1])) < _FEWEST_SYMBOLS:
        return text
    raise InputError(
        f"{place}: the note is encoded, as in base64, and is cut short or not UTF-8 text. Export "
        "its text, or save each document as a file and give --notes their folder."
    )


def without_markup(record: Record, left_out: Counter[str]) -> Record:
    typed, record.text = record.text, readable(record.text, record.place, left_out)
    record.extracted = record.extracted or record.text != typed
    if record.mentions and len(record.text) != len(typed):
        moved = [_moved(mention, typed, record.text) for mention in record.mentions]
        record.mentions = tuple(filter(None, moved))
        left_out[LOST_EVIDENCE] += moved.count(None)
    return record


def _moved(mention: Mention, typed: str, text: str) -> Mention | None:
    """The same occurrence of the mention's words, in the text without markup."""
    ((start, end),) = mention.parts
    words = re.compile(r"\s+".join(map(re.escape, plain_text(typed[start:end]).split())))
    found = [match.span() for match in words.finditer(text)] if words.pattern else []
    earlier = len(words.findall(typed, 0, start)) if found else 0
    return mention._replace(parts=(found[min(earlier, len(found) - 1)],)) if found else None
