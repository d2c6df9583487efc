import random

import pytest

import icdcode
from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM
from icdcode.config.choice import ModelChoice
from icdcode.inference.builtin import resolved

STATEMENTS = {
    # Status
    "Hepatitis C negative.": "",
    "Denies dysuria, hematuria or flank pain.": "",
    "Call the office if you develop a fever.": "",
    "Her sister had breast cancer.": "Z80.3",
    "History of prostate cancer.": "Z85.46",
    "History of asthma and hypothyroidism.": "J45.909 E03.9",
    "Type 2 diabetes, no neuropathy.": "E11.9",
    "Left knee pain, possible medial meniscus tear.": "M25.562",
    "Asthma, not in exacerbation.": "J45.909",
    # Shorthand, settled by case and context
    "Diagnosis: GERD, OSA, BPH.": "K21.9 G47.33 N40.0",
    "CKD stage 4.": "N18.4",
    "Diagnosis: ALL.": "C91.00",
    "That is all.": "",
    "We do what we can, and the list is complete.": "",
    "Sats were 97% on RA.": "",
    "Her RA is well controlled.": "M06.9",
    "Vitamin K deficiency.": "E56.1",
    "Vitamin A deficiency.": "E50.9",
    "Acute hepatitis A.": "B15.9",
    "Acute hepatitis E.": "B17.2",
    "Type I diabetes.": "E10.9",
    "1. Diabetes": "E11.9",
    # Down the tree
    "Right carpal tunnel syndrome.": "G56.01",
    "Otitis externa of both ears.": "H60.93",
    "Bilateral hip pain.": "M25.551 M25.552",
    "Left hemiplegia.": "G81.94",
    "Gastritis, acute.": "K29.00",
    "Gastritis, acute kidney injury.": "K29.70 N17.9",
    "Duodenal ulcer with hemorrhage.": "K26.4",
    "Acute on chronic diastolic heart failure.": "I50.33",
    "Fracture of shaft of left humerus, sequela.": "S42.302S",
    "Type II fracture of the right patella.": "S82.001A",
    "Open fracture of the right patella.": "S82.001B",
    "Right ankle sprain. Subsequent encounter.": "S93.401D",
    # Words are spent once
    "Nausea and vomiting.": "R11.2",
    "Admitted with pneumonia. History of hypertension and heart failure.": "J18.9 I11.0 I50.9",
    "Portal hypertension.": "K76.6",
    "Iron deficiency anemia.": "D50.9",
    "Gout, CKD stage 2, hypertension.": "M10.9 N18.2 I12.9",
    "The prostate was examined.": "",
    "Colon cancer screening.": "Z12.11",
    "Dear Dr. Addison, thank you.": "",
    "Hillside Asthma and Gout Clinic": "",
    "Assessment: probable UTI. Gout, hypothyroidism, OSA, obesity.": "M10.9 E03.9 G47.33 E66.9",
    "The stroke scale was repeated.": "",
    "Community acquired pnuemonia.": "J18.9",
}


def assigned(prediction):
    return {code["code"] for code in prediction["codes"] if code["assigned"]}


@pytest.mark.parametrize(("text", "codes"), STATEMENTS.items())
def test_a_statement_gets_exactly_its_codes(builtin, text, codes):
    assert assigned(builtin.predict(text)[0]) == set(codes.split())


def test_nine_in_ten_codes_are_given_for_their_own_title(builtin):
    codes = random.Random(0).sample(sorted(catalogue(CM)), 200)
    answers = builtin.predict([catalogue(CM)[code] for code in codes], top_k=0)
    assert sum(code in assigned(x) for code, x in zip(codes, answers, strict=True)) >= 180
    assert {label.code for label in builtin.run.labels} == catalogue(CM).keys()


def test_evidence_includes_the_words_that_completed_the_code(builtin):
    (code,) = builtin.predict("Seen today for left knee osteoarthritis.", top_k=1)[0]["codes"]
    assert (code["code"], code["evidence"][0]["text"]) == ("M17.12", "left knee osteoarthritis")


def test_a_bare_mention_takes_its_side_from_the_rest_of_the_note(builtin):
    note = "HPI: Three weeks of right shoulder pain.\n\nAssessment: Shoulder pain."
    assert assigned(builtin.predict(note)[0]) == {"M25.511"}
    note = "HPI: She twisted her left ankle. The right hip is fine.\n\nAssessment: Ankle sprain."
    assert "S93.402A" in assigned(builtin.predict(note)[0])


def test_a_hard_wrapped_note_scores_as_its_unwrapped_form(builtin):
    text = (
        "The patient was admitted with acute exacerbation of chronic obstructive pulmonary disease."
    )
    whole, wrapped = builtin.predict([text, text.replace(" obstructive", "\nobstructive")], top_k=1)
    assert wrapped["codes"][0]["probability"] == pytest.approx(whole["codes"][0]["probability"])


def test_own_terms_and_another_years_codes_make_a_model_of_their_own(tmp_path):
    entries = {"G35": "Multiple sclerosis", "G45": "Transient attacks", "J45": "Asthma"}
    diags = "".join(f"<diag><name>{x}</name><desc>{y}</desc></diag>" for x, y in entries.items())
    tabular = f"<version>2021</version><chapter><section>{diags}</section></chapter>"
    (tmp_path / "tabular.xml").write_text(f"<ICD10CM.tabular>{tabular}</ICD10CM.tabular>")
    rows = [
        "Term;Meaning;Code",
        "QQD;multiple sclerosis;",
        "funny turn;;G45",
        "wheezy lungs;asthma;",
    ]
    (tmp_path / "terms.csv").write_text("\n".join(rows))
    flags = {"terms": str(tmp_path / "terms.csv"), "code_set": str(tmp_path / "tabular.xml")}
    answers = icdcode.load(**flags).predict(["QQD.", "Had a funny turn.", "Wheezy lungs."])
    assert list(map(assigned, answers)) == [{"G35"}, {"G45"}, {"J45"}]
    assert answers[0]["code_set"] == "2021"
    assert resolved(ModelChoice(**flags)) == resolved(ModelChoice(**flags))


@pytest.mark.parametrize(
    ("table", "message"), [(None, "does not exist"), ("term,code\nxyz,I10.99\n", "row 2")]
)
def test_a_bad_table_of_terms_is_refused(tmp_path, table, message):
    if table:
        (tmp_path / "terms.csv").write_text(table)
    with pytest.raises(icdcode.InputError, match=message):
        icdcode.load(terms=str(tmp_path / "terms.csv"))


def test_the_list_is_not_filled_with_codes_for_which_nothing_speaks(builtin):
    nothing, gout = builtin.predict(["Xyzzy plugh.", "Gout. No asthma."], top_k=50)
    assert nothing["codes"] == []
    assert all(code["evidence"] for code in gout["codes"])
    assert {"M10.9", "J45.909"} <= {code["code"] for code in gout["codes"]}
