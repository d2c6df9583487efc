"""Turns HTML, RTF and escaped or doubled line ends into plain text, keeping the lines."""

import html
import re
from functools import cache
from typing import Any

_BLOCKS = "html|body|div|p|table|tr|td|ul|ol|li|h[1-6]|pre"
_INLINE = "b|i|u|s|em|strong|span|font|sub|sup|del|strike|a"
# Notes hold "<5", "<NAME>" and "<p>" too, so only a tag that can mean nothing else is a sign.
_HTML = re.compile(
    rf"<(?:br\s*/?|/(?:{_BLOCKS}|{_INLINE})|html|li|(?:html|div|p)\s+[\w:]++=[^<>]*+)>|<p>\s*\w",
    re.I,
)
_BLOCK_TAG = re.compile(rf"<(?:{_BLOCKS})[\s>]", re.I)
_NO_TAG = re.compile(  # As in "<normal, fever>38".
    rf"<(?![!?]|(?:{_BLOCKS}|th|hr|span|input|select|option)\s[^<>]*+>|/?[a-z][\w:-]*+(?:\s[^<>=]*+=[^<>]*+|\s*+/?)>)",
    re.I,
)
_BARE_TAG = re.compile(r"<([A-Za-z][\w-]*+)>")
_ENTITY = re.compile(r"&(?:#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6}|[A-Za-z]{2,8});")
# A declaration, CDA's root, or one element that is not HTML's and wraps others.
_XML = re.compile(
    r"\s*+<(?:\?xml\b|(?:\w+:)?ClinicalDocument\b"
    rf"|(?!(?:{_BLOCKS}|{_INLINE}|center|article|main|form|blockquote)\b)"
    r"([\w:-]++)[^<>]*+>\s*+<.*</\1>\s*+\Z)",
    re.I | re.S,
)
_END_OF_CELL, _END_OF_ROW = "\ue000", "\ue001"  # Private-use characters, which no note needs.

_RTF = re.compile(r"\s*\{\\rtf")
_RTF_TOKEN = re.compile(r"\\([a-zA-Z]+)(-?[0-9]+)? ?|\\'..|\\.?|[{}]|[^\\{}]+", re.S)
_RTF_UNSEEN = {"strike", "striked", "deleted", "v"}  # Struck out, tracked as deleted, or hidden.
_RTF_ASIDES = {"shptxt", "footnote"}  # Text boxes and footnotes, which the library passes over.
_PICTURE = re.compile(r"(?:[0-9a-fA-F]{64,}+\s*+)++")

# As JSON and HL7 escape them. The first alternative passes over a path such as C:\notes.
_ESCAPE = re.compile(
    r"(?P<path>\b[A-Z]:\\(?![rnt](?![a-z]))[a-zA-Z]\S*)"
    r"|(?P<end>(?:\\{1,2}r)?\\{1,2}n|\\\.br\\|\\X0D(?:0A|\\\\X0A)?\\|\\X0A\\|\\r(?![a-z]))|\\t"
)
_SURE_ESCAPE = re.compile(r"\\n(?![a-z])|\\r\\n|\\\.br\\|\\X0[AD]")
_BLANK_LINE = re.compile(r"\n[ \t\r]*\n")
_SAMPLE = 1000  # Characters that are enough to tell how a note is written.
_SHORTEST_WRAPPED_LINE = 20  # A shorter line without a full stop is a heading or a list's item.


def plain_text(text: str) -> str:
    """The text as its writer saw it. Plain text comes back as it is.

    Mending line ends moves no character, so offsets change only where there was markup.
    """
    if "\\" in text and "{\\rtf" in text:
        return _single_spaced(from_rtf(text))
    if "\\" in text and (_SURE_ESCAPE.search(text) or "\n" not in text.strip()):
        text = _ESCAPE.sub(_unescaped, text)
    if "&" in text and not _HTML.search(text):
        text = _ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
    if "<" in text and _HTML.search(text):
        text = from_html(text)
    return _single_spaced(text)


def is_rtf(text: str) -> bool:
    return bool(_RTF.match(text))


def is_cut_rtf(text: str) -> bool:
    """Whether the text has an RTF document that opens more groups than it closes."""
    if "\\" not in text or "{\\rtf" not in text:
        return False
    markup = re.sub(r"\\[\\{}]", "", text[text.index("{\\rtf") :])
    return markup.count("{") > markup.count("}")


def is_xml(text: str) -> bool:
    """Whether the text is an XML document other than a web page."""
    return bool(_XML.match(text)) and not re.search(r"<(?:html|HTML)\b", text[:_SAMPLE])


def from_rtf(text: str) -> str:
    """Every RTF document in the text, with the plain text before, between and after them."""
    from striprtf.striprtf import remove_pict_groups

    # The library reads a picture's hexadecimal digits one at a time, only to drop them.
    text, at, parts = _PICTURE.sub("", remove_pict_groups(text)), 0, []
    while (start := text.find("{\\rtf", at)) >= 0:
        parts.append(text[at:start])
        documents, at = _rtf_as_shown(text, start)
        parts += map(_rtf_text, documents)
    rest = text[at:].rstrip("}\0 \r\n")
    # One brace too many ends a document early, and leaves the rest of its markup.
    parts.append(_rtf_text(re.sub("[{}]", "", rest)) if "\\par" in rest else rest)
    return "\n".join(filter(None, map(str.strip, parts)))


def _rtf_as_shown(text: str, start: int) -> tuple[list[str], int]:
    """The document at `start` without its unseen text, then its asides; and where it ends."""
    documents: list[list[str]] = [[]]
    # For each open group, the formats that hide its text and the document that it is written to.
    groups: list[tuple[frozenset[str], list[str]]] = []
    unseen, written = frozenset[str](), documents[0]
    for token in _RTF_TOKEN.finditer(text, start):
        word = token[1]
        if token[0] == "{":
            groups.append((unseen, written))
            written.append("{")
        elif token[0] == "}":
            inner, (unseen, written) = written, groups.pop()
            written.append("}")
            if inner is not written:
                inner.append("}")
            if not groups:
                break
        elif word in _RTF_UNSEEN:
            unseen = unseen - {word} if token[2] == "0" else unseen | {word}
            written.append("{}")  # It may be all that ends the control word before it.
        elif word in _RTF_ASIDES:
            documents.append(written := ["{"])
        elif word == "plain":
            unseen = frozenset()
            written.append(token[0])
        elif not unseen or word in ("par", "cell", "row") or token[0] == "\\*":
            written.append(token[0])
    return ["".join(document) for document in documents], token.end()


def _rtf_text(document: str) -> str:
    from striprtf.striprtf import rtf_to_text

    text = rtf_to_text(document, errors="replace")
    # The library ends each cell with a bar, and leaves the halves of a surrogate pair apart.
    lines = (
        line[:-1].replace("|", "\t") if line.endswith("|") else line for line in text.split("\n")
    )
    return "\n".join(lines).strip().encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def from_html(text: str) -> str:
    """A line for each paragraph, item and table row. Hidden and struck-out text is left out."""
    from inscriptis.html_engine import Inscriptis
    from lxml.html import HTMLParser, defs, document_fromstring

    # A word in angle brackets, as in "Allergies: <none>", is text unless it is closed like a tag.
    tags = defs.tags | {"wbr", *re.findall(r"</([\w-]+)", text.lower())}
    text = _BARE_TAG.sub(lambda tag: tag[0] if tag[1].lower() in tags else f"&lt;{tag[1]}>", text)
    if "-->" not in text:
        text = text.replace("<!--", "&lt;!--")
    if not _BLOCK_TAG.search(text):  # Plain text with a few tags: its own line ends count.
        text = re.sub(r"(?i)(?:<br\s*/?>)?\r?\n", "<br>", text)
    # By default the parser stops, without an error, after 256 tags that were never closed.
    parser = HTMLParser(encoding="utf-8", huge_tree=True)
    page = _NO_TAG.sub("&lt;", text).encode(errors="replace") + b"<br>"  # It refuses an empty one.
    tree = document_fromstring(page, parser)
    for unseen in tree.xpath("//*[contains(@style, 'line-through')] | //option[not(@selected)]"):
        unseen.tag = "del"
    laid_out = Inscriptis(tree, _html_layout()).get_text()
    rows = (
        "\t".join(cell.strip() for cell in row.split(_END_OF_CELL))
        for row in laid_out.split(_END_OF_ROW)
    )
    lines = (line.strip() for line in "\n".join(rows).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


@cache
def _html_layout() -> Any:
    """The library would set a table's cells side by side, which mixes their sentences."""
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.html_properties import Display
    from inscriptis.model.config import ParserConfig
    from inscriptis.model.html_element import HtmlElement
    from inscriptis.model.tag import CustomHtmlTagHandlerMapping

    def write(text: str) -> Any:
        return lambda state, *_: state.tags[-1].write(text)

    def form_field(state: Any, attributes: dict[str, str]) -> None:
        kind = attributes.get("type", "text").lower()
        if kind in ("checkbox", "radio"):
            state.tags[-1].write("[x] " if "checked" in attributes else "[ ] ")
        elif kind == "text":
            state.tags[-1].write(f" {attributes.get('value', '')} ")

    css = CSS_PROFILES["strict"] | {"table": HtmlElement(display=Display.block)}
    css |= {tag: HtmlElement(display=Display.none) for tag in ("s", "strike", "del")}
    starts = dict.fromkeys(("table", "tr", "td", "th"), write(""))
    starts |= {"input": form_field, "ul": lambda state, _: state.li_counter.append("- ")}
    ends = {"table": write(""), "tr": write(_END_OF_ROW)}
    ends |= dict.fromkeys(("td", "th"), write(_END_OF_CELL))
    return ParserConfig(
        css, custom_html_tag_handler_mapping=CustomHtmlTagHandlerMapping(starts, ends)
    )


def _unescaped(escape: re.Match[str]) -> str:
    return escape["path"] or ("\n" if escape["end"] else "\t").rjust(len(escape[0]))


def _single_spaced(text: str) -> str:
    """Takes out the blank line that some exports put after every line of a wrapped note."""
    if "\r" in text:
        text = text.replace("\r\r\n", " \r\n")
    start = max(0, (len(text) - _SAMPLE) // 2)
    middle = text[start : start + _SAMPLE].strip()
    blank = len(_BLANK_LINE.findall(middle))
    if blank <= middle.count("\n") - 2 * blank:  # Single line ends are as common.
        return text
    lines = [line.strip() for line in _BLANK_LINE.split(text)]
    capitals = text.isupper()
    wraps = sum(
        len(line) >= _SHORTEST_WRAPPED_LINE
        and (line[-1].isalnum() or line[-1] == ",")
        and (following[:1].islower() or (capitals and ":" not in following))
        for line, following in zip(lines, lines[1:], strict=False)
    )
    if not wraps:
        return text
    # Three line ends in a row part paragraphs, and keep two.
    return _BLANK_LINE.sub(lambda ends: "\n".rjust(len(ends[0])), text)
