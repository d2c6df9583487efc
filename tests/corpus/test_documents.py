import io
import zipfile
import zlib

import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from icdcode.corpus.documents import MAX_BYTES, SCANNED_PAGES
from icdcode.storage.errors import InputError
from tests.corpus.documents import html, pdf, rtf, sheet, word

TEXT = "No fever.\nGout and asthma."


def test_a_folder_accounts_for_every_file(write, read, content, tmp_path, caplog):
    files = {"a.txt": TEXT, "a.pdf": pdf(TEXT), "b.docx": word(TEXT), "c.rtf": rtf(TEXT)}
    files |= {"d.HTM": html(TEXT), "e.txt": f'id\ttext\n7\t"{TEXT}"\n', "f.jsonl": [{"text": TEXT}]}
    files |= {"g.doc": "x", "h.tif": "x", "README.txt": "x", "export_log.txt": "Done."}
    files |= {"wards.csv": "ward,beds\nA,3\n", "job.json": '{\n"finished": true\n}'}
    for name, data in files.items():
        write(f"notes/{name}", data)
    corpus = read(tmp_path / "notes", labelled=False)
    assert list(content(corpus)) == ["a.pdf", "a.txt", "b", "c", "d", "7", "7~2"]
    assert all(texts == [TEXT] for texts, _ in content(corpus).values())
    assert list(corpus.left_out.values()) == [2, 2, 2]
    assert "g.doc, h.tif" in caplog.text
    assert [corpus.admission(i).notes[0].extracted for i in range(3)] == [True, False, True]


def test_a_table_of_codes_names_documents_with_their_endings(write, read, content, tmp_path):
    write("notes/2024/a.pdf", pdf(TEXT))
    codes = write("codes.csv", "file,codes\nC:\\out\\a.pdf,I10\n")
    assert content(read(tmp_path / "notes", codes=codes)) == {"a": ([TEXT], ["I10"])}


def test_a_note_that_holds_a_table_is_one_note(write, read, content):
    text = "Seen today.\nDate\tNote\n1 May\tBetter, eating\nGout."
    assert content(read(write("a.txt", text), labelled=False)) == {"a": ([text], None)}


def test_word_reads_as_it_shows(write, read, content):
    def change(document):
        document.sections[0].header.paragraphs[0].text = "Clinic"
        document.add_paragraph("Gout", style="List Bullet")
        document.add_paragraph().add_run("Flu").font.strike = True
        cells = document.add_table(1, 2).rows[0].cells
        cells[0].text, cells[1].text = "Asthma", "No"
        changes = (
            "<w:ins><w:r><w:t>No </w:t></w:r></w:ins><w:del><w:r><w:t>Has </w:t></w:r></w:del>"
        )
        control = f"<w:sdtContent><w:p>{changes}<w:r><w:t>fever</w:t></w:r></w:p></w:sdtContent>"
        document.element.body.insert(0, parse_xml(f"<w:sdt {nsdecls('w')}>{control}</w:sdt>"))

    found = content(read(write("a.docx", word(change=change)), labelled=False))
    assert found["a"][0] == ["Clinic\n\nNo fever\n- Gout\n\nAsthma\tNo"]


def test_what_was_typed_into_a_pdf_form_is_read(write, read):
    field = b"9 0 obj\n<</Subtype/Widget/FT/Tx/T(dx)/V(Gout)/DA(/F 10 Tf)/F 4/Rect[50 9 250 40]>>"
    form = b"/AcroForm<</Fields[9 0 R]/NeedAppearances true/DR<</Font<</F 3 0 R>>>>>>"
    filled = pdf("Diagnosis:").replace(b"/Pages 2 0 R", b"/Pages 2 0 R" + form)
    filled = filled.replace(b"/MediaBox", b"/Annots[9 0 R]/MediaBox")
    path = write("a.pdf", filled.replace(b"trailer", field + b"\nendobj\ntrailer"))
    assert read(path, labelled=False).admission(0).notes[0].text.split() == ["Diagnosis:", "Gout"]


def test_html_is_read_in_the_encoding_that_it_names(write, read, content):
    page = '<meta charset="windows-1252"><p>Ménière</p>'.encode("cp1252")
    assert content(read(write("a.html", page), labelled=False))["a"][0] == ["Ménière"]


def test_evidence_follows_its_words_out_of_markup(write, read):
    text = "<p>No gout then.</p><p>Now gout.</p>"
    span = {"code": "M10.9", "start": text.rindex("gout"), "end": text.rindex("gout") + 4}
    corpus = read(write("a.jsonl", [{"text": text, "codes": ["M10.9"], "evidence": [span]}]))
    (found,) = corpus.examples[0].evidence
    assert corpus.admission(0).notes[0].text[found.start - 4 : found.end] == "Now gout"


@pytest.mark.parametrize("page", ["SCAN", "SCANFax 1 of 1"])
def test_a_scan_is_refused_by_name_and_a_scanned_page_counted(write, read, page):
    with pytest.raises(InputError, match=r"scan\.pdf has no text layer"):
        read(write("scan.pdf", pdf(page)), labelled=False)
    assert read(write("a.pdf", pdf(TEXT, page)), labelled=False).left_out == {SCANNED_PAGES: 1}


@pytest.mark.parametrize("name", ["a.pdf", "a.docx"])
def test_a_damaged_document_is_refused_by_name(write, read, name):
    with pytest.raises(InputError, match=f"{name} is not a readable"):
        read(write(name, "Quill"), labelled=False)


def padded(archive):
    file = io.BytesIO(archive)
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as packed:
        packed.writestr("padding.xml", bytes(101 << 20))
    return file.getvalue()


def expanding_pdf():
    """Repeats one deflated block, so that a gigabyte need not be compressed."""
    packer = zlib.compressobj()
    blocks = [packer.compress(b" " * (1 << 20)) + packer.flush(zlib.Z_FULL_FLUSH) for _ in "ab"]
    return pdf(TEXT, blocks[0] + blocks[1] * 1000)


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.rtf", lambda: bytes(MAX_BYTES + 1)),
        ("a.html", lambda: "<pre>" + "gout " * 400_001),
        ("a.docx", lambda: padded(word(TEXT))),
        ("a.xlsx", lambda: padded(sheet([["text"], ["a"]]))),
        ("a.pdf", expanding_pdf),
    ],
)
def test_a_document_past_a_limit_is_refused_and_the_next_is_read(write, read, name, make):
    with pytest.raises(InputError, match=f"{name} .*limit"):
        read(write(name, make()), labelled=False)
    assert read(write("b.pdf", pdf(TEXT)), labelled=False).admission(0).notes[0].text == TEXT


def test_running_headers_and_footers_do_not_cut_a_sentence(write, read, content):
    pages = ["Clinic\nK 4.1\nNo sign of\nPage 1 of 2", "Clinic\ngout.\nK 5.9\nPage 2 of 2"]
    found = content(read(write("a.pdf", pdf(*pages)), labelled=False))
    assert found["a"][0] == ["Clinic\nK 4.1\nNo sign of\ngout.\nK 5.9\nPage 2 of 2"]


@pytest.mark.parametrize(
    ("cells", "text"),
    [
        (["Fever", "No", "Gout", "Yes"], "Fever\tNo\nGout\tYes"),
        (
            [
                "He has no sign of",
                "He has gout and hyper-",
                "flu on the film.",
                "tension as of May.",
            ],
            "He has no sign of\nflu on the film.\nHe has gout and hypertension as of May.",
        ),
    ],
)
def test_a_pdf_gives_tables_by_row_and_prose_by_column(write, read, content, cells, text):
    drawn = "BT /F 10 Tf 50 750 Td ({}) Tj 250 0 Td ({}) Tj -250 -12 Td ({}) Tj 250 0 Td ({}) Tj ET"
    path = write("a.pdf", pdf(zlib.compress(drawn.format(*cells).encode())))
    assert content(read(path, labelled=False))["a"][0] == [text]


@pytest.mark.parametrize(
    ("ending", "inner"),
    [
        ("html", html(TEXT).encode()),
        ("rtf", rtf(TEXT).encode()),
        ("docx", word(TEXT)),
        ("mht", f"MIME-Version: 1.0\nContent-Type: text/html\n\n{html(TEXT)}".encode()),
    ],
    ids=range(4),
)
def test_word_gives_its_embedded_files_and_no_hidden_text(write, read, content, ending, inner):
    def change(document):
        document.add_paragraph().add_run("Flu").font.hidden = True
        part = Part(PackURI(f"/word/inner.{ending}"), "text/plain", inner, document.part.package)
        link = document.part.relate_to(part, "aFChunk")
        prompt = "<w:sdtContent><w:p><w:r><w:t>Such as flu</w:t></w:r></w:p></w:sdtContent>"
        for xml in (
            f'<w:altChunk {nsdecls("w", "r")} r:id="{link}"/>',
            f"<w:sdt {nsdecls('w')}><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{prompt}</w:sdt>",
        ):
            document.element.body.insert(0, parse_xml(xml))

    assert content(read(write("a.docx", word(change=change)), labelled=False))["a"][0] == [TEXT]
