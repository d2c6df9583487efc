"""Small documents, workbooks and FHIR resources for the tests to read."""

import base64
import io
import zlib

import docx
import openpyxl


def pdf(*pages):
    """A page is its lines of text, or the bytes of its deflated content. "SCAN" is a picture."""
    font = b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    picture = b"<</Subtype/Image/Width 1/Height 1/ColorSpace/DeviceGray/BitsPerComponent 8"
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", font, _stream(picture, b"\x80")]
    for page in pages:
        if isinstance(page, str):
            lines = "".join(f"({line}) Tj T* " for line in page.replace("SCAN", "").split("\n"))
            drawn = "q 600 0 0 800 0 0 cm /I Do Q " * ("SCAN" in page)
            page = zlib.compress(f"{drawn}BT /F 10 Tf 12 TL 50 750 Td {lines}ET".encode())
        objects.append(_stream(b"<</Filter/FlateDecode", page))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents %d 0 R" % len(objects)
            + b"/Resources<</Font<</F 3 0 R>>/XObject<</I 4 0 R>>>>>>"
        )
    kids = b" ".join(b"%d 0 R" % n for n in range(6, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/Kids[%s]/Count %d>>" % (kids, len(pages))
    body = b"".join(b"%d 0 obj\n%s\nendobj\n" % pair for pair in enumerate(objects, 1))
    return b"%PDF-1.4\n" + body + b"trailer\n<</Root 1 0 R>>\n%%EOF\n"


def _stream(opening, data):
    return opening + b"/Length %d>>\nstream\n%s\nendstream" % (len(data), data)


def word(text="", change=None):
    document, file = docx.Document(), io.BytesIO()
    for line in text.splitlines():
        document.add_paragraph(line)
    if change:
        change(document)
    document.save(file)
    return file.getvalue()


def rtf(text):
    return r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\f0 " + text.replace("\n", r"\par ") + "}"


def html(text):
    return "".join(f"<div>{line}</div>" for line in text.split("\n"))


def sheet(rows, merged=()):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([value or None for value in row])
    for cells in merged:
        book.active.merge_cells(cells)
    book.save(file)
    return file.getvalue()


def document(id, text, encounter="Encounter/e1", kind="text/plain", **more):
    data = base64.b64encode(text.encode() if isinstance(text, str) else text).decode()
    return {
        "resourceType": "DocumentReference",
        "id": id,
        "status": "current",
        "content": [{"attachment": {"contentType": kind, "data": data}}],
        **({"context": {"encounter": [{"reference": encounter}]}} if encounter else {}),
        **more,
    }


def condition(code, encounter="Encounter/e1", system="http://hl7.org/fhir/sid/icd-10-cm", **more):
    return {
        "resourceType": "Condition",
        "subject": {"display": "A patient"},
        "code": {"coding": [{"system": system, "code": code}]},
        **({"encounter": {"reference": encounter}} if encounter else {}),
        **more,
    }
