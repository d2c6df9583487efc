import json

import icdcode
from icdcode import predict
from icdcode.config import cli
from icdcode.config.choice import ModelChoice
from icdcode.corpus.source import Source
from icdcode.reports.predictions.destination import Destination
from icdcode.reports.predictions.pipeline import read_notes


def test_the_audit_tells_a_denial_from_silence_and_from_a_code_beyond_the_model(
    trained_run, tmp_path
):
    text = "Known hypertension. No atrial fibrillation."
    run_dir, output = trained_run("evidence_cnn"), tmp_path / "out.jsonl"
    recorded = ["401.9", "401.1", "427.31", "250.00", "401.77"]
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": text, "codes": recorded}))
    flags = [f"--run_dir={run_dir}", f"--notes={tmp_path / 'in.jsonl'}", f"--output={output}"]
    flags += ["--rules=official", "--top_k=0"]
    predict.main(*cli.parse(flags, ModelChoice, predict.Listing, Destination, Source))
    audit = {finding["code"]: finding for finding in json.loads(output.read_text())["audit"]}
    assert [audit[code]["reason"] for code in recorded[2:]] == ["denied", "silent", "not_in_model"]
    assert audit["427.31"]["evidence"][0]["text"] in "atrial fibrillation"
    assert audit["401.9"]["broken_rules"] == ["401.1 is more specific than 401.9."]
    assert audit["401.77"]["broken_rules"] == ["401.77 is not in the code set."]


def test_codes_of_another_system_are_not_audited_and_the_log_says_why(tmp_path, caplog):
    who = ["I50.0", "I64", "E14.9", "J46", "K52.9", "W10.0"]
    for codes, words in [(who, "WHO's ICD-10"), (["401.9", "427.31"], "ICD-9")]:
        (tmp_path / "in.jsonl").write_text(json.dumps({"text": "Well.", "codes": codes}))
        with caplog.at_level("INFO", icdcode.__name__):
            notes = read_notes(Source(str(tmp_path / "in.jsonl")), ["icd10_diagnosis"])
        assert (len(list(notes.admissions)), notes.recorded) == (1, [None])
        assert words in caplog.text
