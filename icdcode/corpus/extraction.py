"""The process that takes the text out of PDF, Word, RTF and HTML files.

A small document can expand to gigabytes inside the library that reads it, so `documents` has
this process do the reading, under limits of memory and processor time.
"""

import email.policy
import io
import itertools
import pickle
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from icdcode.text.markup import from_html, from_rtf, is_cut_rtf, plain_text
from icdcode.text.notes import MAX_CHARACTERS

MAX_MEMORY = 512 << 20
MAX_SECONDS = 20  # Of processor time, for one document.

# A page that is mostly a picture, with fewer characters than this, is a scan with a stamp on it.
_STAMP_LENGTH = 100
_EDGE_LINES = 4  # How many lines a page's running header, or its footer, may have.
_PAGE_NUMBER = re.compile(r"(?i)\bpage\W*[0-9]+|\b[0-9]+ of [0-9]+\b|^\W*[0-9]+\W*$")
_COLUMN_GAP = 2  # A space this many times as wide as the line is high parts cells or columns.
_COLUMN_WORDS = 4  # Lines of prose have at least this many words on average.
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_WORD_MARKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Deleted and moved text, formatting, and the second copy of a text box.
_WORD_UNSEEN = {"del", "moveFrom", "pPr", "rPr", "Fallback"}
# Struck-out and hidden text, and the prompt in a field that nobody filled in.
_WORD_HIDING = {"r": ("rPr/strike", "rPr/dstrike", "rPr/vanish"), "sdt": ("sdtPr/showingPlcHdr",)}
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
        if form == "html":
            return Extracted(from_html(content))
        return Extracted(fault="damaged") if is_cut_rtf(content) else Extracted(from_rtf(content))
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
            text = _page_text(page.get_textpage())
            if len(text) < _STAMP_LENGTH and _picture_share(page) > (0.5 if text else 0):
                scanned += 1
            elif text:
                pages.append(_column_by_column(text).split("\r\n"))
            page.close()
            if (size := size + len(text)) > MAX_CHARACTERS:
                return Extracted(fault="too large")
    # PDFium marks a word that is hyphenated at a line's end with either of these characters.
    text = "\n".join(_without_running_lines(pages))
    return Extracted(text.replace("\ufffe", "").replace("\x02", ""), scanned)


def _page_text(page: Any) -> str:
    """With a tab for each wide gap, as between the cells of a table."""
    text = page.get_text_range()
    if len(text) != page.count_chars():  # Then a character's place is not known.
        return str(text).strip()

    def gap(space: re.Match[str]) -> str:
        _, bottom, end, top = page.get_charbox(space.start() - 1, loose=True)
        start = page.get_charbox(space.end(), loose=True)[0]
        return "\t" if start - end > _COLUMN_GAP * (top - bottom) else space[0]

    return re.sub(r"(?<=\S) +(?=\S)", gap, text).strip()


def _column_by_column(text: str) -> str:
    """Parts two columns of prose that were drawn line by line across the page.

    They differ from a table in that sentences run on from line to line on both sides.
    """
    lines = re.split("\r\n|(?<=[\ufffe\x02])", text)
    ordered: list[str] = []
    for in_two, group in itertools.groupby(lines, lambda line: line.count("\t") == 1):
        run = [*group]
        sides = [*zip(*(line.split("\t") for line in run), strict=True)] if in_two else []
        ordered += [*sides[0], *sides[1]] if sides and all(map(_is_prose, sides)) else run
    return re.sub("([\ufffe\x02])\r\n", r"\1", "\r\n".join(ordered))


def _is_prose(lines: Sequence[str]) -> bool:
    running_on = sum(line[:1].islower() for line in lines[1:])
    words = sum(len(line.split()) for line in lines)
    return running_on * 3 >= len(lines) and words >= _COLUMN_WORDS * len(lines)


def _without_running_lines(pages: list[list[str]]) -> Iterator[str]:
    """The pages' lines, less the headers and footers that would cut a sentence in two.

    A line that most pages have at an edge is kept once: above the first page or below the last.
    """
    keys = [[_PAGE_NUMBER.sub("#", line).strip() for line in page] for page in pages]
    counts = Counter(key for page in keys for key in {*page[:_EDGE_LINES], *page[-_EDGE_LINES:]})
    running = {key for key, count in counts.items() if count > max(1, len(pages) // 2)}
    above: dict[str, str] = {}
    below: dict[str, str] = {}
    body = []
    for page, own in zip(pages, keys, strict=True):
        start, end = 0, len(page)
        while start < min(end, _EDGE_LINES) and own[start] in running:
            start += 1
        while end > max(start, len(page) - _EDGE_LINES) and own[end - 1] in running:
            end -= 1
        above = dict(zip(own[:start], page, strict=False)) | above
        below |= zip(own[end:], page[end:], strict=True)
        body += page[start:end]
    yield from (*above.values(), *body, *below.values())


def _picture_share(page: Any) -> float:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    bounds = (picture.get_bounds() for picture in page.get_objects([FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return float(area / (page.get_width() * page.get_height()))


def _word(content: bytes) -> str:
    """Headers, the body, then footnotes and footers, as they read with changes accepted."""
    import docx
    from docx.oxml import parse_xml
    from docx.oxml.ns import qn

    document = docx.Document(io.BytesIO(content))

    def parts(*kinds: str) -> Iterator[Any]:
        for link in document.part.rels.values():
            if link.reltype.rpartition("/")[2] in kinds:
                yield parse_xml(link.target_part.blob)

    for chunk in [*document.element.body.iter(f"{_WORD}altChunk")]:
        part = document.part.related_parts[chunk.get(qn("r:id"))]
        chunk.text = _embedded(part.blob, part.partname.ext.lower()) + "\n"
    roots = [*parts("header"), document.element.body, *parts("footnotes", "endnotes", "footer")]
    return "\n\n".join(filter(None, dict.fromkeys(_word_text(root).strip() for root in roots)))


def _embedded(content: bytes, ending: str) -> str:
    """Programs that write letters often put the text into a Word file as a file of its own."""
    if content.startswith(b"PK"):
        return _word(content)
    if ending.startswith("mht"):
        message = email.message_from_bytes(content, policy=email.policy.default)
        body = message.get_body(("html", "plain"))
        return plain_text(body.get_content()) if body else ""
    return plain_text(content.decode("utf-8-sig", "replace"))


def _word_text(element: Any) -> str:
    """python-docx's own `text` lacks tracked insertions, content controls and text boxes."""
    name = str(element.tag).rpartition("}")[2]
    if name in ("t", "altChunk"):
        return element.text or ""
    if name in _WORD_UNSEEN or _set(element, *_WORD_HIDING.get(name, ())):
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
