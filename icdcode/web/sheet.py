"""All that the page shows of one admission."""

from collections.abc import Iterator
from typing import Any

from icdcode.reports.predictions.audit import REASONS
from icdcode.review.case import Case, Words, key_of, label_of
from icdcode.rules.checks import broken_rules
from icdcode.storage.errors import InputError
from icdcode.web.adviser import Adviser
from icdcode.web.search import CodeSearch

_UNLISTED: dict[str, Any] = {"probability": None, "assigned": False, "evidence": []}


def sheet(case: Case, adviser: Adviser, search: CodeSearch, edition: int | None) -> dict[str, Any]:
    """The notes are left out if the page holds this `edition` of them already."""
    advised = case.advice["codes"] if case.advice else {}
    doubts = case.advice["unsupported"] if case.advice else {}
    flags = case.flags()
    codes = [
        {
            **_UNLISTED,
            **doubts.get(key, {}),
            **advised.get(key, {}),
            **search.found(label_of(key)),
            "key": key,
            "in_model": adviser.label_for(key) in adviser.known,
            "recorded": key in case.recorded,
            "unsupported": REASONS[doubts[key]["reason"]] if key in doubts else None,
            "flag": flags.get(key),
        }
        for key in _usual_order(case)
    ]
    return {
        "number": case.number,
        "batch": case.batch,
        "id": case.id,
        "patient": case.patient,
        "edition": case.edition,
        **({} if edition == case.edition else {"notes": case.notes}),
        "codes": codes,
        "principal": case.advice and case.advice["principal"],
        "review": case.review,
        "broken": list(_broken_rules(case, adviser)),
        "coder": case.coder,
        "changed": case.changed,
    }


def statuses(case: Case, spans: list[Words]) -> list[dict[str, str | None]]:
    """The status and section of words that a coder has marked."""
    from icdcode.text.context import context  # It imports TensorFlow.

    texts = {note["id"]: note["text"] for note in case.notes}
    places: dict[str, list[tuple[int, int]]] = {}
    for span in spans:
        places.setdefault(span["note"], []).append((span["start"], span["end"]))
    if not places.keys() <= texts.keys():
        raise InputError("A span names a note that this admission does not have.")
    read = {note: iter(context(texts[note], own)) for note, own in places.items()}
    return [next(read[span["note"]]) for span in spans]


def _usual_order(case: Case) -> list[str]:
    """The order of codes until a coder sets another: as recorded, and then as the model has it."""
    principal = [case.advice["principal"]] if case.advice and case.advice["principal"] else []
    advised = case.advice["codes"] if case.advice else {}
    return list(dict.fromkeys([*case.recorded, *principal, *advised, *case.review["codes"]]))


def _broken_rules(case: Case, adviser: Adviser) -> Iterator[dict[str, Any]]:
    """Of the set as it would be if every proposal that is still undecided were accepted."""
    proposed = [key for key in _usual_order(case) if key in case.recorded or case.suggests(key)]
    accepted = sorted(case.with_verdict("accepted"), key=_usual_order(case).index)
    ordered = [key for key in case.review["order"] if key in accepted] + accepted
    undecided = [key for key in proposed if case.verdict(key) == "undecided"]
    # Until a code is accepted, none is principal.
    checks = [*adviser.coder.rules.checks, *["principal"] * bool(accepted)]
    for rule in broken_rules(map(label_of, ordered + undecided), checks):
        yield {
            "message": rule.message,
            "codes": list(map(key_of, rule.codes)),
            "query": rule.presumed,
        }
