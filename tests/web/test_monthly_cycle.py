"""A month of a coding team, with a real model, the real commands and a browser."""

import json
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import openpyxl
from playwright.sync_api import expect

import icdcode
from icdcode.corpus.demo import generate
from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source
from icdcode.web.reviews import open_reviews

ROOT = Path(icdcode.__file__).parents[1]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "cwd": ROOT}
EACH = 3  # Admissions that each coder finishes.


def start(stack, run_dir, reviews):
    flags = [f"--run_dir={run_dir}", f"--reviews={reviews}", "--port=0"]
    server = subprocess.Popen([sys.executable, "-m", "icdcode.serve", *flags], **PIPES)
    stack.enter_context(server)
    stack.callback(server.kill)
    ready = server.stdout.readline()
    assert ready, server.stderr.read()
    return server, ready.split()[2]


def decide(page):
    """Rejects the first open code, accepts the others, and says what the page then shows."""
    expect(page.locator("#tally")).to_contain_text("to decide")
    page.keyboard.press("r")
    while "to decide" in page.locator("#tally").inner_text():
        page.keyboard.press("a")
    page.keyboard.press("d")
    codes = "chips => chips.map(chip => chip.dataset.key.split(' ')[1])"
    accepted = page.locator(".order li").evaluate_all(codes)
    rejected = page.locator(".code.rejected .number").all_inner_texts()
    return page.locator("#admission-id").inner_text(), (accepted, rejected)


def test_no_decision_is_lost_from_an_excel_batch_to_next_months_model(
    visit, serve, trained_run, demo_notes, tiny_settings, tmp_path
):
    book, reviews, march = openpyxl.Workbook(), tmp_path / "reviews", trained_run()
    book.active.append(["Encounter ID", "MRN", "Note", "Codes"])
    for number, note in enumerate(generate(10, seed=5)):
        book.active.append([f"E{number}", f"M{number}", note["text"], ";".join(note["codes"])])
    book.save(tmp_path / "march.xlsx")

    with ExitStack() as stack:
        server, link = start(stack, march, reviews)
        address = httpx.URL(link)
        body = {"notes": [{"text": "Zebedee"}]}
        answer = httpx.post(address.join("/v1/predict?Zebedee"), json=body, trust_env=False)
        assert (address.host, len(answer.json()["predictions"][0]["codes"])) == ("127.0.0.1", 10)
        ana = visit(link)
        ana.locator("#files").set_input_files(tmp_path / "march.xlsx")
        expect(ana.locator("#intake")).to_contain_text("10 new admissions")
        ana.keyboard.press("Escape")
        ben = visit(link, "Ben")
        decided = {}
        for turn in range(EACH):
            for page in (ana, ben):
                expect(page.locator("#tally")).to_contain_text("to decide")
            if turn == 1:  # The coders work on while the server is down.
                server.kill()
                logged = "".join(server.communicate())
                assert "Zebedee" not in logged and note["text"][:30] not in logged
            decided |= [decide(ana), decide(ben)]
            if turn == 1:
                expect(ana.locator("#notices")).to_contain_text("cannot be reached")
                # In this process, which spares a second import of TensorFlow.
                kept = open_reviews(reviews, None)
                assert link.endswith(f"#token={kept.token}")
                serve(icdcode.load(march), reviews=kept, port=address.port)
            for page in (ana, ben):
                expect(page.locator("#saving")).to_have_text("Saved")
            for page in (ana, ben):
                page.keyboard.press("n")
        assert len(decided) == 2 * EACH

        ana.reload()
        expect(ana.locator("#progress")).to_have_text(f"{2 * EACH} of 10 done")
        ana.get_by_role("button", name="Export…").click()
        with ana.expect_download() as download:
            ana.get_by_role("button", name="Excel").click()
        download.value.save_as(tmp_path / "reviewed.xlsx")
        unsigned = httpx.get(address.join("/v1/reviews/admissions/1"), trust_env=False)
        assert unsigned.status_code == 401

        exported = {id: ([], []) for id in decided}
        _, *rows = openpyxl.load_workbook(tmp_path / "reviewed.xlsx")["Decisions"].values
        for id, code, _, _, verdict, *_ in rows:
            exported[id][verdict == "rejected"].append(code)
        assert (exported, {row[8] for row in rows}) == (decided, {"Ana", "Ben"})
        for source in (tmp_path / "reviewed.xlsx", reviews):
            examples = read_corpus(Source(str(source)), labelled=True).examples
            read = {one.id: [label.code for label in one.labels] for one in examples}
            assert read == {id: accepted for id, (accepted, _) in decided.items()}

    april, data = tmp_path / "april", tmp_path / "data"
    settings = tiny_settings("attention_cnn") | {"model": "attention_cnn", "epochs": 1}
    icdcode.fit(notes=demo_notes, more_notes=reviews, run_dir=april, data_dir=data, **settings)
    before = len(read_corpus(Source(str(demo_notes)), labelled=True).examples)
    summary = json.loads((data / "summary.json").read_text())
    assert sum(summary["notes"].values()) == before + len(decided)
    compare = [sys.executable, "-m", "icdcode.compare", f"--runs={march},{april}"]
    compared = subprocess.run(compare, **PIPES)
    assert (compared.returncode, "april" in compared.stdout) == (0, True), compared.stderr
