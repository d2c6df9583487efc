import json

import icdcode
from icdcode import Admission, Note
from icdcode.codes.label import CM, Label
from icdcode.corpus.source import Source
from icdcode.reports.predictions.audit import Auditor
from icdcode.reports.predictions.pipeline import read_notes


def test_the_audit_tells_a_denial_from_silence_and_from_a_code_beyond_the_model(builtin):
    text = "Hypertensive heart failure. Gout. No asthma. CT showed no pulmonary embolism."
    admission = Admission("a", (Note("a", text),))
    recorded = [
        Label(CM, code) for code in ("J45.909", "E03.9", "I10.99", "I50.9", "I50.22", "I26.99")
    ]
    descriptions = dict(zip(builtin.run.labels, builtin.run.descriptions, strict=True))
    (prediction,) = builtin.predict(admission, top_k=0)
    auditor = Auditor(builtin, descriptions, ordered=False)
    (findings,) = auditor.audit([(admission, prediction, recorded)])
    audit = {finding["code"]: finding for finding in findings}
    assert [audit[x.code]["reason"] for x in recorded[:3]] == ["denied", "silent", "not_in_model"]
    assert audit["I26.99"]["reason"] == "denied"
    assert [span["text"] for span in audit["J45.909"]["evidence"]] == ["asthma"]
    assert audit["I50.9"]["broken_rules"] == ["I50.22 is more specific than I50.9."]
    assert audit["I10.99"]["broken_rules"] == ["I10.99 is not in the code set."]


def test_a_code_whose_words_another_has_taken_is_not_called_silent(builtin):
    admission = Admission("a", (Note("a", "Hypertension and heart failure."),))
    recorded = [Label(CM, "I10"), Label(CM, "I50.9")]
    auditor = Auditor(builtin, dict.fromkeys(recorded, ""), ordered=False)
    (findings,) = auditor.audit([(admission, builtin.predict(admission)[0], recorded)])
    (finding,) = (finding for finding in findings if finding["code"] == "I10")
    assert finding["reason"] in ("weak", "withheld")
    assert finding["queries"][0].startswith("I11.0 is the code for")


def test_codes_of_another_system_are_not_audited_and_the_log_says_why(tmp_path, caplog):
    who = ["I50.0", "I64", "E14.9", "J46", "K52.9", "W10.0"]
    for codes, words in [(who, "WHO's ICD-10"), (["401.9", "427.31"], "ICD-9")]:
        (tmp_path / "in.jsonl").write_text(json.dumps({"text": "Well.", "codes": codes}))
        with caplog.at_level("INFO", icdcode.__name__):
            notes = read_notes(Source(str(tmp_path / "in.jsonl")), ["icd10_diagnosis"])
        assert (len(list(notes.admissions)), notes.recorded) == (1, [None])
        assert words in caplog.text
