"""The routes of stored reviews."""

import csv
import io
import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pytest

from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source
from icdcode.web.settings import Serving
from tests.keyword_coder import KeywordCoder
from tests.web.ward_coder import WardCoder


def finish(team, number, accepted, rejected=(), coder="Ana"):
    sheet = team.admission(number)
    system = sheet["codes"][0]["system"]
    spans = {row["code"]: row["evidence"] for row in sheet["codes"]}
    codes = {
        f"{system} {code}": {"verdict": verdict, "evidence": spans.get(code, []), "lost": False}
        for verdict, own in (("accepted", accepted), ("rejected", rejected))
        for code in own
    }
    after = {"codes": codes, "order": [f"{system} {code}" for code in accepted], "done": True}
    change = {"coder": coder, "edition": sheet["edition"], "before": {"order": []}, "after": after}
    return team.ask(f"admissions/{number}/changes", change)


def advised(team):
    """The worklist, once the model has read all of it."""
    deadline = time.monotonic() + 30
    while not all(row["advised"] for row in team.worklist()["admissions"]):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return team.worklist()["admissions"]


def test_every_route_of_stored_reviews_needs_the_token_on_loopback_too(team):
    team.add({"id": "a", "text": "Gout."})
    paths = team.client.get("/openapi.json").json()["paths"]
    routes = [(way, path) for path in paths if "reviews" in path for way in paths[path]]
    assert len(routes) > 9
    for way, path in routes:
        for headers in ({}, {"authorization": "Bearer wrong"}):
            answer = team.client.request(way, path.format(number=1), headers=headers, json={})
            assert answer.status_code == 401, path


def test_predicting_needs_no_token_and_stores_nothing(team):
    answer = team.client.post("/v1/predict", json={"notes": [{"text": "Gout."}]})
    assert (answer.status_code, team.worklist()["batches"]) == (200, [])
    assert not team.folder.exists()


def test_the_folder_is_beside_the_run_or_in_the_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Serving().reviews_folder("runs/march") == tmp_path / "runs" / "icdcode-reviews"
    assert Serving().reviews_folder("") == tmp_path / "icdcode-reviews"
    assert Serving(reviews="none").reviews_folder("runs/march") is None


def test_unsupported_codes_come_first_and_then_the_least_certain(team):
    team.add(
        {"id": "sure", "text": "Gout.", "codes": ["M10.9", "Z99.2"]},
        {"id": "doubtful", "text": "Maybe gout.", "patient": "P-17"},
        {"id": "denied", "text": "Asthma. No gout.", "codes": ["M10.9"]},
    )
    listed = [(row["id"], row["flagged"], row["done"]) for row in advised(team)]
    assert listed == [("denied", 1, 0), ("doubtful", 0, 0), ("sure", 0, 0)]
    assert [row["id"] for row in team.worklist(show="flagged")["admissions"]] == ["denied"]
    assert [row["id"] for row in team.worklist(search="p-1")["admissions"]] == ["doubtful"]
    assert team.worklist(search="%")["admissions"] == []
    taken = [team.ask("next", {"coder": name}).json()["number"] for name in "ABCD"]
    assert taken == [3, 2, 1, None]


def test_a_late_word_from_a_page_does_not_free_the_admission_that_it_went_on_to(team):
    team.add(*({"id": id, "text": "Gout."} for id in "abc"))
    advised(team)
    assert team.ask("next", {"coder": "Ana", "open": 1}).json() == {"number": 2}
    team.worklist(coder="Ana", open=1)
    assert team.worklist()["open"] == {"2": "Ana"}


def test_decisions_outlast_a_change_of_model_and_name_their_own(team_of):
    first = team_of(WardCoder(name="march"))
    first.add({"id": "a", "text": "Gout. Asthma."}, {"id": "b", "text": "Gout. Asthma."})
    finish(first, 1, ["M10.9"], ["J45.909"])
    second = team_of(WardCoder({"M10.9": "gout"}, name="april"))
    assert second.token == first.token
    assert second.verdicts(1) == {"M10.9": "accepted", "J45.909": "rejected"}
    assert [row["code"] for row in second.admission(2)["codes"]] == ["M10.9"]
    finish(second, 2, ["M10.9", "I10"], coder="Ben")
    entries = [second.ask(f"admissions/{n}/history").json()["history"][0] for n in (1, 2)]
    assert [(e["coder"], e["model"]) for e in entries] == [("Ana", "march"), ("Ben", "april")]
    rates = second.ask("acceptance").json()
    assert (rates["rate"], rates["added"]) == (2 / 3, 1)
    assert {c["code"]: c["rate"] for c in rates["codes"]} == {"J45.909": 0, "I10": None, "M10.9": 1}


def test_typed_notes_never_join_another_admission(team):
    def typed(text, **more):
        return team.ask("admissions", {"notes": [{"id": "note 1", "text": text}], **more})

    assert [typed(text).json()["number"] for text in ("Gout.", "Asthma.")] == [1, 2]
    assert [typed(text, id="a").status_code for text in ("Anemia.", "Reflux.")] == [200, 409]


def test_a_code_that_does_not_exist_cannot_be_accepted(team):
    team.add({"id": "a", "text": "Gout."})
    assert (finish(team, 1, ["I10.99"]).status_code, team.verdicts()) == (422, {})


@pytest.mark.parametrize("format", ["xlsx", "csv", "jsonl"])
def test_an_export_reads_back_as_training_notes(team_of, tmp_path, format):
    team = team_of(KeywordCoder())
    long = "".join(f"Day {day}: sepsis 😀.\n" for day in range(2500))
    team.add(
        {"admission": "007", "id": "n1", "patient": "p", "text": "=Sepsis.", "time": "2019-03-02"},
        {"admission": "007", "id": "n2", "text": "Hypertension, atrial fibrillation."},
        {"id": "long", "text": long},
        {"id": "well", "text": "No sepsis."},
        {"id": "unopened", "text": "Sepsis too.", "codes": ["038.9"]},
    )
    finish(team, 1, ["401.9", "038.9"], ["427.31"])
    finish(team, 2, ["038.9"])
    finish(team, 3, [], ["038.9"])
    path = tmp_path / f"reviewed.{format}"
    path.write_bytes(team.ask(f"export?format={format}").content)

    corpus = read_corpus(Source(str(path)), labelled=True)
    read = [(e.id, e.patient, [label.code for label in e.labels]) for e in corpus.examples]
    assert read == [("007", "p", ["401.9", "038.9"]), ("long", None, ["038.9"]), ("well", None, [])]
    assert " ".join(note.text for note in corpus.admission(1).notes).split() == long.split()
    assert team.upload({path.name: path.read_bytes()}).json()["known"] == 3
    if format == "jsonl":
        first = json.loads(path.read_text().split("\n")[0])
        assert (first["principal"], first["rejected"][0]["code"]) == ("401.9", "427.31")
        assert [(span.label.code, span.start) for span in corpus.examples[0].evidence] == [
            ("038.9", 1),
            ("401.9", 0),
        ]
        return
    if format == "csv":
        headings, row, *_ = csv.reader(io.StringIO(path.read_text("utf-8-sig")))
    else:
        book = openpyxl.load_workbook(path)
        headings, row, *_ = book["Notes"].values
        assert all(cell.data_type != "f" for cells in book["Notes"] for cell in cells)
        assert [cells[4] for cells in book["Decisions"].values][1:4] == [
            *["accepted"] * 2,
            "rejected",
        ]
    cells = dict(zip(headings, row, strict=True))
    assert [cells[name] for name in ("principal", "rejected", "evidence")] == [
        *("401.9", "427.31", "038.9: Sepsis")
    ]


def test_text_files_open_with_their_table_of_codes_and_leave_no_scratch(team):
    files = {"ward/a.txt": b"Gout.", "ward/b.txt": b"Asthma."}
    answer = team.upload(files, {"codes.csv": b"file,codes\na,M10.9\nb,I10\n"})
    assert answer.json()["new"] == 2
    assert [row["code"] for row in team.admission(2)["codes"] if row["flag"]] == ["I10"]
    assert not [path for path in team.folder.iterdir() if path.is_dir()]


def test_a_refused_upload_names_the_pages_fields_and_stores_nothing(team_of):
    team = team_of(max_upload_megabytes=1)
    cases = {
        "Text column": {"a.csv": b"id,words\n1,SECRET\n"},
        "a.xlsx": {"a.xlsx": b"SECRET"},
        "a.exe": {"a.exe": b"SECRET"},
        "line 2": {"a.jsonl": b'{"text": "a"}\nSECRET\n'},
        "plain name": {"../a.txt": b"SECRET"},
        "larger than 1 MB": {"a.txt": b"SECRET " * 200_000},
    }
    for cause, files in cases.items():
        detail = team.upload(files).json()["detail"]
        assert cause in detail
        assert not re.search(r"--\w|SECRET|partial", detail), detail
    assert team.worklist()["batches"] == []
    assert team.upload(cases["Text column"], text_column="words").json()["new"] == 1


def test_a_large_request_holds_up_no_small_one(serve):
    begun, answered = threading.Semaphore(0), threading.Event()

    class Slow(KeywordCoder):
        def predict(self, admissions, top_k=10):
            if len(admissions[0].notes[0].text) > 1000:
                begun.release()
                assert answered.wait(30)
            return super().predict(admissions, top_k)

    client = serve(Slow())

    def ask(path, text):
        return client.post(path, json={"notes": [{"text": text}]}).status_code

    with ThreadPoolExecutor() as pool:
        large = [pool.submit(ask, path, "a " * 50_000) for path in ("/v1/predict", "/v1/stay")]
        assert all(begun.acquire(timeout=30) for _ in large)
        assert [ask("/v1/predict", "Sepsis."), ask("/v1/stay", "Sepsis.")] == [200, 200]
        answered.set()
        assert [future.result() for future in large] == [200, 200]
