"""The process that takes the text out of PDF, Word, RTF and HTML files.

A small document can expand to gigabytes inside the library that reads it, so `documents` has
this process do the reading, under limits of memory and processor time.
"""

import io
import pickle
import sys
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from icdcode.text.markup import from_html, from_rtf, plain_text
from icdcode.text.notes import MAX_CHARACTERS

MAX_MEMORY = 512 << 20
MAX_SECONDS = 20  # Of processor time, for one document.

# A page that is mostly a picture, with fewer characters than this, is a scan with a stamp on it.
_STAMP_LENGTH = 100
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted and moved text, formatting, and the second copy of a text box.
_WORD_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "Fallback"}
_WINGDINGS_BOXES = {"F0A8": "☐", "F06F": "☐", "F071": "☐", "F0FE": "☒", "F0FD": "☒", "F078": "☒"}


class Extracted(NamedTuple):
    text: str = ""
    scanned_pages: int = 0
    fault: str = ""  # "damaged" or "too large".


def extract(form: str, content: Any) -> Extracted:
    """`content` is bytes for "pdf" and "docx", and text for "rtf" and "html"."""
    try:
        if form == "pdf":
            return _pdf(content)
        if form == "docx":
            return Extracted(_word(content))
        return Extracted(from_rtf(content) if form == "rtf" else from_html(content))
    except MemoryError:
        return Extracted(fault="too large")
    except Exception:  # Each library has errors of its own, and their messages may quote the note.
        return Extracted(fault="damaged")


def _pdf(content: bytes) -> Extracted:
    import pypdfium2

    pages, scanned, size = [], 0, 0
    with pypdfium2.PdfDocument(content) as document:
        document.init_forms()
        for number in range(len(document)):
            if document.formenv:  # What was typed into a form is not yet part of the page.
                document[number].flatten()
            page = document[number]
            text = page.get_textpage().get_text_range().strip()
            if len(text) < _STAMP_LENGTH and _picture_share(page) > (0.5 if text else 0):
                scanned += 1
            elif text:
                pages.append(text)
            page.close()
            if (size := size + len(text)) > MAX_CHARACTERS:
                return Extracted(fault="too large")
    # PDFium marks a word that is hyphenated at a line's end with either of these characters.
    text = "\n".join(pages).replace("\ufffe", "").replace("\x02", "")
    return Extracted(text.replace("\r\n", "\n"), scanned)


def _picture_share(page: Any) -> float:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    bounds = (picture.get_bounds() for picture in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return float(area / (page.get_width() * page.get_height()))


def _word(content: bytes) -> str:
    """Headers, the body, then footnotes and footers, as they read with changes accepted."""
    import docx
    from docx.oxml import parse_xml

    document = docx.Document(io.BytesIO(content))

    def parts(*kinds: str) -> Iterator[Any]:
        for link in document.part.rels.values():
            if link.reltype.rpartition("/")[2] in kinds:
                yield parse_xml(link.target_part.blob)

    roots = [*parts("header"), document.element.body, *parts("footnotes", "endnotes", "footer")]
    return "\n\n".join(filter(None, dict.fromkeys(_word_text(root).strip() for root in roots)))


def _word_text(element: Any) -> str:
    """python-docx's own `text` lacks tracked insertions, content controls and text boxes."""
    name = str(element.tag).rpartition("}")[2]
    if name == "t":
        return element.text or ""
    if name in _WORD_UNSEEN or (name == "r" and _set(element, "rPr/strike", "rPr/dstrike")):
        return ""
    if name == "checkBox":
        state = "default" if element.find(f"{_WORD}checked") is None else "checked"
        return "[x] " if _set(element, state) else "[ ] "
    if name == "sym":
        return _WINGDINGS_BOXES.get(element.get(f"{_WORD}char", "").upper(), " ")
    inner = _WORD_MARKS.get(name) or "".join(map(_word_text, element))
    if name == "p":
        listed = _set(element, "pPr/numPr/numId") or _value(element, "pPr/pStyle")[:4] == "List"
        return f"- {inner}\n" if listed and inner else f"{inner}\n"
    if name == "tc":
        return inner.strip() + "\t"
    return inner.rstrip() + "\n" if name == "tr" else inner


def _value(element: Any, path: str) -> str:
    """The value of a Word property: "" if it is absent, and "1" if it is there without one."""
    found = element.find("/".join(_WORD + step for step in path.split("/")))
    return "" if found is None else str(found.get(f"{_WORD}val", "1"))


def _set(element: Any, *paths: str) -> bool:
    return any(_value(element, path) not in ("", "0", "false", "off") for path in paths)


def _limit() -> None:
    if sys.platform == "win32":
        return
    import resource

    limits = {
        resource.RLIMIT_CORE: 0,  # A core dump would hold the note.
        resource.RLIMIT_DATA: MAX_MEMORY,
        resource.RLIMIT_CPU: int(time.process_time()) + MAX_SECONDS,
    }
    for kind, wanted in limits.items():
        hard = resource.getrlimit(kind)[1]
        soft = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(kind, (soft, hard))


def main() -> None:
    """Answers the process that started this one, until that closes the pipe."""
    while True:
        _limit()
        text, scanned_pages, fault = extract(*pickle.load(sys.stdin.buffer))
        if len(text) > MAX_CHARACTERS:
            text, fault = "", "too large"
        pickle.dump((plain_text(text), scanned_pages, fault), sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
