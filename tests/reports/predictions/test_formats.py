import csv
import errno
import gzip
import json
import re

import openpyxl
import pytest
from xlsxwriter.packager import Packager

from icdcode.reports.cells import safe_cell
from icdcode.reports.predictions import excel

NOTE = {"id": "007", "text": "😀 Sepsis.\r\nKnown hypertension."}
STAY = [
    {"id": "late", "admission": "a", "time": "2019-03-03T08:00", "text": "Now sepsis."},
    {"id": "early", "admission": "a", "time": "2019-03-02T08:00", "text": "Hypertension."},
]


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assigned(prediction):
    return [code["code"] for code in prediction["codes"] if code["assigned"]]


def test_json_lines_has_one_prediction_per_example_in_input_order(run_predict):
    first, second = lines(run_predict([NOTE, {"id": "blank", "text": ""}], "out.jsonl"))
    assert set(first) == {"id", "codes", "principal", "code_set"}
    assert assigned(first) == ["038.9", "401.9"]
    assert first["codes"][0]["evidence"][0]["start"] == 2
    assert second == {"id": "blank", "codes": [], "principal": None, "code_set": "2015"}


def test_gz_ending_compresses(run_predict):
    packed = run_predict([NOTE], "out.jsonl.gz").read_bytes()
    assert gzip.decompress(packed) == run_predict([NOTE], "out.jsonl").read_bytes()


def test_stay_gives_the_codes_after_each_note_in_time_order(run_predict):
    steps = lines(run_predict(STAY, "out.jsonl", "--stay"))
    assert [(step["after"], assigned(step)) for step in steps] == [
        ("early", ["401.9"]),
        ("late", ["038.9", "401.9"]),
    ]
    rows = csv_rows(run_predict(STAY, "out.csv", "--stay", "--top_k=0"))
    assert [(row["after"], row["code"]) for row in rows][:2] == [
        ("early", "401.9"),
        ("late", "038.9"),
    ]
    assert "After each note" in run_predict(STAY, "out.html", "--stay").read_text("utf-8")
    assert "a, after late" in run_predict(STAY, "o", "--stay", "--format=table").read_text("utf-8")


def test_audit_marks_recorded_and_assigned_codes(run_predict):
    notes = [NOTE | {"codes": ["0389", "427.31", "584.9"]}, {"id": "uncoded", "text": "Sepsis."}]
    coded, uncoded = lines(run_predict(notes, "out.jsonl", "--top_k=0"))
    assert [(f["code"], f["status"], f["in_model"]) for f in coded["audit"]] == [
        ("038.9", "agreed", True),
        ("401.9", "suggested", True),
        ("427.31", "unsupported", True),
        ("584.9", "unsupported", False),
    ]
    assert len(coded["codes"]) == 2
    assert "audit" not in uncoded
    assert [row["audit"] for row in csv_rows(run_predict(notes, "out.csv", "--top_k=0"))] == [
        "agreed",
        "suggested",
        "unsupported",
        "unsupported (not in model)",
        "",
    ]


def test_a_model_of_categories_audits_categories(run_predict, coder):
    coder.run.level = "category"
    (coded,) = lines(run_predict([{"text": "Well.", "codes": ["584.9", "584.5"]}], "out.jsonl"))
    assert [finding["code"] for finding in coded["audit"]] == ["584"]


def test_own_descriptions_replace_the_models(run_predict, tmp_path):
    table = tmp_path / "own.csv"
    table.write_text("code,description\n038.9,Septicemia no especificada\n")
    (coded,) = lines(run_predict([NOTE], "out.jsonl", f"--descriptions={table}"))
    assert coded["codes"][0]["description"] == "Septicemia no especificada"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1", "a;=1", "a\n=1"])
def test_no_cell_can_start_a_formula(text):
    safe = safe_cell(text)
    assert safe.replace("'", "") == text
    assert not any(re.match(r"\s*[=+\-@]", part) for part in re.split("[;\t\n]", safe))


@pytest.mark.parametrize("value", ["038.9", "non-ST elevation", "", -0.5, None])
def test_ordinary_cells_are_unchanged(value):
    assert safe_cell(value) == value


def test_csv_is_safe_and_keeps_examples_without_codes(run_predict):
    path = run_predict([NOTE | {"id": "=é()"}, {"id": "blank", "text": " "}], "out.csv")
    rows = csv_rows(path)
    assert path.read_bytes().count(b"\xef\xbb\xbf") == 1
    assert (rows[0]["id"], rows[0]["code"], rows[0]["evidence"]) == ("'=é()", "038.9", "Sepsis")
    assert (rows[0]["probability"], rows[0]["start"], rows[0]["end"]) == ("0.912345", "2", "8")
    assert rows[1]["description"].startswith("'=Hypertension")
    assert (rows[-1]["id"], rows[-1]["code"]) == ("blank", "")


def test_excel_keeps_codes_and_ids_as_text(run_predict):
    sheet = openpyxl.load_workbook(run_predict([NOTE], "out.xlsx"))["Codes"]
    assert [cell.value for cell in sheet[2]][:2] == ["007", "038.9"]
    assert (sheet["D3"].data_type, sheet["D3"].value[:2]) == ("s", "=H")
    assert (sheet["E2"].value, sheet["F2"].value) == (0.912345, True)


def test_excel_continues_on_further_sheets(run_predict, monkeypatch):
    monkeypatch.setattr(excel, "SHEET_ROWS", 4)
    notes = [NOTE | {"id": f"n{number}"} for number in range(3)]
    book = openpyxl.load_workbook(run_predict(notes, "out.xlsx"))
    assert [sheet.max_row - 1 for sheet in book if sheet.title != "Model"] == [4, 4, 1]


def test_html_marks_evidence_and_keeps_markup_as_text(run_predict, coder):
    coder.run.synthetic = True
    note = {"id": "<i>1</i>", "text": "😀 <script>x()</script> sepsis & more"}
    page = run_predict([note], "out.html").read_text("utf-8")
    assert re.findall(r"<mark[^>]*>(.*?)</mark>", page) == ["sepsis"]
    assert "😀 &lt;script&gt;x()&lt;/script&gt; <mark" in page
    assert not re.search(r"<script|<i>|<b>\[|https?://", page)
    assert re.search(r'href="#([^"]+)"', page)[1] == re.search(r'<mark id="([^"]+)"', page)[1]
    assert "synthetic" in page


def test_a_note_cannot_drive_the_terminal(run_predict, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    note = {"id": "a\x1b[2J", "text": "\x1b]0;x\x07\x9b\u202e[bold] sepsis and\nhypertension"}
    table = run_predict([note], "out.txt", "--format=table").read_text("utf-8")
    assert not re.search("[\x1b\x07\x9b\u202e]", table)
    assert "[bold] [sepsis] and hypertension" in table
    assert "<b>[red]raised</b>" in table


def test_the_html_report_opens_with_totals_and_an_index(run_predict):
    page = run_predict([NOTE, {"id": "b", "text": "Sepsis."}], "out.html").read_text("utf-8")
    assert re.search(r'Total of 2 examples</td><td class="number">3<', page)
    assert re.findall(r'<a href="#(x\d)">(\w+)', page) == [("x1", "007"), ("x2", "b")]
    assert re.findall(r'id="(x\d)".*\n<thead>.*<h2>(\w+)', page) == [("x1", "007"), ("x2", "b")]
    assert page.index("Total of") < page.index("<section")


def test_tables_name_the_principal_code_and_the_code_set(run_predict):
    rows = csv_rows(run_predict([NOTE], "out.csv", "--top_k=0"))
    assert [(row["principal"], row["status"], row["code_set"]) for row in rows] == [
        ("True", "present", "2015"),
        ("False", "present", "2015"),
    ]


def test_extracted_text_is_given_since_offsets_count_in_it(run_predict, monkeypatch):
    monkeypatch.setattr(excel, "CELL_CHARACTERS", 8)
    note = {"id": "a", "text": "<html><body><p>Has <b>sepsis</b> now.</p></body></html>"}
    (line,) = lines(run_predict([note], "out.jsonl"))
    (span,), text = line["codes"][0]["evidence"], line["notes"][0]["text"]
    assert text[span["start"] : span["end"]] == "sepsis"
    rows = list(openpyxl.load_workbook(run_predict([note], "out.xlsx"))["Notes"].values)
    assert "".join(row[3] for row in rows[1:]) == text


def test_an_ending_of_fhir_json_gives_a_bundle(run_predict):
    bundle = json.loads(run_predict([NOTE], "out.fhir.json").read_bytes())
    assert (bundle["resourceType"], len(bundle["entry"])) == ("Bundle", 2)


def test_a_disk_that_fills_under_a_workbook_is_an_ordinary_error(
    run_predict, monkeypatch, tmp_path
):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Packager, "_create_package", full)
    with pytest.raises(OSError, match="No space left") as raised:
        run_predict([NOTE], "out.xlsx")
    assert raised.value.filename and not (tmp_path / "out.xlsx").exists()
