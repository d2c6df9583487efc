import pytest

import icdcode


def read(text, *words):
    spans = [(text.index(word), text.index(word) + len(word)) for word in words]
    return icdcode.context(text, spans)


def sections(text, *words):
    return [found["section"] for found in read(text, *words)]


@pytest.mark.parametrize(
    ("heading", "section"),
    [
        ("FAMILY HISTORY\n", "family_history"),
        ("family hx: ", "family_history"),
        ("## Past Medical History\n", "past_history"),
        ("**Assessment and Plan:** ", "assessment"),
        ("ASSESSMENT & PLAN\n\n", "assessment"),
        ("A/P:\n1. ", "assessment"),
        ("Impression - ", "assessment"),
        ("Diagnosis: ", "diagnoses"),
        ("Secondary diagnoses:\n- ", "diagnoses"),
        ("Principal Diagnosis: ", "principal_diagnosis"),
        ("CARDIOLOGY DISCHARGE SUMMARY\n", "discharge_summary"),
        ("Antecedentes familiares: ", "family_history"),
        ("JUICIO CLÍNICO\n", "assessment"),
        ("We went over the family history and the plan for ", None),
        ("AF: on warfarin for the ", None),
    ],
)
def test_a_heading_opens_its_section(heading, section):
    assert sections(f"Seen today.\n{heading}gout", "Seen", "gout") == [None, section]


def test_headings_may_share_a_line():
    assert read("PMH: gout FHx: cancer Assessment: asthma", "gout", "cancer", "asthma") == [
        {"status": "historical", "section": "past_history"},
        {"status": "family", "section": "family_history"},
        {"status": "present", "section": "assessment"},
    ]


@pytest.mark.parametrize(
    "inner",
    [
        "Cardiovascular: ",
        "• Medical reasoning: ",
        "# Acute kidney injury:\n",
        "Labs: ",
        "2. Allergies\n",
        "PE: ",
    ],
)
def test_a_problems_own_headings_keep_the_assessment(inner):
    assert sections(f"Assessment:\n1. Asthma\n{inner}stable\n3. Gout", "stable", "Gout") == 2 * [
        "assessment"
    ]


def test_a_pulse_is_not_a_plan():
    assert sections("O: well. P: 80. Rash.\nP: rest", "Rash", "rest") == ["examination", "plan"]


def test_a_radiologists_impression_in_a_longer_note_is_a_result():
    report = "Findings: opacity.\nImpression: atelectasis."
    assert sections(report, "atelectasis") == ["assessment"]
    assert sections(report + "\nAssessment: gout", "atelectasis", "gout") == [
        "results",
        "assessment",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "HPI: Fell. FHx: cancer. Has a fracture.",
        "HPI: Fell.\nFHx: cancer.\nHas a fracture.",
        "HPI: Fell.\nFHx: cancer\n\nHas a fracture.",
        "HPI: Fell.\nFHx: cancer. Presents with a fracture.",
    ],
)
def test_a_history_given_in_passing_does_not_take_the_rest_of_the_note(text):
    assert sections(text, "cancer", "fracture") == ["family_history", "present_illness"]


@pytest.mark.parametrize(
    ("heading", "status"),
    [
        ("Past surgical history", "historical"),
        ("Allergies", "historical"),
        ("Differential diagnosis", "hypothetical"),
        ("Discharge instructions", "hypothetical"),
        ("Hospital course", "present"),
    ],
)
def test_a_section_gives_its_status_to_what_no_cue_reaches(heading, status):
    found = read(f"{heading}\nRash.\nNo fever.", "Rash", "fever")
    assert [own["status"] for own in found] == [status, "denied"]
