"""Writes synthetic discharge summaries and terse notes as JSON Lines. None is of a real person.

The notes show that icdcode works and how fast, never how accurate it is on real ones.

    python -m icdcode.corpus.demo --count=3 --seed=1 --output=new_notes.jsonl
"""

import itertools
import json
import random
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib import resources
from pathlib import Path
from typing import Any

from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.storage import private
from icdcode.storage.errors import InputError

DEFAULT = 1000
_TERSE_EVERY = 4  # Every fourth note is terse.

_NEGATED = [
    "There was no evidence of {}.",
    "The team considered {} but it was ruled out.",
    "Work-up was negative for {}.",
]
_DENIED = ["Denies any history of {}.", "No known {}.", "Has never been diagnosed with {}."]
_IN_FAMILY = ["Mother had {}.", "Father with {}.", "A sister has {}.", "Brother had {}."]
_DIAGNOSED = [
    "The picture was consistent with {}.",
    "The patient was treated for {}.",
    "The stay was complicated by {}.",
    "A diagnosis of {} was made.",
]
_STABLE = [
    "Known {} remained stable.",
    "The home regimen for {} was continued.",
    "Longstanding {} was followed closely.",
]
_PRESENTING = [
    "Symptoms began gradually and worsened on the day of admission.",
    "The patient was seen in clinic and sent to the emergency department.",
    "Family noticed a decline over the past week and called an ambulance.",
    "There were no sick contacts and no recent travel.",
    "Over-the-counter remedies gave little relief.",
    "Review of systems was otherwise unremarkable.",
]
_SOCIAL = ["Lives alone.", "Lives with family.", "Retired.", "Rare alcohol.", "Walks with a cane."]
_EXAM = [
    "Alert and in no acute distress.",
    "Neck supple without lymphadenopathy.",
    "No murmurs, rubs or gallops.",
    "Bowel sounds present.",
    "Distal pulses intact.",
    "Cranial nerves grossly intact.",
]
_COURSE = [
    "Physical therapy evaluated the patient and recommended a home program.",
    "Diet was advanced and well tolerated.",
    "Subcutaneous heparin was given for prophylaxis.",
    "Electrolytes were checked daily and repleted as needed.",
    "The patient improved steadily and was walking independently by discharge.",
    "The plan was discussed with the patient and family, who agreed.",
]
# Terse notes. In each template, {} stands for one name or a list of them.
_NOW = [
    *("Patient admitted with {}.", "Admitted for {}.", "Presents with {}.", "Treated for {}."),
    *("The patient has {}.", "Dx: {}", "Impression: {}.", "Pt p/w {}.", "A/P: {}.", "{}."),
]
_KNOWN = [
    *("History of {}.", "Has a history of {}.", "Known {}.", "Also has {}.", "Follow-up for {}."),
    *("PMH: {}.", "h/o {}.", "Hx of {}.", "Pt w/ {}.", "{}."),
]
_ABSENT = ["No {}.", "Denies {}.", "No history of {}.", "Negative for {}.", "{} ruled out."]
_RELATIVES = ["Family history of {}.", "FHx: {}.", *_IN_FAMILY]
_LIST_TITLES = ["", "Diagnoses:\n", "Problem list:\n", "Assessment:\n", "Discharge diagnoses:\n"]


@dataclass(frozen=True)
class Condition:
    """A diagnosis as demo_conditions.toml describes it."""

    code: str
    rate: float
    names: list[str]
    drugs: list[str]
    after: dict[str, float] = field(default_factory=dict)
    unless: list[str] = field(default_factory=list)
    complaint: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)


def generate(count: int = DEFAULT, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Synthetic notes in the JSON Lines shape. A longer run begins with a shorter one's notes."""
    table = resources.files("icdcode.corpus").joinpath("demo_conditions.toml").read_text("utf-8")
    conditions = [Condition(code, **facts) for code, facts in tomllib.loads(table).items()]
    summaries, terse = _summaries(seed, conditions), _terse_notes(seed, conditions)
    for number in range(1, count + 1):
        note = next(summaries if number % _TERSE_EVERY else terse)
        yield {"id": f"synthetic-{seed}-{number}", **note}


def _summaries(seed: int, conditions: list[Condition]) -> Iterator[dict[str, Any]]:
    chronic = [condition for condition in conditions if not condition.complaint]
    acute = [condition for condition in conditions if condition.complaint]
    rng = random.Random(seed)
    for patient in itertools.count(1):
        history = _draw(rng, chronic, [])
        person = f"{rng.randint(40, 89)}-year-old {rng.choice(['man', 'woman'])}"
        time = datetime(2019, 1, 1, 10) + timedelta(days=rng.randrange(365))
        for _ in range(rng.choices([1, 2, 3], [80, 15, 5])[0]):
            current: list[Condition] = []
            while not current:  # Nobody is admitted for nothing.
                current = _draw(rng, acute, history)
            page = _Page(rng, "DISCHARGE SUMMARY (SYNTHETIC)")
            _write_summary(page, person, history, current, conditions)
            yield page.note(f"synthetic-{seed}-p{patient}", time, current + history)
            time += timedelta(days=rng.randint(20, 120))


def _terse_notes(seed: int, conditions: list[Condition]) -> Iterator[dict[str, Any]]:
    """Statements, lists and shorthand, as people type them. Each is of a patient seen once."""
    rng = random.Random(f"terse {seed}")
    for patient in itertools.count(1):
        drawn: list[Condition] = []
        while not drawn:
            history = _draw(rng, [c for c in conditions if not c.complaint], [])
            drawn = _draw(rng, [c for c in conditions if c.complaint], history) + history
        page = _Page(rng)
        rng.choices([_write_statements, _write_list], [3, 1])[0](page, drawn)
        for templates, chance in ((_ABSENT, 0.35), (_RELATIVES, 0.15)):
            if rng.random() < chance:
                absent = page.some(_absent(conditions, drawn), 1, 2)
                page.names(rng.choice(templates), absent, " or ", coded=False)
        page.text += f"\n\n(SYNTHETIC {seed}-{patient})"
        time = datetime(2019, 1, 1, 10) + timedelta(days=rng.randrange(365))
        yield page.note(f"synthetic-{seed}-t{patient}", time, drawn)


def _absent(conditions: list[Condition], present: list[Condition]) -> list[Condition]:
    """The conditions that share no name with a present one, and so can be denied."""
    names = {name for condition in present for name in condition.names}
    return [condition for condition in conditions if names.isdisjoint(condition.names)]


def _draw(rng: random.Random, pool: list[Condition], known: list[Condition]) -> list[Condition]:
    codes = {condition.code for condition in known}
    for condition in pool:
        raised = [rate for code, rate in condition.after.items() if code in codes]
        if codes.isdisjoint(condition.unless) and rng.random() < max([condition.rate, *raised]):
            codes.add(condition.code)
    return [condition for condition in pool if condition.code in codes]


class _Page:
    """A note as it is written, with the places where it names the patient's own diagnoses."""

    def __init__(self, rng: random.Random, title: str = "") -> None:
        self.rng, self.text = rng, title
        self.evidence: list[dict[str, Any]] = []

    def section(self, title: str) -> None:
        self.text += f"\n\n{title}:\n"

    def say(self, *sentences: str) -> None:
        for sentence in sentences:
            opens_line = self.text[-1:] in "\n" or "\n" in sentence
            self.text += sentence if opens_line else f" {sentence}"

    def name(self, template: str, condition: Condition, *, coded: bool = True) -> None:
        self.names(template, [condition], "", coded=coded)

    def names(
        self, template: str, conditions: list[Condition], last_link: str, *, coded: bool = True
    ) -> None:
        """Fills the template with a list, which has commas and then `last_link` between names."""
        before, after = template.split("{}")
        self.say(before)
        for left, condition in zip(range(len(conditions) - 1, -1, -1), conditions, strict=True):
            weights = [1 / rank for rank in range(1, len(condition.names) + 1)]
            name, start = self.rng.choices(condition.names, weights)[0], len(self.text)
            opens = not before and condition is conditions[0]
            self.text += name[0].upper() + name[1:] if opens else name
            if coded:
                self.evidence.append(
                    {"code": condition.code, "start": start, "end": len(self.text)}
                )
            self.text += {0: after, 1: last_link}.get(left, ", ")

    def note(self, patient: str, time: datetime, conditions: list[Condition]) -> dict[str, Any]:
        return {
            "patient": patient,
            "time": time.isoformat(timespec="minutes"),
            "text": self.text,
            "codes": [condition.code for condition in conditions],
            "evidence": self.evidence,
        }

    def some(self, items: list[Any], low: int, high: int) -> list[Any]:
        return self.rng.sample(items, min(len(items), self.rng.randint(low, high)))


def _write_statements(page: _Page, conditions: list[Condition]) -> None:
    rng = page.rng
    if rng.random() < 0.4:
        page.say(f"{rng.randint(40, 89)}{rng.choice([' yo M', ' y/o F', 'M', 'F'])}.")
    now = [condition for condition in conditions if condition.complaint]
    known = [condition for condition in conditions if not condition.complaint]
    for templates, named in ((_NOW, now), (_KNOWN, rng.sample(known, len(known)))):
        if named:
            page.names(rng.choice(templates), named, rng.choice([" and ", ", "]))


def _write_list(page: _Page, conditions: list[Condition]) -> None:
    page.text += page.rng.choice(_LIST_TITLES)
    bullet = page.rng.choice(["{}. ", "- ", "# ", ""])
    for number, condition in enumerate(conditions, 1):
        page.name(f"{bullet.format(number)}{{}}\n", condition)


def _write_summary(
    page: _Page,
    person: str,
    history: list[Condition],
    current: list[Condition],
    conditions: list[Condition],
) -> None:
    rng = page.rng
    absent = _absent(conditions, history + current)
    absent_chronic = [condition for condition in absent if not condition.complaint]
    complaint = rng.choice(rng.choice(current).complaint)

    page.section("Chief complaint")
    page.say(f"{complaint.capitalize()}.")
    page.section("History of present illness")
    page.say(f"This {person} presented with {rng.randint(2, 7)} days of {complaint}.")
    page.say(*page.some(_PRESENTING, 3, 4))
    for condition in page.some(absent_chronic, 0, 1):
        page.name(rng.choice(_DENIED), condition, coded=False)

    page.section("Past medical history")
    for condition in rng.sample(history, len(history)):
        if rng.random() < 0.93:  # As in real notes, some are left to be read from the drugs.
            page.name("- {}" if page.text.endswith("\n") else "\n- {}", condition)
    if page.text.endswith("\n"):
        page.say("Nothing of note.")
    page.section("Family history")
    for condition in page.some(absent_chronic, 0, 2):
        page.name(rng.choice(_IN_FAMILY), condition, coded=False)
    page.say("Otherwise noncontributory.")
    page.section("Social history")
    page.say(rng.choice(_SOCIAL[:2]), *page.some(_SOCIAL[2:], 1, 2))

    page.section("Physical exam")
    page.say(
        f"T {rng.uniform(36.2, 38.6):.1f}, HR {rng.randint(58, 118)}, "
        f"BP {rng.randint(96, 168)}/{rng.randint(52, 94)}, RR {rng.randint(12, 26)}.",
        *page.some(_EXAM, 4, 5),
    )

    page.section("Hospital course")
    for condition in current:
        page.say(f"{rng.choice(condition.findings)}.")
        page.name(rng.choice(_DIAGNOSED), condition)
    for condition in page.some([c for c in absent if c.complaint], 1, 2):
        page.name(rng.choice(_NEGATED), condition, coded=False)
    for condition in page.some(history, 1, 3):
        page.name(rng.choice(_STABLE), condition)
    page.say(*page.some(_COURSE, 3, 5))

    page.section("Discharge medications")
    drugs = [rng.choice(c.drugs) for c in current + history if c.drugs and rng.random() < 0.8]
    by_name = {drug.split()[0]: drug for drug in [*drugs, "acetaminophen 650 mg PRN"]}
    page.say("\n".join(f"{number}. {drug}" for number, drug in enumerate(by_name.values(), 1)))
    page.section("Disposition")
    page.say(
        f"Discharged {rng.choice(['home', 'home with services', 'to rehabilitation'])} in stable "
        f"condition. Follow up with primary care in {rng.randint(2, 4)} weeks, and return for any "
        "new or worsening symptoms."
    )


@dataclass(frozen=True)
class Request(Options):
    """The notes to write."""

    count: int = option(DEFAULT, "How many notes.", low=1, high=10_000_000)
    seed: int = option(1, "Which notes; 0 gives those of --notes=demo.", low=0)
    output: str | None = option(None, "The file to write, in place of standard output.")
    overwrite: bool = option(False, "Replaces the file if it exists.")


def main(request: Request) -> None:
    lines = (json.dumps(note) + "\n" for note in generate(request.count, request.seed))
    if not request.output:
        sys.stdout.writelines(lines)
        return
    path = Path(request.output)
    if path.exists() and not request.overwrite:
        raise InputError(f"{path} exists. Give --output a new file, or add --overwrite.")
    with private.whole_file(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(lines)


if __name__ == "__main__":
    cli.run(__doc__, main, Request)
