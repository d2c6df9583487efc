import pytest
from hypothesis import given
from hypothesis import strategies as st

from icdcode.codes.catalogue import billable, completions
from icdcode.codes.label import CM, WHO, Label
from icdcode.rules.case import Candidate, Case, Mention
from icdcode.rules.checks import CHECKS, SET_CHECKS, Rules, broken_rules, official_checks
from icdcode.rules.principal import learn_order
from icdcode.rules.tables import rows

ICD9 = "icd9_diagnosis"


def said(first, last=None, status="present", section=None):
    return Mention(first, first if last is None else last, status, section)


def check(codes, system=CM, sections=(), rules=None):
    """`codes` are likeliest first and each in its own words, or map to (probability, mentions)."""
    if isinstance(codes, str):
        codes = {code: (0.8 - i / 100, said(10 * i)) for i, code in enumerate(codes.split())}
    candidates = {Label(system, c): Candidate(p, tuple(spans)) for c, (p, *spans) in codes.items()}
    return (rules or Rules(CHECKS)).apply(Case(candidates, frozenset(sections)), 0.5)


def assigned(*arguments, **keywords):
    return {label.code for label in check(*arguments, **keywords).assigned}


@pytest.mark.parametrize(
    ("given_codes", "expected", "name"),
    [
        ("E11 E11.65", "E11.65", "parent"),
        ("M54.5", "M54.50", "incomplete"),
        ("G35", "G35.D", "incomplete"),
        ("E11", "E11.9", "incomplete"),
        ("J45", "J45.909", "incomplete"),
        ("G20", "G20.A1", "incomplete"),
        ("F17.2", "F17.200", "incomplete"),
        ("C50", "", "incomplete"),
        ("S52.531", "S52.531A", "incomplete"),
        ("W19", "W19.XXXA", "incomplete"),
        ("I10.99", "", "incomplete"),
        ("I50.9 I50.23", "I50.23", "unspecified"),
        ("D64.9 D62", "D62", "unspecified"),
        ("W19.XXXA W00.0XXA", "W00.0XXA", "unspecified"),
        ("V89.2XXA V43.52XA", "V43.52XA", "unspecified"),
        ("I85.00 I85.01", "I85.01", "unspecified"),
        ("E10.9 E11.9", "E10.9", "excludes1"),
        ("E11.9 E10.9", "E11.9", "excludes1"),
        ("R07.9 I21.4", "I21.4", "symptom"),
        ("M25.561 S83.511A", "S83.511A", "symptom"),
        ("I10 I50.9", "I11.0 I50.9", "combination"),
        ("I10 N18.6", "I12.0 N18.6", "combination"),
        ("I10 I50.23 N18.32 E11.9", "I13.0 I50.23 N18.32 E11.22", "combination"),
        ("I11.0 I12.0 I50.9 N18.6", "I13.2 I50.9 N18.6", "combination"),
        ("E10.9 G62.9 N18.4", "E10.42 E10.22 N18.4", "combination"),
        ("J44.1 J18.9", "J44.0 J44.1 J18.9", "combination"),
        ("A41.9 R57.9", "A41.9 R65.21", "combination"),
        ("I11.0", "I11.0 I50.9", "companion"),
        ("G30.9", "G30.9 F02.80", "companion"),
        ("G31.83", "G31.83 F02.80", "companion"),
        ("T83.511A", "T83.511A N39.0", "companion"),
        ("E11.22", "E11.22 N18.9", "companion"),
        ("N19 N18.9 E11.22", "E11.22 N18.9", "excludes1"),
    ],
)
def test_a_set_is_mended_and_the_check_is_named(given_codes, expected, name):
    outcome = check(given_codes)
    assert {label.code for label in outcome.assigned} == set(expected.split())
    assert {change.check for change in (outcome.withheld | outcome.added).values()} == {name}
    assert name in {rule.check for rule in broken_rules(Label(CM, c) for c in given_codes.split())}


@pytest.mark.parametrize(
    "codes",
    [
        "M25.562 S83.511A",
        "M25.511 M17.11",
        "I48.0 I48.92",
        "I63.412 R47.01 R13.12",
        "A41.51 R65.21 R40.20 E11.65",
        "I13.2 I50.9 N18.6",
        "C50.911 C78.00 Z80.3",
        "N18.6 I12.0",
        "E11.621 I70.232",
    ],
)
def test_codes_that_coders_report_together_stay(codes):
    assert assigned(codes) == set(codes.split())
    assert broken_rules((Label(CM, code) for code in codes.split()), SET_CHECKS) == []


@pytest.mark.parametrize(
    ("code", "status", "kept"),
    [
        ("B20", "denied", False),
        ("R07.9", "hypothetical", False),
        ("C18.9", "family", False),
        ("K21.9", "uncertain", False),
        ("I10", "historical", True),
        ("I25.2", "historical", True),
        ("S82.61XD", "historical", True),
        ("I82.409", "historical", False),
        ("Z80.0", "family", True),
        ("Z80.0", "denied", False),
        ("Z66", "denied", True),
        ("Q60.0", "denied", True),
        ("F40.220", "hypothetical", True),
    ],
)
def test_a_finding_that_is_not_the_patients_is_withheld(code, status, kept):
    outcome = check({code: (0.9, said(0, status=status))})
    assert bool(outcome.assigned) == kept
    assert [change.check for change in outcome.withheld.values()] == [status] * (not kept)


def test_one_affirmed_mention_is_enough():
    assert assigned({"J18.9": (0.9, said(0, status="denied"), said(9))}) == {"J18.9"}


def test_an_uncertain_diagnosis_is_coded_for_an_inpatient_at_discharge_only():
    def pneumonia(section):
        return {"J18.9": (0.9, said(0, status="uncertain", section=section))}

    assert assigned(pneumonia("diagnoses"), sections=["hospital_course"])
    assert assigned(pneumonia("diagnoses"), rules=Rules(CHECKS, "inpatient"))
    assert not assigned(pneumonia("admission_diagnoses"), sections=["admission_diagnoses"])
    assert not assigned(pneumonia(None), CM, ["hospital_course"], Rules(CHECKS, "outpatient"))
    assert not assigned({"B20": (0.9, said(0, status="uncertain"))}, sections=["hospital_course"])


def test_a_code_that_includes_a_denied_one_falls_with_it():
    assert not assigned({"I11.0": (0.9, said(0, 2)), "I50.9": (0.8, said(4, 5, "denied"))})


def test_a_symptom_that_the_assessment_leaves_out_is_withheld():
    cough = {"R05.9": (0.9, said(0, section="review_of_systems"))}
    assert assigned(cough) == {"R05.9"}
    assert assigned(cough | {"M10.9": (0.8, said(9, section="assessment"))}) == {"M10.9"}


def test_an_office_visit_is_coded_from_its_assessment_but_a_hospital_visit_in_full():
    codes = {"M10.9": (0.9, said(9, section="assessment"))}
    codes |= {"E03.9": (0.8, said(0, status="historical", section="past_history"))}
    assert assigned(codes) == {"M10.9"}
    for setting in ("emergency_note", "hospital_course"):
        assert assigned(codes, sections=[setting]) == {"M10.9", "E03.9"}


def test_words_are_spent_once():
    pulmonary = {"I27.20": (0.7, said(0, 1))}
    assert assigned({"I10": (0.99, said(1))} | pulmonary) == {"I27.20"}
    assert assigned({"I10": (0.99, said(1), said(7))} | pulmonary) == {"I10", "I27.20"}
    assert assigned({"E55.9": (0.9, said(0, 2)), "E50.9": (0.6, said(0, 2))}) == {"E55.9"}
    assert len(assigned({"I11.0": (0.9, said(0, 5)), "I50.9": (0.6, said(4, 5))})) == 2
    assert len(assigned({"N18.32": (0.9, said(0, 2)), "N17.9": (0.6, said(0))})) == 2
    assert assigned({"F17.200": (0.95, said(0, 3)), "F17.210": (0.9, said(0, 3))}) == {"F17.210"}
    assert len(assigned({"M25.551": (0.9, said(0, 2)), "M25.552": (0.8, said(0, 2))})) == 2


def test_an_added_code_is_the_models_likeliest_or_shares_its_causes_words():
    outcome = check({"I11.0": (0.9, said(0, 3)), "I50.22": (0.3, said(8))})
    assert outcome.added[Label(CM, "I50.22")].mentions == (said(8),)
    assert check("I10 I50.9").added[Label(CM, "I11.0")].mentions == (said(0), said(10))


def test_a_note_gets_its_best_code_if_that_is_fairly_likely_and_affirmed():
    assert assigned({"M10.9": (0.3, said(0)), "I10": (0.2, said(5))}) == {"M10.9"}
    assert not assigned({"M10.9": (0.1, said(0))})
    assert not assigned({"M10.9": (0.3, said(0, status="denied"))})
    assert not assigned({"M10.9": (0.3, said(0))}, rules=Rules())


def test_other_systems_and_categories_get_the_checks_that_suit_them():
    assert assigned("428 428.0 780.6", ICD9) == {"428.0", "780.60"}
    assert assigned("E888.9 E880.9", ICD9) == {"E880.9"}
    assert assigned("I50 E11.9 E10.9", WHO) == {"I50.9", "E11.9", "E10.9"}
    assert assigned("I10 I50", rules=Rules(official_checks([CM], "category"))) == {"I10", "I50"}
    assert assigned("cat cats", "other") == {"cat", "cats"}
    assert check("cat", "other").principal is None


@pytest.mark.parametrize(
    ("sections", "principal"),
    [
        ({"I10": "past_history", "J18.9": "assessment"}, "J18.9"),
        ({"I25.10": "diagnoses", "I21.4": "principal_diagnosis"}, "I21.4"),
        ({"K35.80": "diagnoses", "E03.9": "diagnoses"}, "K35.80"),
        ({"I50.23": "principal_diagnosis", "I10": "diagnoses"}, "I11.0"),
        ({"J44.9": "hospital_course", "J18.9": "principal_diagnosis"}, "J18.9"),
        ({"J44.9": "principal_diagnosis", "J18.9": "diagnoses"}, "J44.0"),
        ({"N18.4": "principal_diagnosis", "E11.9": "diagnoses"}, "E11.22"),
        ({"W19.XXXA": None, "S72.142A": None}, "S72.142A"),
        ({"F02.80": None, "G30.9": None}, "G30.9"),
        ({"R65.21": None, "A41.9": None}, "A41.9"),
    ],
)
def test_the_principal_diagnosis(sections, principal):
    codes = {code: (0.9, said(i, section=s)) for i, (code, s) in enumerate(sections.items())}
    assert check(codes).principal.code == principal


def test_the_principal_diagnosis_learns_from_the_corpus():
    learnt = learn_order([[Label(CM, "M17.11"), Label(CM, "L40.0")]] * 10)
    assert check("L40.0 M17.11").principal.code == "L40.0"
    assert check("L40.0 M17.11", rules=Rules(first_listed=learnt)).principal.code == "M17.11"


def test_a_heading_is_never_called_more_specific_than_its_child():
    broken = broken_rules([Label(CM, "K35.8"), Label(CM, "K35.80")])
    assert {rule.check for rule in broken} == {"parent", "incomplete"}


def test_a_manifestation_listed_first_is_a_broken_rule():
    (rule,) = broken_rules([Label(CM, "F02.80"), Label(CM, "G30.9")])
    assert (rule.check, rule.codes) == ("principal", [Label(CM, "F02.80")])


def test_every_code_in_the_tables_exists():
    for cells in rows("combinations.tsv", 5):
        assert billable(Label(CM, cells[0].replace("{}", "E11"))), cells
    cited = [
        *(" ".join(cells[1:4]) for cells in rows("combinations.tsv", 5)),
        *(" ".join(cells[:2]) for cells in rows("symptoms.tsv", 3)),
    ]
    codes = set(" ".join(cited).replace("{}", "E11").replace("-", " ").split()) - {"+"}
    assert [code for code in sorted(codes) if not completions(Label(CM, code))] == []


TANGLED = """
    I10 I11.0 I11.9 I12.9 I12.0 I13.0 I13.2 I50 I50.9 I50.23 I51.7 N18.9 N18.3 N18.6 N19 E11.9
    E10.9 E11.22 E10.22 E11.621 G62.9 R73.9 J44.9 J44.1 J18.9 J20.9 R05.9 A41.9 R65.20 R65.21
    R57.9 G30.9 F03.90 F02.80 D63.1 D64.9 I25.10 I20.0 I20.9 R07.9 M54.5 M54.31 M54.32
"""


@given(st.lists(st.sampled_from(TANGLED.split()), unique=True, max_size=14))
def test_no_rule_is_broken_once_the_checks_have_run(codes):
    outcome = check(" ".join(codes))
    assert broken_rules(outcome.assigned, SET_CHECKS) == []
    reached = {Label(CM, code) for code in codes}
    assert set(outcome.assigned) == (reached - outcome.withheld.keys()) | outcome.added.keys()
