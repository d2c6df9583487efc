"""Writes synthetic discharge summaries as JSON Lines. They describe no real person.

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
    return itertools.islice(_admissions(seed), count)


def _admissions(seed: int) -> Iterator[dict[str, Any]]:
    table = resources.files("icdcode.corpus").joinpath("demo_conditions.toml").read_text("utf-8")
    conditions = [Condition(code, **facts) for code, facts in tomllib.loads(table).items()]
    chronic = [condition for condition in conditions if not condition.complaint]
    acute = [condition for condition in conditions if condition.complaint]
    rng, numbers = random.Random(seed), itertools.count(1)
    for patient in itertools.count(1):
        history = _draw(rng, chronic, [])
        person = f"{rng.randint(40, 89)}-year-old {rng.choice(['man', 'woman'])}"
        time = datetime(2019, 1, 1, 10) + timedelta(days=rng.randrange(365))
        for _ in range(rng.choices([1, 2, 3], [80, 15, 5])[0]):
            current: list[Condition] = []
            while not current:  # Nobody is admitted for nothing.
                current = _draw(rng, acute, history)
            page = _Page(rng)
            _write_summary(page, person, history, current, conditions)
            yield {
                "id": f"synthetic-{seed}-{next(numbers)}",
                "patient": f"synthetic-{seed}-p{patient}",
                "time": time.isoformat(timespec="minutes"),
                "text": page.text,
                "codes": [condition.code for condition in current + history],
                "evidence": page.evidence,
            }
            time += timedelta(days=rng.randint(20, 120))


def _draw(rng: random.Random, pool: list[Condition], known: list[Condition]) -> list[Condition]:
    codes = {condition.code for condition in known}
    for condition in pool:
        raised = [rate for code, rate in condition.after.items() if code in codes]
        if codes.isdisjoint(condition.unless) and rng.random() < max([condition.rate, *raised]):
            codes.add(condition.code)
    return [condition for condition in pool if condition.code in codes]


class _Page:
    """A note as it is written, with the places where it names the patient's own diagnoses."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.text = "DISCHARGE SUMMARY (SYNTHETIC)"
        self.evidence: list[dict[str, Any]] = []

    def section(self, title: str) -> None:
        self.text += f"\n\n{title}:\n"

    def say(self, *sentences: str) -> None:
        for sentence in sentences:
            self.text += (
                sentence if self.text.endswith("\n") or "\n" in sentence else f" {sentence}"
            )

    def name(self, template: str, condition: Condition, *, coded: bool = True) -> None:
        weights = [1 / rank for rank in range(1, len(condition.names) + 1)]
        name = self.rng.choices(condition.names, weights)[0]
        self.say(template.format(name))
        if coded:
            end = len(self.text) - len(template.partition("{}")[2])
            self.evidence.append({"code": condition.code, "start": end - len(name), "end": end})

    def some(self, items: list[Any], low: int, high: int) -> list[Any]:
        return self.rng.sample(items, min(len(items), self.rng.randint(low, high)))


def _write_summary(
    page: _Page,
    person: str,
    history: list[Condition],
    current: list[Condition],
    conditions: list[Condition],
) -> None:
    rng = page.rng
    names = {name for condition in history + current for name in condition.names}
    absent = [condition for condition in conditions if names.isdisjoint(condition.names)]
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
