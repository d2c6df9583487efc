"""Drives the pages in headless Chromium, as a coder would."""

import json
import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.web.ward_coder import WORDS, WardCoder

MARKUP = "<img src=x onerror=document.title=1>"
NOTE = {"id": "a1", "text": "😀 Has pneumonia on the left.\r\nKnown hypertension. Burning urine."}
SELECT = """words => {
  const walker = document.createTreeWalker(document.getElementById("notes"), NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(words));
  const [node, at] = [walker.currentNode, walker.currentNode.data.indexOf(words)];
  getSelection().setBaseAndExtent(node, at, node, at + words.length);
}"""


def row(page, code):
    return page.locator(f"#codes [data-code='{code}']")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def evidence(team, code):
    sheet = team.admission()
    spans = sheet["review"]["codes"][f"icd10_diagnosis {code}"]["evidence"]
    return [
        (span["start"], sheet["notes"][0]["text"][span["start"] : span["end"]]) for span in spans
    ]


def edit(page, change):
    press(page, "e")
    page.locator("textarea").fill(change(page.locator("textarea").input_value()))
    press(page, "Control+Enter")
    expect(page.locator("#editor")).to_be_hidden()


def open_file(page, name, content):
    file = {"name": name, "mimeType": "text/plain", "buffer": content.encode()}
    page.locator("#files").set_input_files(file)


def test_a_review_survives_export_reload_and_opening_its_batch_again(team, visit):
    page = visit(team.link)
    table = "id,text,codes\n" + "".join(f"n{n},Gout and asthma {n}.,M10.9\n" for n in range(300))
    open_file(page, "march.csv", table)
    expect(page.locator("#intake")).to_contain_text("300 new admissions")
    press(page, "Escape")
    page.get_by_role("button", name="Export…").click()
    expect(page.locator("#exportable")).to_contain_text("Nothing in march.csv is finished")
    expect(page.get_by_role("button", name="JSON Lines")).to_be_disabled()
    press(page, "Escape")

    for _ in range(5):
        expect(page.locator("#tally")).to_have_text("2 to decide")
        press(page, "a", "r", "d", "n")
    expect(page.locator("#tally")).to_have_text("2 to decide")
    page.get_by_role("button", name="Export…").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="JSON Lines").click()
    exported = download.value.path().read_text()
    rejected = [json.loads(line)["rejected"][0]["code"] for line in exported.splitlines()]
    assert rejected == ["J45.909"] * 5

    page.reload()
    expect(page.locator("#progress")).to_have_text("5 of 300 done")
    for name, content, known in (("march.csv", table, 300), ("reviewed.jsonl", exported, 5)):
        open_file(page, name, content)
        expect(page.locator("#intake")).to_contain_text(f"0 new admissions, {known} stored")
    press(page, "Escape")
    page.locator("#show").get_by_text("Done").click()
    expect(page.locator("#worklist button")).to_have_count(5)
    page.locator("#worklist button").first.click()
    expect(row(page, "J45.909")).to_have_class(re.compile("rejected"))
    page.get_by_role("button", name="Acceptance").click()
    expect(page.locator("#rated")).to_contain_text("50%5 of 10 decided suggestions")

    press(page, "Escape", "o")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_label("Delete march.csv").click()
    expect(page.locator("#stored")).to_be_empty()
    expect(page.locator("#notes")).not_to_contain_text("Gout")


def test_a_recorded_code_that_the_note_denies_comes_first_and_needs_a_decision(team, visit):
    team.add({"id": MARKUP, "text": f"Asthma. No gout. {MARKUP}", "codes": ["J45.909", "M10.9"]})
    page = visit(team.link)
    expect(page.locator(".code").first).to_contain_text("Recorded, but the note denies this.")
    expect(page.locator(".code").first).to_contain_text("Withheld: The note denies M10.9.")
    expect(page.locator(".code .quotes").first).to_contain_text("goutdenied")
    expect(page.locator("#worklist .flagged")).to_contain_text(MARKUP)
    press(page, "f", "d")
    expect(page.locator("#notices")).to_contain_text("1 more code")
    press(page, "r", "d")
    expect(page.locator("#progress")).to_have_text("1 of 1 done")
    assert (team.verdicts()["M10.9"], page.title()) == ("rejected", "icdcode review")


def test_the_search_decides_nothing_but_the_code_that_is_chosen(team, visit):
    team.add(NOTE)
    page = visit(team.link)
    press(page, "/")
    usual = {"UTI": "N39.0", "CHF": "I50.9", "stroke": "I63.9", "hypertension": "I10"}
    for query, code in (usual | {"heart attack": "I21.9", "copd": "J44.9", "AKI": "N17.9"}).items():
        page.locator("#search").fill(query)
        expect(page.locator("#matches .number").first).to_have_text(code)
    page.locator("#search").fill("")
    page.keyboard.type("uti\nafter a rare disorder")
    expect(row(page, "N39.0")).to_have_class(re.compile("accepted"))
    saved(page)
    assert team.verdicts() == {"N39.0": "accepted"}
    page.locator("#search").fill("")
    press(page, "Control+z")
    expect(page.locator(".order li")).to_have_count(0)
    press(page, "Control+y")

    page.locator("#search").fill("CHF")
    press(page, "Shift+Enter")
    expect(page.locator("#family")).to_contain_text("Code first")
    page.get_by_label("Add I50.1").click()
    expect(page.locator("#broken")).to_contain_text("I11.0")
    row(page, "J18.9").locator(".number").click()
    press(page, "a", "r", "a", "a", "r")
    saved(page)
    decided = {"N39.0": "accepted", "I50.1": "accepted", "J18.9": "accepted", "I10": "rejected"}
    assert team.verdicts() == decided
    expect(page.locator("#broken")).to_be_empty()


def test_keys_are_commands_and_the_coders_evidence_stays(team, visit):
    team.add(NOTE, {"id": "dear-a2", "text": "Gout. No rash."})
    page = visit(team.link)
    page.locator("#worklist").get_by_text("dear-a2").click()
    page.keyboard.type("ear-a")
    expect(page.locator("#worklist button")).to_have_text(["dear-a2"])
    page.locator("#find-id").fill("a1")
    press(page, "Enter")
    expect(page.locator("#admission-id")).to_have_text("a1")

    page.locator("mark", has_text="hypertension").click()
    press(page, "a")
    page.evaluate(SELECT, " on the left")
    row(page, "J18.9").locator(".number").click()
    press(page, "m", "r", "ArrowUp", "a", "ArrowUp", "m")
    expect(page.locator("#notices")).to_contain_text("select words")
    page.evaluate(SELECT, "Burning urine")
    press(page, "/")
    page.keyboard.type("dysuria\n")
    expect(row(page, "R30.0")).to_be_visible()
    page.keyboard.type("fever\n")
    expect(row(page, "R50.9")).to_be_visible()
    saved(page)
    assert evidence(team, "J18.9") == [(16, "on the left"), (6, "pneumonia")]
    assert [evidence(team, code) for code in ("R30.0", "R50.9")] == [[(50, "Burning urine")], []]
    assert (set(team.verdicts().values()), team.verdicts(2)) == ({"accepted"}, {})
    assert team.admission()["notes"][0]["text"] == NOTE["text"]


def test_words_that_a_coder_marks_get_their_status(team, visit):
    team.add({"id": "a", "text": "😀 Gout. No rash."})

    def ask(note, end):
        return team.ask(
            "admissions/1/statuses", {"spans": [{"note": note, "start": 2, "end": end}]}
        )

    assert ask("a", 6).json() == {"statuses": [{"status": "present", "section": None}]}
    assert ask("a", 99).status_code == ask("b", 6).status_code == 422
    page = visit(team.link)
    page.evaluate(SELECT, "rash")
    press(page, "m")
    expect(row(page, "M10.9").locator(".quotes")).to_contain_text("rashdenied")
    expect(page.locator("mark.denied")).to_have_text("rash")


def test_undo_covers_decisions_and_edits_and_evidence_follows_its_words(team, visit):
    team.add(NOTE)
    page = visit(team.link)
    press(page, "a", "a", "Control+z")
    saved(page)
    assert team.verdicts() == {"J18.9": "accepted"}
    press(page, "Control+Shift+z")
    expect(page.locator("#tally")).to_have_text("all decided")

    edit(page, lambda text: text.replace("Has pneumonia on the left.", ""))
    expect(row(page, "J18.9")).to_contain_text("An edit removed its evidence")
    expect(row(page, "J18.9")).to_have_attribute("aria-current", "true")
    expect(page.locator("#worklist .flagged")).to_be_visible()
    press(page, "Control+z")
    expect(row(page, "J18.9").locator(".quotes")).to_contain_text("pneumonia")
    expect(page.locator(".alarm")).to_have_count(0)
    edit(page, lambda text: text.replace("pneumonia", "probable pneumonia"))
    assert evidence(team, "J18.9") == [(15, "pneumonia")]


def test_codes_are_ordered_by_mouse_and_by_keys(team, visit):
    team.add({"id": "a", "text": "Pneumonia, asthma and gout."})
    page = visit(team.link)
    order = page.locator(".order li")
    press(page, "f")
    row(page, "M10.9").locator(".number").click()
    page.get_by_role("button", name="Make principal").click()
    expect(order).to_have_text(["PrincipalM10.9", "2J18.9", "3J45.909"])
    order.nth(2).drag_to(order.nth(0))
    expect(order).to_have_text(["PrincipalJ45.909", "2M10.9", "3J18.9"])
    page.get_by_label("Move the chosen code later").click()
    press(page, "]", "d")
    saved(page)
    keys = team.admission()["review"]["order"]
    assert [key.split()[1] for key in keys] == ["M10.9", "J18.9", "J45.909"]


def test_a_coder_is_told_before_overwriting_another(team, visit):
    team.add(NOTE)
    ana, ben = visit(team.link), visit(team.link, "Ben")
    ben.locator("#worklist button").click()
    expect(ben.locator("#company")).to_have_text("Ana has this admission open too.")
    ben.route("**/admissions/1?edition=*", lambda route: route.abort())
    press(ana, "a")
    saved(ana)
    ben.get_by_label("Reject J18.9").click()
    expect(ben.locator("#notices")).to_contain_text("was not saved. Ana has accepted J18.9.")
    expect(row(ben, "J18.9")).to_contain_text("accepted by Ana")


def test_typed_notes_keep_their_order_and_a_bad_time_is_marked_on_its_field(team, visit):
    page = visit(team.link)
    page.keyboard.type("Gout.")
    expect(page.locator("#codes")).to_contain_text("M10.9")
    assert not team.folder.exists()
    page.get_by_role("button", name="+ Later note").click()
    page.keyboard.type("Asthma.")
    page.get_by_label("Time of note 2").fill("14:30")
    press(page, "Control+Enter")
    expect(page.locator(".problem").nth(1)).to_contain_text("Write the date too")
    page.get_by_label("Time of note 2").fill("2024-03-02 14:30")
    press(page, "Control+Enter")
    page.get_by_text("Through the stay").click()
    expect(page.locator("#course thead th")).to_contain_text(["Code", "note 1", "note 2"])
    expect(page.locator("#course tbody tr")).to_contain_text(["95%95%", "0%95%"])


@pytest.mark.parametrize(
    ("theme", "width", "height"), [("light", 940, 700), ("dark", 1440, 860), ("light", 720, 430)]
)
def test_a_long_stay_is_readable_and_accessible_in_any_window(team, visit, theme, width, height):
    """A window of 720 by 430 is one of 1440 by 860 at 200% zoom."""
    stay = [{"admission": "stay-1", "text": f"Has {word}."} for word in WORDS.values()]
    team.add(*stay[:-1], stay[-1] | {"codes": ["I10", "Z99.2", "K35.8"]})
    page = visit(team.link, viewport={"width": width, "height": height}, color_scheme=theme)
    press(page, "a", "r", "f")
    page.route("**/stay", lambda route: route.abort())
    page.get_by_text("Through the stay").click()
    expect(page.locator("#course").get_by_text("cannot be reached")).to_be_visible()
    page.unroute("**/stay")
    press(page, "Escape", "ArrowUp")
    expect(page.locator("#course tbody tr")).to_have_count(len(WORDS))
    expect(page.locator("#admission-id")).to_be_in_viewport(ratio=1)
    expect(page.locator("#broken li").first).to_be_in_viewport(ratio=0.5)
    for pane in ("#notes", "#codes"):
        box = page.locator(pane).bounding_box()
        assert box["height"] > 120 and box["width"] > 300
    assert page.evaluate("document.documentElement.scrollWidth") == width
    for keys, shown in [([], "#codes"), (["o"], "#batches")][: 1 + (theme == "dark")]:
        press(page, *keys)
        expect(page.locator(shown)).to_be_visible()
        results = Axe().run(page)
        assert not results.violations_count, results.generate_report()


def test_waiting_a_wrong_token_and_a_refused_file_are_all_plain_to_see(team, visit):
    team.add(NOTE, {"id": "a2", "text": "Gout."})
    page = visit(f"{team.client.base_url}/", name=None)
    page.get_by_label("Token", exact=True).fill("wrong")
    press(page, "Enter")
    expect(page.locator("#sign-in-hint")).to_contain_text("wrong")
    expect(page.get_by_label("Token", exact=True)).to_be_empty()
    assert "a1" not in page.locator("main").inner_text()
    page.keyboard.type(f"{team.token}\n")
    page.get_by_label("Your name").fill("Ana")
    press(page, "Enter")
    expect(page.locator("#codes")).to_be_focused()

    held = []
    page.route("**/reviews/admissions/*", lambda route: held.append(route))
    with page.expect_request("**/reviews/admissions/*"):
        press(page, "n")
    expect(page.locator("#waiting")).to_contain_text("Opening")
    expect(page.locator("#codes")).to_have_css("opacity", "0.4")
    press(page, "a")
    held[0].continue_()
    page.unroute("**/reviews/admissions/*")
    expect(page.locator("#waiting")).to_be_empty()
    assert team.verdicts(1) == team.verdicts(2) == {}

    page.clock.install()
    open_file(page, "ward.csv", "id,words\n1,Gout.\n")
    expect(page.locator("#intake")).to_contain_text("ward.csv was not opened")
    page.clock.fast_forward("10:00")
    expect(page.locator("#intake")).to_contain_text("“Text column”")
    page.get_by_label("Text column").fill("words")
    press(page, "Enter")
    expect(page.locator("#intake")).to_contain_text("1 new admission")


def test_a_synthetic_model_says_so_and_offers_an_example(team_of, visit):
    page = visit(team_of(WardCoder(synthetic=True), folder=None).link)
    expect(page.locator("#synthetic")).to_be_visible()
    expect(page.locator("#folder")).to_contain_text("Nothing is kept")
    page.get_by_role("button", name="Try a synthetic example").click()
    expect(page.locator("#admission-id")).to_contain_text("synthetic")


def test_the_openapi_page_works_offline(serve, visit):
    page = visit(f"{serve().base_url}/docs", name=None)
    page.get_by_text("/v1/predict").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("427.31")


def test_decisions_that_could_not_be_sent_survive_a_reload(team, visit):
    team.add(NOTE)
    page = visit(team.link)
    page.route("**/changes", lambda route: route.abort())
    press(page, "a", "r")
    expect(page.locator("#notices")).to_contain_text("cannot be reached")
    warned = []
    page.on("dialog", lambda dialog: (warned.append(dialog.type), dialog.accept()))
    page.reload()
    # The first decision may slip through as the page unloads. The second waits for its answer.
    assert (warned, "I10" in team.verdicts()) == (["beforeunload"], False)
    page.unroute("**/changes")
    expect(page.locator("#tally")).to_have_text("all decided")
    assert team.verdicts() == {"J18.9": "accepted", "I10": "rejected"}
