"""Drives the pages in headless Chromium."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from icdcode.corpus.read import read_corpus
from icdcode.corpus.source import Source
from tests.keyword_coder import KeywordCoder

BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
QUIET = [f"--disable-{part}" for part in ("gpu", "quic", "background-networking", "sync")]
MARKUP = "<img src=x onerror=document.title=1>"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, serve):
    """Opens a page, which must then raise no error and ask nothing of any other server."""
    context = browser.new_context()
    problems = []

    def open_page(path="/", **server):
        address = str(serve(**server).base_url)
        page = context.new_page()
        own = (address, f"blob:{address}", "data:")
        page.on("request", lambda sent: sent.url.startswith(own) or problems.append(sent.url))
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Security Policy" in line.text and problems.append(line))
        page.goto(address + path)
        return page

    yield open_page
    context.close()
    assert not problems


def open_file(page, name, content):
    file = {"name": name, "mimeType": "text/plain", "buffer": content}
    page.locator("#files").set_input_files(file)


def open_notes(page, notes):
    open_file(page, "notes.jsonl", "".join(json.dumps(note) + "\n" for note in notes).encode())


def downloaded(page, tmp_path):
    """Each admission's codes and the words of their evidence, as training reads them."""
    with page.expect_download() as download:
        page.keyboard.press("d")
    download.value.save_as(tmp_path / "reviewed.jsonl")
    corpus = read_corpus(Source(notes=str(tmp_path / "reviewed.jsonl")), labelled=True)
    reviewed = {}
    for index, example in enumerate(corpus.examples):
        notes = corpus.admission(index).notes
        codes = reviewed[example.id] = {label.code: [] for label in example.labels}
        for span in example.evidence:
            codes[span.label.code].append(notes[span.note].text[span.start : span.end])
    return reviewed


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_typed_note_is_reviewed_by_keyboard_and_downloaded_for_training(visit, tmp_path):
    page = visit()
    page.get_by_label("Admission id").fill("typed")
    page.get_by_label("Note", exact=True).focus()
    page.keyboard.insert_text("😀😀 Sepsis, no hypertension. AKI")
    expect(page.locator("mark")).to_have_text(["Sepsis", "hypertension"])
    press(page, *["Shift+ArrowLeft"] * 3, "Escape")
    expect(page.locator("mark.chosen")).to_have_text("Sepsis")
    press(page, "a", "r", "/")
    page.keyboard.type("acute kidney fail")
    press(page, "Enter")
    expect(page.locator(".code.accepted .number")).to_have_text(["038.9", "584.9"])
    expect(page.locator(".code.rejected .number")).to_have_text("401.9")

    press(page, "e", "Control+Home")
    page.keyboard.insert_text("🩺 Added later. ")
    expect(page.locator("mark")).to_have_text(["Sepsis", "AKI"])
    press(page, "Escape")
    assert downloaded(page, tmp_path) == {"typed": {"038.9": ["Sepsis"], "584.9": ["AKI"]}}
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0


def test_markup_stays_text_and_a_chosen_code_scrolls_to_its_evidence(visit):
    page = visit()
    text = f"{MARKUP} 👩‍⚕️ café\r\n" * 100 + "hypertension"
    open_notes(page, [{"id": MARKUP, "text": text}])
    expect(page.locator("mark")).not_to_be_in_viewport()
    page.get_by_text("=Hypertension <b>[red]raised</b>").click()
    expect(page.locator("mark.chosen")).to_have_text("hypertension")
    expect(page.locator("mark.chosen")).to_be_in_viewport()
    expect(page.locator("#worklist button")).to_have_text(MARKUP)
    assert page.locator("main img, main b").count() == 0
    # The text and the marks behind it take the same lines.
    editor = page.locator("textarea").evaluate("e => [e.value, e.scrollHeight]")
    assert page.locator(".marks").evaluate("e => [e.textContent, e.offsetHeight]") == editor


def test_a_stay_is_plotted_and_its_recorded_codes_and_fields_are_kept(visit, tmp_path):
    page = visit()
    stay = {"admission": "a", "patient": "p", "codes": ["42731"]}
    notes = [
        {"id": "n1", "time": "2019-03-02T08:00", "text": "One\r\n😀 AF", **stay},
        {"id": "n2", "time": "2019-03-03T08:00", "text": "Two\r\nsepsis", **stay},
        {"id": "unreviewed", "text": "Hypertension."},
    ]
    notes[0]["evidence"] = [{"code": "42731", "start": 7, "end": 9}]
    open_notes(page, notes)
    expect(page.locator("#plot")).to_have_attribute("aria-label", re.compile("038.9 from note 2"))
    expect(page.locator(".code.accepted")).to_contain_text("on record, unsupported")
    press(page, "e", "Control+End", "!")
    expect(page.locator("#codes")).to_have_attribute("aria-busy", "false")
    press(page, "Escape", "f", "n")
    expect(page.locator("mark")).to_have_text("Hypertension")
    assert downloaded(page, tmp_path) == {"a": {"427.31": ["AF"], "038.9": ["sepsis"]}}
    first = json.loads((tmp_path / "reviewed.jsonl").read_bytes().splitlines()[0])
    assert (first["patient"], first["text"]) == ("p", "One\r\n😀 AF!")


def test_the_list_follows_the_chosen_code_and_arrows_step_through_its_evidence(visit):
    page = visit()
    codes = [f"250.{fourth}{fifth}" for fourth in range(10) for fifth in range(2)]
    open_notes(page, [{"text": "Sepsis, and sepsis again.", "codes": codes}])
    expect(page.locator(".quotes button")).to_have_text("Sepsis ×2")
    press(page, "Escape", "ArrowRight")
    expect(page.locator("mark.in-view")).to_have_text("sepsis")
    press(page, *"j" * 20)
    expect(page.locator(".code:focus .number")).to_have_text("250.91")
    expect(page.locator(".code:focus")).to_be_in_viewport()


def test_a_file_that_cannot_be_opened_is_told_why(visit):
    page = visit()
    open_file(page, "old.txt", "café".encode("cp1252"))
    expect(page.get_by_role("status")).to_contain_text("old.txt was not opened. It is not UTF-8")
    open_file(page, "cut.jsonl", b'{"text": "a"}\n{"text"')
    expect(page.get_by_role("status")).to_contain_text("Line 2 is not JSON")


def test_the_page_asks_for_the_token_and_warns_of_a_synthetic_model(visit):
    page = visit(coder=KeywordCoder(synthetic=True), token="a-token-for-tests")
    page.get_by_label("Token", exact=True).fill("a-token-for-tests")
    press(page, "Enter")
    expect(page.get_by_text("Trained on synthetic notes")).to_be_visible()
    page.get_by_role("button", name="Try a synthetic example").click()
    expect(page.locator(".code")).to_have_count(3)


def test_the_openapi_page_works_offline(visit):
    page = visit("/docs")
    page.get_by_text("/v1/predict").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("427.31")
