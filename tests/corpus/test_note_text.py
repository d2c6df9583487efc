import base64
from collections import Counter

import pytest

from icdcode.corpus.note_text import CUT_RTF, readable
from icdcode.storage.errors import InputError
from tests.corpus.documents import html, pdf, rtf

TEXT = "No fever.\nMénière's disease, gout and asthma, all of them quiet for some years now."
CDA = '<ClinicalDocument xmlns="urn:hl7-org:v3"><title>Quill</title></ClinicalDocument>'


@pytest.mark.parametrize("encode", [base64.b64encode, base64.encodebytes])
@pytest.mark.parametrize("form", [str, html, rtf])
def test_text_in_base64_is_read(write, read, content, encode, form):
    path = write("a.csv", f'id,text\na,"{encode(form(TEXT).encode()).decode()}"\n')
    assert content(read(path, labelled=False)) == {"a": ([TEXT], None)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (base64.b64encode(pdf("Quill")).decode(), "encoded"),
        (base64.b64encode(TEXT.encode()).decode()[:-3], "encoded"),
        ("0x" + TEXT.encode().hex(), "encoded"),
        (base64.b64encode(CDA.encode()).decode(), "XML"),
        (CDA, "XML"),
        ('<?xml version="1.0"?><note>Quill</note>', "XML"),
        ("<note>\n<plan>Quill</plan></note>", "XML"),
    ],
    ids=range(7),
)
def test_what_is_not_read_is_refused_by_name(write, read, text, message):
    with pytest.raises(InputError, match=f"line 1: the note is {message}"):
        read(write("a.jsonl", [{"text": text}]), labelled=False)


@pytest.mark.parametrize("text", ["Hypercholesterolemia", "x" * 400, "<NAME> <AGE> has gout."])
def test_plain_text_is_taken_for_neither(text):
    assert readable(text, "row 1", Counter()) == text


def test_a_web_page_may_be_xml():
    assert readable('<?xml version="1.0"?><html><p>Gout</p></html>', "row 1", Counter()) == "Gout"


def test_rtf_that_is_cut_short_is_counted_in_a_cell_and_refused_as_a_file(write, read, caplog):
    notes = [{"text": rtf(r"Gout \{ too")}, {"text": rtf(TEXT)[:-9]}]
    assert read(write("a.jsonl", notes), labelled=False).left_out == {CUT_RTF: 1}
    assert "line 2: this note's RTF is cut short" in caplog.text
    with pytest.raises(InputError, match="cut short"):
        read(write("a.rtf", rtf(TEXT)[:-9]), labelled=False)
