"""Compares the codes that an admission already has with those that the model assigns."""

from collections.abc import Iterable, Mapping
from typing import Literal, TypedDict

from icdcode.codes.catalogue import describe
from icdcode.codes.label import Label
from icdcode.inference.results import Code


class Finding(TypedDict):
    """A code that is recorded and assigned (agreed), assigned only, or recorded only.

    A code that is not `in_model` can never be assigned, so its status says nothing of the note.
    """

    code: str
    system: str
    description: str
    status: Literal["agreed", "suggested", "unsupported"]
    in_model: bool


def audit(
    codes: list[Code], recorded: Iterable[Label], known: Mapping[Label, str]
) -> list[Finding]:
    """Assigned codes, best first, then unsupported ones. `known` describes the model's labels."""
    given = dict.fromkeys(recorded)
    assigned = dict.fromkeys(Label(c["system"], c["code"]) for c in codes if c["assigned"])
    findings = []
    for label in assigned | given:
        finding = Finding(
            code=label.code,
            system=label.system,
            description=known[label] if label in known else describe(label),
            status="agreed" if label in given else "suggested",
            in_model=label in known,
        )
        if label not in assigned:
            finding["status"] = "unsupported"
        findings.append(finding)
    return findings
