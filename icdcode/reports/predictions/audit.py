"""Compares the codes that admissions already have with those that the model assigns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypedDict

from icdcode.codes.catalogue import describe
from icdcode.codes.label import Label
from icdcode.codes.tabular import using
from icdcode.inference.results import Code, Prediction, Span
from icdcode.rules.case import RESERVE, Mention
from icdcode.rules.chart import Chart
from icdcode.rules.checks import broken_rules
from icdcode.rules.status import REASONS as UNFOUNDED
from icdcode.rules.status import barred
from icdcode.text.notes import Admission, Note

if TYPE_CHECKING:
    from icdcode.inference.coder import Coder

# Why a recorded code is unsupported, and how a report words it.
REASONS = {
    "denied": "the note denies this",
    "hypothetical": "the note only warns of this",
    "family": "the note says this of someone else",
    "historical": "the note puts this in the past",
    "uncertain": "the note is unsure of this",
    "withheld": "a check withheld this",
    "weak": "the note gives weak support",
    "silent": "the note is silent",
    "not_in_model": "the model cannot judge this code",
}
_MOST_CUE_WORDS = 3  # A span may open with its cue, as in "no history of diabetes".


class Finding(TypedDict):
    """A code that is recorded and assigned (agreed), assigned only, or recorded only.

    A code that is not `in_model` is never assigned from its own words, so that it is unsupported
    says nothing of the note.
    """

    code: str
    system: str
    description: str
    status: Literal["agreed", "suggested", "unsupported"]
    in_model: bool
    reason: str | None  # For an unsupported code, one of `REASONS`.
    evidence: list[Span]  # The words behind that reason.
    broken_rules: list[str]  # The rules that it breaks among the recorded codes.
    queries: list[str]  # Combination codes that are presumed for it, unless the note denies a link.


class Auditor:
    """`descriptions` are those of the model's labels. `ordered` says that recorded codes begin
    with the principal one."""

    def __init__(self, coder: "Coder", descriptions: Mapping[Label, str], ordered: bool) -> None:
        self._coder, self._descriptions = coder, descriptions
        checks = coder.rules.checks
        self._checks = (*checks, "principal") if checks and ordered else checks
        self._weakest = RESERVE * coder.run.threshold

    def audit(
        self, batch: Sequence[tuple[Admission, Prediction, Sequence[Label]]]
    ) -> list[list[Finding]]:
        """For each admission: assigned codes, best first, and then unsupported ones."""
        with using(self._coder.code_set):
            audits = [self._compare(prediction["codes"], given) for _, prediction, given in batch]
        unexplained = [
            (admission, own)
            for (admission, _, _), findings in zip(batch, audits, strict=True)
            if (own := [finding for finding in findings if finding["reason"] == "silent"])
        ]
        self._confirm(self._look(unexplained))
        return audits

    def _compare(self, codes: list[Code], recorded: Sequence[Label]) -> list[Finding]:
        listed = {_label(code): code for code in codes}
        assigned = [label for label, code in listed.items() if code["assigned"]]
        broken = broken_rules(recorded, self._checks)
        findings = []
        for label in dict.fromkeys([*assigned, *recorded]):
            known = label in self._descriptions
            own = [rule for rule in broken if label in (rule.remove or rule.codes[:1])]
            finding = Finding(
                code=label.code,
                system=label.system,
                description=self._descriptions[label] if known else describe(label),
                status="agreed" if label in recorded else "suggested",
                in_model=known,
                reason=None,
                evidence=[],
                broken_rules=[rule.message for rule in own if not rule.presumed],
                queries=[rule.message for rule in own if rule.presumed],
            )
            if label not in assigned:
                finding["status"] = "unsupported"
                finding["reason"] = "silent" if known else "not_in_model"
            if label in listed and listed[label]["withheld"]:
                check = listed[label]["check"]
                finding["reason"] = check if check in UNFOUNDED else "withheld"
                finding["evidence"] = listed[label]["evidence"]
            findings.append(finding)
        return findings

    def _look(
        self, unexplained: Sequence[tuple[Admission, list[Finding]]]
    ) -> list[tuple[Finding, Span]]:
        """Marks the weakly supported codes, and gives each code's best words."""
        asked = [(admission, list(map(_label, own))) for admission, own in unexplained]
        best_words = []
        for (_, own), found in zip(unexplained, self._coder.look_for(asked), strict=True):
            for finding, (probability, spans) in zip(own, found, strict=True):
                if probability >= self._weakest:
                    finding["reason"], finding["evidence"] = "weak", spans
                if spans:
                    best_words.append((finding, spans[0]))
        return best_words

    def _confirm(self, best_words: Sequence[tuple[Finding, Span]]) -> None:
        """Takes a code's best words as its evidence only if the model gives the code to those
        words alone. Some words score best even in a note that never names the code."""
        readings = [
            (finding, span, span["text"].split(maxsplit=skipped)[-1])
            for finding, span in best_words
            for skipped in range(1 + _MOST_CUE_WORDS * (span["status"] != "present"))
        ]
        asked = [(Admission("", (Note("", text),)), [_label(x)]) for x, _, text in readings]
        for (finding, span, _), (alone,) in zip(readings, self._coder.look_for(asked), strict=True):
            if alone[0] >= self._coder.run.threshold:
                finding["reason"] = span["status"] if _unaffirmed(finding, span) else "weak"
                finding["evidence"] = [span]


def _unaffirmed(finding: Finding, span: Span) -> bool:
    """Whether the span's status gives an outpatient no ground for the code."""
    mention = Mention(0, 0, span["status"], span["section"])
    chart = Chart(finding["system"], {})
    return mention.status in UNFOUNDED and barred(chart, finding["code"], mention)


def _label(code: Code | Finding) -> Label:
    return Label(code["system"], code["code"])
