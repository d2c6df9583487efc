"""How many of the codes that hospital coders gave in MIMIC-IV the checks on a set would flag.

    python -m benchmarks.rules --mimic=mimic-iv-demo

Only the checks that need no note can be measured, since the open demo has no notes.
"""

import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from icdcode.codes.catalogue import standing
from icdcode.codes.label import Label, parse
from icdcode.config import cli
from icdcode.config.options import Options, option
from icdcode.rules.checks import BrokenRule, broken_rules


@dataclass(frozen=True)
class Benchmark(Options):
    """The benchmark."""

    mimic: str = option("", "The folder of MIMIC-IV or of its demo.")
    show: bool = option(False, "Prints each broken rule.")


def admissions(folder: Path, revision: str) -> list[list[Label]]:
    """The diagnoses of each admission in one revision, in the coders' order."""
    table = pl.read_csv(folder / "hosp/diagnoses_icd.csv.gz", infer_schema=False)
    table = table.filter(icd_version=revision).sort(pl.col("seq_num").cast(int))
    lists = table.group_by("hadm_id", maintain_order=True).agg("icd_code")["icd_code"]
    system = f"icd{revision}_diagnosis"
    return [[label for code in codes if (label := parse(code, system))] for codes in lists]


def _concerned(broken: list[BrokenRule]) -> set[Label]:
    """The codes that should go, or else the one that calls for another."""
    return {label for rule in broken for label in rule.remove or rule.codes[:1]}


def main(benchmark: Benchmark) -> None:
    for revision in ("10", "9"):
        coded = admissions(Path(benchmark.mimic).expanduser(), revision)
        # An admission is checked whole. Only the complaint that a code is retired is set aside.
        retired = {x for labels in coded for x in labels if standing(x) != "current"}
        by_check: Counter[str] = Counter()
        flagged = queried = 0
        for labels in coded:
            broken = [rule for rule in broken_rules(labels) if rule.check != "incomplete"]
            faults = _concerned([rule for rule in broken if not rule.presumed])
            flagged += len(faults)
            queried += len(_concerned(broken) - faults)
            by_check.update(rule.check for rule in broken)
            if benchmark.show:
                print("".join(f"  {rule.check}: {rule.message}\n" for rule in broken), end="")
        started = time.process_time()
        for labels in coded:
            broken_rules(labels)
        milliseconds = 1000 * (time.process_time() - started) / len(coded)
        total = sum(map(len, coded))
        aside = sum(label in retired for labels in coded for label in labels)
        print(
            f"ICD-{revision}: {len(coded)} admissions, {total:,} codes, {aside} of them retired. "
            f"Of the rest, {flagged} ({flagged / (total - aside):.2%}) break a rule, and {queried} "
            f"more ({queried / (total - aside):.2%}) lack a presumed link. {dict(by_check)}. "
            f"{milliseconds:.2f} ms of processor time an admission."
        )


if __name__ == "__main__":
    cli.run(__doc__, main, Benchmark)
