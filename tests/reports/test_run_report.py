import csv
from html.parser import HTMLParser

import numpy as np
import pytest
from scipy import sparse

from icdcode.codes.label import Label
from icdcode.metrics.figures import measure
from icdcode.metrics.scored import Scored
from icdcode.reports.headline import headline
from icdcode.reports.run_report import weakest, write_results

SCORED = Scored(
    np.array([[0.9, 0.2], [0.6, 0.8], [0.1, 0.3]]),
    sparse.csr_array((3, 0)),
    sparse.csr_array([[1, 0, 1], [0, 1, 0], [0, 0, 0]]),
    np.arange(3),
)
FIGURES = measure(SCORED, 0.5)
VALIDATED = {
    "model": "attention_cnn",
    "settings": {"filter_size": [3, 4], "vectors": "<b>.txt"},
    "threshold": 0.5,
    "synthetic": False,
    "has_patients": True,
    "history": [],
    "dev": FIGURES,
}
TESTED = VALIDATED | {"test": FIGURES}


def write(folder, metrics=TESTED):
    labels = [Label("other", "=1+1"), Label("other", "<script>")]
    write_results(folder, metrics, SCORED, 0.5, labels, ["<img src=x>", "@é"], np.array([30, 4]))
    return (folder / "report.html").read_text(encoding="utf-8")


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, _: found.append(tag)
    parser.feed(page)
    return found


def test_users_text_stays_text_in_the_report(tmp_path):
    page = write(tmp_path)
    assert {"script", "img", "link"}.isdisjoint(tags(page))
    assert "--vectors=&lt;b&gt;.txt" in page


def test_the_table_per_code_holds_no_formula(tmp_path):
    write(tmp_path)
    with (tmp_path / "per_code.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert (first["code"], second["description"]) == ("'=1+1", "'@é")
    assert (first["training_examples"], first["precision"], first["f1"]) == (
        "30",
        "0.5",
        "0.666667",
    )


def test_learning_curves_are_drawn_when_there_were_epochs(tmp_path):
    history = [{"epoch": e, "loss": 1 / e, "dev_micro_f1": e / 4} for e in (1, 2, 3)]
    assert tags(write(tmp_path)).count("svg") == 3
    assert tags(write(tmp_path, TESTED | {"history": history})).count("svg") == 5


@pytest.mark.parametrize(
    ("metrics", "caution"),
    [
        (TESTED | {"synthetic": True}, "Synthetic notes"),
        (TESTED | {"has_patients": False}, "name no patient"),
        (VALIDATED, "validation figures"),
        (TESTED | {"settings": {"target_precision": 0.9}}, "falls short"),
    ],
)
def test_a_caution_shows_on_the_terminal_and_in_the_report_only_when_due(
    tmp_path, metrics, caution
):
    assert caution in headline(metrics)
    assert caution in write(tmp_path, metrics)
    assert caution not in headline(TESTED)


def test_the_headline_sets_all_gold_codes_beside_the_trained_labels():
    micro_f1 = next(line for line in headline(TESTED).splitlines() if "Micro-F1" in line)
    assert micro_f1.index("0.800") < micro_f1.index("0.667 (")


def test_the_report_opens_with_the_weakest_codes_and_explains_its_figures(tmp_path):
    page = write(tmp_path)
    opening = page[page.index("<h2") : page.index("<h2>Figures")]
    assert "Weakest codes" in opening and "=1+1" in opening and "&lt;script" not in opening
    assert "The share of assigned codes that are right." in page


def test_a_code_that_is_often_wrong_is_not_crowded_out_by_codes_missed_once():
    once = {"gold": 1, "assigned": 0, "correct": 0, "f1": 0.0}
    often = {"gold": 40, "assigned": 40, "correct": 20, "f1": 0.5}
    right = {"gold": 1, "assigned": 1, "correct": 1, "f1": 1.0}
    assert weakest([right, *[once] * 30, often]) == [*[once] * 9, often]
