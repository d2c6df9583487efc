"""A stand-in ICD-10-CM model for the review page. It reads "no" as a denial."""

import re

from icdcode.codes.catalogue import describe
from icdcode.codes.label import CM, Label
from icdcode.rules.checks import Rules, official_checks
from tests.keyword_coder import KeywordCoder

WORDS = {"J18.9": "pneumonia", "I10": "hypertension", "J45.909": "asthma", "M10.9": "gout"}
WORDS |= {"E11.9": "diabetes", "D64.9": "anemia", "K21.9": "reflux", "E66.9": "obesity"}
WORDS |= {"G47.00": "insomnia", "K59.00": "constipation", "L40.9": "psoriasis", "H40.9": "glaucoma"}


class WardCoder(KeywordCoder):
    def __init__(self, words=WORDS, name="keywords", synthetic=False):
        super().__init__(synthetic)
        self.words, self.rules = words, Rules(official_checks([CM]))
        self.run.model, self.run.systems, self.run.trained = name, (CM,), len(words)
        self.run.labels = [Label(CM, code) for code in words]
        self.run.descriptions = list(map(describe, self.run.labels))

    def stream(self, admissions, top_k=10):
        for admission in admissions:
            codes = [self._code(code, admission.notes) for code in self.words]
            codes.sort(key=lambda code: -code["probability"])
            principal = codes[0]["code"] if codes[0]["assigned"] else None
            yield {"id": admission.id, "codes": codes, "principal": principal, "code_set": None}

    def look_for(self, asked):
        for admission, labels in asked:
            codes = (self._code(label.code, admission.notes) for label in labels)
            yield [(code["probability"], code["evidence"]) for code in codes]

    def _code(self, code, notes):
        hits = [
            (note, hit)
            for note in notes
            for hit in re.finditer(f"(no |maybe )?({self.words[code]})", note.text, re.IGNORECASE)
        ]
        statuses = {"": "present", "no ": "denied", "maybe ": "uncertain"}
        evidence = [
            {"note": note.id, "start": hit.start(2), "end": hit.end(2), "text": hit[2]}
            | {"weight": 0.5, "status": statuses[(hit[1] or "").lower()], "section": None}
            for note, hit in hits
        ]
        said = {span["status"] for span in evidence}
        return {
            "code": code,
            "system": CM,
            "description": describe(Label(CM, code)),
            "probability": 0.95 if "present" in said else 0.6 if said else 0.001,
            "assigned": bool(said - {"denied"}),
            "evidence": evidence,
            "billable": True,
            "withheld": f"The note denies {code}." if said == {"denied"} else None,
            "added": None,
            "check": "denied" if said == {"denied"} else None,
        }
