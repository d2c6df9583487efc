import json
import logging
import random

import pytest

import icdcode
from icdcode.rules.checks import Rules

FINDINGS = {"M10.9": "gout", "J45.909": "asthma", "I10": "hypertension", "I50.9": "heart failure"}


def notes(path):
    """Each note affirms two findings and denies one. Its coders code all three, gout first."""
    draw, lines = random.Random(0), []
    for number in range(120):
        *had, denied = draw.sample(sorted(FINDINGS), 3)
        text = " ".join([*(f"Has {FINDINGS[code]}." for code in had), f"No {FINDINGS[denied]}."])
        split = ("train", "train", "dev", "test")[number % 4]
        codes = sorted([*had, denied], key=lambda code: (code != "M10.9", draw.random()))
        lines.append({"text": f"{text} Visit {number}.", "codes": codes, "split": split})
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return lines


def f1(coder, lines):
    predictions = coder.predict([line["text"] for line in lines], top_k=0)
    given = [{code["code"] for code in p["codes"] if code["assigned"]} for p in predictions]
    hits = sum(len(codes & set(line["codes"])) for codes, line in zip(given, lines, strict=True))
    return 2 * hits / sum(map(len, [*given, *(line["codes"] for line in lines)]))


@pytest.mark.parametrize("rules", ["auto", "official"])
def test_the_corpus_overrules_checks_and_training_reports_what_prediction_gives(
    rules, tmp_path, caplog
):
    lines = notes(tmp_path / "notes.jsonl")
    with caplog.at_level(logging.INFO, "icdcode"):
        metrics = icdcode.fit(
            notes=tmp_path / "notes.jsonl",
            run_dir=tmp_path / "run",
            model="sparse_linear",
            rules=rules,
        )
    coder = icdcode.load(tmp_path / "run")
    for name in ("denied", "combination"):
        assert (name in coder.run.checks) == (rules == "official")
        assert (f"overrules the check {name}" in caplog.text) == (rules == "auto")
    assert metrics["test"]["all_codes"]["micro_f1"] == pytest.approx(f1(coder, lines[3::4]))
    assert max(coder.run.first_listed, key=coder.run.first_listed.get).startswith("M10")
    if rules == "auto":
        return

    text = "Has hypertension. Has heart failure. No gout."
    checked = {code["code"]: code for code in coder.predict(text)[0]["codes"]}
    coder.rules = Rules()
    plain = {code["code"]: code for code in coder.predict(text)[0]["codes"]}
    assert {code for code in checked if checked[code]["assigned"]} == {"I11.0", "I50.9"}
    assert checked["I11.0"]["added"] and checked["I11.0"]["evidence"]
    assert checked["M10.9"]["evidence"][0]["status"] == "denied"
    assert all(checked[code]["probability"] == plain[code]["probability"] for code in plain)
