"""A stand-in for a trained model, whose answers a test can work out by eye."""

import re
from types import SimpleNamespace

from icdcode.codes.label import Label
from icdcode.rules.checks import Rules
from icdcode.text.notes import Admission

KEYWORDS = {
    "427.31": ("Atrial fibrillation", "atrial fibrillation"),
    "038.9": ("Unspecified septicemia", "sepsis"),
    "401.9": ("=Hypertension <b>[red]raised</b>", "hypertension"),
}


class KeywordCoder:
    """Assigns a code wherever its keyword stands."""

    def __init__(self, synthetic=False):
        self.scorer = SimpleNamespace(architecture=SimpleNamespace(mergeable=False))
        self.code_set, self.rules = None, Rules()
        self.run = SimpleNamespace(
            model="keywords",
            labels=[Label("icd9_diagnosis", code) for code in KEYWORDS],
            descriptions=[description for description, _ in KEYWORDS.values()],
            systems=("icd9_diagnosis",),
            level="code",
            trained=len(KEYWORDS),
            threshold=0.5,
            synthetic=synthetic,
            code_set="2015",
        )

    def predict(self, admissions, top_k=10):
        return list(self.stream(admissions, top_k))

    def stream(self, admissions, top_k=10):
        for admission in admissions:
            codes = [_code(code, admission.notes) for code in KEYWORDS]
            codes.sort(key=lambda code: -code["probability"])
            listed = [code for rank, code in enumerate(codes) if rank < top_k or code["assigned"]]
            has_words = any(note.text.strip() for note in admission.notes)
            yield {
                "id": admission.id,
                "codes": listed if has_words else [],
                "principal": codes[0]["code"] if codes[0]["assigned"] else None,
                "code_set": self.run.code_set,
            }

    def look_for(self, asked):
        for admission, labels in asked:
            codes = (_code(label.code, admission.notes) for label in labels)
            yield [(code["probability"], code["evidence"]) for code in codes]

    def stay(self, admission, top_k=10):
        return [
            self.predict([Admission(admission.id, admission.notes[:count])], top_k)[0]
            | {"after": note.id, "time": note.time}
            for count, note in enumerate(admission.notes, 1)
        ]


def _code(code, notes):
    description, keyword = KEYWORDS[code]
    evidence = [
        {"note": note.id, "start": hit.start(), "end": hit.end(), "text": hit[0], "weight": 0.5}
        | {"status": "present", "section": None}
        for note in notes
        for hit in re.finditer(keyword, note.text, re.IGNORECASE)
    ]
    return {
        "code": code,
        "system": "icd9_diagnosis",
        "description": description,
        "probability": 0.912345 if evidence else 0.1,
        "assigned": bool(evidence),
        "evidence": evidence,
        "billable": True,
        "withheld": None,
        "added": None,
        "check": None,
    }
