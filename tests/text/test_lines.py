import textwrap

import numpy as np
import pytest

from icdcode.text import names
from icdcode.text.context import read_notes

NOTE = """HISTORY OF PRESENT ILLNESS
This is a 67-year-old man with a history of coronary disease, gout and Crohn's disease who presents with three days of cough. He denies fever, chills, night sweats, Raynaud's phenomenon, COVID exposure, weight loss, 2 pillow orthopnea or chest pain. His mother had breast cancer, Parkinson's disease and a stroke at 70.

Family history: Father with diabetes and high blood pressure since his early forties. Colon cancer. Glaucoma in both eyes.

ASSESSMENT AND PLAN
1. Pneumonia due to E. coli, with no evidence of empyema, abscess, Legionella infection or sepsis on the studies so far.
- Return to the emergency department if there is any bleeding, confusion, Stevens-Johnson rash or fainting.
2. Gout
3. Asthma
"""  # noqa: E501


def sentences(text):
    tokens, context = read_notes([text])
    ends = np.flatnonzero(context.breaks == 2)
    firsts = [0, *(ends[:-1] + 1)]
    return [text[tokens.starts[a] : tokens.ends[b]] for a, b in zip(firsts, ends, strict=True)]


def marked(text, bit):
    tokens, context = read_notes([text])
    return [text[tokens.starts[i] : tokens.ends[i]] for i in np.flatnonzero(context.marks & bit)]


@pytest.mark.parametrize("width", [45, 60, 72, 80, 100])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n", "  \n"])
def test_a_wrapped_note_reads_as_its_unwrapped_form(width, line_end):
    lines = [
        textwrap.wrap(line, width, break_on_hyphens=False) or [""] for line in NOTE.split("\n")
    ]
    wrapped = read_notes([line_end.join(part for line in lines for part in line)])[1]
    plain = read_notes([NOTE])[1]
    for column in ("breaks", "status", "section"):
        np.testing.assert_array_equal(getattr(wrapped, column), getattr(plain, column), column)


@pytest.mark.parametrize(
    "sentence",
    [
        "Seen by Dr. Lee for gout vs. Lyme disease",
        "Grew E. coli and C. Diff",
        "Takes 2.5 mg b.i.d. for I50.9",
        "Bowel disease, e.g. Crohn disease",
    ],
)
def test_the_dot_of_an_abbreviation_ends_no_sentence(sentence):
    assert sentences(f"{sentence}. Well") == [sentence, "Well"]


def test_an_abbreviation_can_end_a_sentence():
    assert sentences("Low vitamin D. Takes it b.i.d. No gout") == [
        "Low vitamin D",
        "Takes it b.i.d",
        "No gout",
    ]


def test_a_lists_numbers_stand_apart_from_its_items():
    text = "Dx:\n1. Diabetes type 2.\n2) CKD stage 3. Stable\na. Gout\n3.Asthma\n4 falls"
    assert marked(text, names.LIST_NUMBER) == ["1", "2", "a", "3"]
    assert sentences(text)[1:3] == ["1", "Diabetes type 2"]
    assert marked(text, names.HEADING) == ["Dx"]


@pytest.mark.parametrize(
    ("text", "upper"),
    [
        ("Has ALL, as all can see", ["ALL"]),
        ("A man with a bout of hepatitis A", ["A"]),
        ("PMH: ALL, AS, HTN", ["PMH", "ALL", "AS", "HTN"]),
        ("TAKE ALL PILLS AS NEEDED OR CALL", []),
        ("A CASE OF HEPATITIS A", ["A"]),
    ],
)
def test_capitals_count_only_where_they_stand_out(text, upper):
    assert marked(text, names.UPPER_CASE) == upper
