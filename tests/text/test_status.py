"""Each text marks its findings as {words:status}; a finding with no status is present."""

import re

import pytest

import icdcode

FINDING = re.compile(r"\{([^{}]*?)(?::(denied|uncertain|historical|family|hypothetical))?\}")

DENIALS = [
    "Denies {fever:denied}, {cough:denied}, swelling, {asthma:denied} or {rash:denied}. {Gout}.",
    "No {fever:denied} but has a {cough}.",
    "No {fever:denied}, mild {cough}.",
    "No {fever:denied}; {cough} persists.",
    "No {fever:denied}.{Gout} is stable.",
    "Denies that he has {chest pain:denied}.",
    "I do not think the patient has {pneumonia:denied}.",
    "Does not currently have {pain:denied}.",
    "{HIV:denied} negative. {Pneumonia}, {cultures:denied} negative.",
    "{HIV:denied}-negative man with {gout}.",
    "{Flu:denied}, {RSV:denied} and {COVID:denied} were negative.",
    "{HIV:denied}, {syphilis:denied} and pregnancy tests negative.",
    "Tests for {HIV:denied}, {HBV:denied}, and {HCV:denied} were negative.",
    "He presented with {pneumonia}, and {cultures:denied} were negative.",
    "She had {fever} and {cultures:denied} were negative.",
    "Assessment: {bronchitis}, {flu:denied} and {COVID:denied} negative.",
    "Denies trouble with her {asthma}, {fever:denied} or {chills:denied}.",
    "{Nonsmoker:denied} with {asthma}. Non-{smoker:denied} admitted for {gout} or {cellulitis}.",
    "Exam: abdomen nontender, {hernia} at the navel.",
    "{Embolism:denied} unlikely given {pneumonia}.",
    "Never {smoker:denied}, {hypertension}. No acute distress, {cough} noted.",
    "{Cancer} without evidence of {metastasis:denied}, {gout}.",
    "{Cellulitis} with negative {cultures:denied}.",
    "CT was negative for {embolism:denied} or {dissection:denied}.",
    "{Embolism:denied} was ruled out. {Sepsis:denied}, ruled out.",
    "No family history of {cancer:denied}. No history of {stroke:denied}.",
    "Lungs without {wheezes:denied}, {rales:denied} or {rhonchi:denied}.",
    "{Migraine} without {aura:denied}, {hypertension}, {gout}.",
    "{Diabetes} without {complications:denied} and {hypertension}.",
    "{Laceration} without {foreign body:denied} of left forearm",
    "{Asthma} (no {attacks:denied}), {gout}.",
    "No {fever:denied} (subjective), {chills:denied}.",
    "Diagnoses: {asthma}, no {exacerbation:denied}, {hypertension}.",
    "Exam: abdomen without {masses:denied}, {hernia:denied}.",
    "{Chest pain}, not due to {infarction:denied}. {Cough} not caused by her {asthma}.",
    "{Diabetes:denied} was never diagnosed. {Stool toxin:denied} was sent and was negative.",
    "There was concern for {sepsis:denied} but this was ruled out.",
    "Considered {fracture:denied}, {gout:denied}, and {arthritis:denied}, all unlikely.",
    "{Hepatitis:denied} B immune. {Rubella:denied} non-immune, {anemia}.",
    "Immune to {measles:denied}. {Thrombocytopenia}, immune. Auto-immune {hepatitis}.",
]
FALSE_CUES = [
    "No change in {asthma}.",
    "No change in {vision:denied}.",
    "{Non-Hodgkin} {lymphoma} and non-small cell {cancer}.",
    "{Epilepsy}, not intractable, with {status epilepticus}.",
    "{Obesity}, not elsewhere classified, and {gout}.",
    "{Gram} negative {sepsis}. {Triple} negative {breast cancer}.",
    "{Hypertension} is not well controlled. {COPD} not on {oxygen}.",
    "Not only {gout} but {asthma}.",
    "VS: {fever} of 39. {Tachycardia} on arrival, initial VS were {hypoxic}.",
    "{Heart failure}, net negative 2 L.",
    "{Graft}-versus-host disease. {Placenta} previa. {Fear} of flying. {Absent} pulses.",
    "{Rash} from the {measles:hypothetical} vaccine. {Fever} after vaccination.",
    "Acquired {absence} of left {kidney}.",
]
FORMS = [
    "Transitional issues:\n[ ] New lung {nodule} needs a scan\n[] Recheck {anemia}",
    "{Hepatitis:denied} C:  Yes [ ]  No [x]\n{Gout}:  Yes [x]  No [ ]\n{Asthma}:  Yes [x]  No [ ]",
    "{Gout}: No [ ] Yes [x]\n{Asthma:denied}: No [x] Yes [ ]",
    "{asthma:denied}: none\n{gout}: yes\n{Diabetes:denied} - no",
    "{Asthma}: no {attacks:denied} this year",
    "{Asthma:denied}: no {Heart failure}: yes",
    "{Asthma:denied}\tNo\n{Gout}\tYes",
    "| {Asthma:denied} | No |\n| {Gout} | Yes |",
    "{Asthma:denied}? No. {Gout}? Yes.",
    "[ ] {Atrial fibrillation:denied}\n[ ] {Gout:denied}\n[x] {Asthma}",
    "☐ {gout:denied} ☒ {asthma} ☐ {stroke:denied}",
    "{Gout:denied} [ ]\n{Asthma} [X]",
    "{Gout:denied}: [ ] Yes [x] No\n{Asthma}: [x] Yes [ ] No\n{Stroke}: [ ] No [x] Yes",
    "{fever:denied} (-), {cough} (+), {rash:denied} (-)",
    "{fever:denied} (-) {cough} (+)",
    "(+) {cough} (-) {fever:denied} (+) {rash}",
    "ROS: (-) {fever:denied}, (+) {cough}, -{chills:denied}",
    "Problems: -{gout} -{asthma}",
    "Negative: {fever:denied}, {chills:denied}. Positive: {cough}",
    "{Diabetes:denied} (no), {stroke:family} (father), {gout} (left foot)",
    "Tobacco: former\n{Alcohol:denied}: never",
]
LISTS = [
    "Problems:\nNo {fever:denied}\n{Gout}\n{Asthma}",
    "problems:\nno {fever:denied}\n{gout}\n{asthma}",
    "- no {fever:denied}\n- {gout}\n* {asthma}",
    "1. no {fever:denied}\n2. {gout}\n3) {asthma}",
    "No known drug {allergies:denied}\n{Gout} flare",
    "Denies fever or\n{Crohn's:denied} disease.",
    "Denies chest\n{pain:denied}.",
    "Denies:\n- {fever:denied}\n- {cough:denied}\n{Gout} is worse.",
    "Return if you have:\n1. {Fever:hypothetical}\n2. {Bleeding:hypothetical}\n\n{Gout} is worse.",
    "Assessment\nHistory of stroke:\n- continue aspirin for {hypertension}",
]
UNCERTAIN = [
    "{Chest pain}, r/o {angina:uncertain}.",
    "Probable {pneumonia:uncertain}, {hypertension}.",
    "{Cough}: {pneumonia:uncertain} vs. {bronchitis:uncertain}.",
    "Concern for {sepsis:uncertain}. {Abscess:uncertain} cannot be excluded.",
    "No {fever:denied}, likely {viral:uncertain}.",
    "{Chest pain} likely due to {reflux:uncertain}.",
    "{Cough}, ?{pneumonia:uncertain}. {Gout:uncertain}?",
    "{Pneumonia}, likely {bacterial:uncertain}.",
    "No findings consistent with {pneumonia:denied}.",
]
HISTORICAL = [
    "{History:historical} of {stroke:historical} and {gout:historical} who presents with {cough}.",
    "3-day history of {cough}. Two week history of {fever}.",
    "Patient with h/o {DVT:historical}, now with {swelling}.",
    "{CAD} s/p {CABG:historical}, {hypertension}.",
    "Former {smoker:historical} with {COPD}.",
    "{Stroke:historical} 3 years ago, {hypertension}.",
    "Had {pneumonia:historical} as a child. {Appendectomy:historical} in 2012 and {gout}.",
    "In 2012, he had a {stroke:historical}.",
    "Ex-{smoker:historical} with {COPD}. The history suggests {migraine:uncertain}.",
    "S/p colectomy for {diverticulitis:historical}, here for {cough}.",
    "{Diabetes} since 2012. {Pain} began two years ago.",
    "A 45-year-old {diabetic} with an old {infarct:historical}.",
    "{Pneumonia} diagnosed January 9, 2027.",
]
FAMILY = [
    "{Family:family} history of {colon cancer:family}.",
    "Father died of a {stroke:family}. Her mother's {cancer:family} has spread.",
    "{Breast cancer:family} in her maternal aunt.",
    "Mother has {diabetes:family}, but the patient has {asthma}.",
    "Mother reports {fever}. Mom has noticed a {rash}. Per wife, {confusion} is worse.",
    "Brought by his father for {cough}. Lives with her daughter and has {dementia}.",
    "Father: deceased, {stroke:family}. Mother - {gout:family}. {Fever}: mom says 102.",
    "Mother of two with {asthma}.",
    "Family history of {cancer:family} and a personal history of {polyps:historical}.",
    "Family history:\n{Diabetes:family}\nNo {cancer:denied}\n\nAssessment:\n{Gout}",
]
HYPOTHETICAL = [
    "Return if {fever:hypothetical} or {bleeding:hypothetical} develops. {Gout}.",
    "Risks include {infection:hypothetical}, {bleeding:hypothetical} and {death:hypothetical}.",
    "Heparin to prevent {thrombosis:hypothetical}. {Diabetes} and {DVT:hypothetical} prophylaxis.",
    "Screening for {cancer:hypothetical}. Monitor for {bleeding:hypothetical} given {cirrhosis}.",
    "Counselled on {hypoglycemia:hypothetical}.",
    "Differential includes {embolism:hypothetical} and {pneumonia:hypothetical}. {Cough}.",
    "Call if his {gout} flares.",
    "I warned him about {rash:hypothetical} and {bleeding:hypothetical}.",
    "We considered {embolism:hypothetical} and {dissection:hypothetical}.",
    "{Bronchitis}, less likely {pneumonia:hypothetical}. {Embolism:hypothetical} is less likely.",
    "{Bronchitis}; {pneumonia:hypothetical} less likely given the film.",
    "Return for follow-up of {diabetes}.",
]
SPANISH = [
    "Niega {fiebre:denied}, {tos:denied} y {disnea:denied}.",
    "Sin {fiebre:denied}, {tos:denied} ni {disnea:denied}, pero con {dolor}.",
    "{Dolor} no {irradiado:denied}, {fiebre} de dos días.",
    "No se observan {masas:denied}. Serología de {VIH:denied} negativa.",
    "{Linfoma} no {Hodgkin} de la piel.",
    "Sospecha de {neumonía:uncertain}. No se descarta {absceso:uncertain}.",
    "Antecedentes de {ictus:historical} que acude por {fiebre}.",
    "Madre con {diabetes:family}. Su madre refiere {fiebre}.",
    "Volver si presenta {fiebre:hypothetical} en la semana.",
    "Los síntomas son {fiebre} y {tos}.",
    "Her {TIA} caused {weakness}, and she has {SI} and {insomnia}.",
]


@pytest.mark.parametrize(
    "marked",
    DENIALS + FALSE_CUES + FORMS + LISTS + UNCERTAIN + HISTORICAL + FAMILY + HYPOTHETICAL + SPANISH,
)
def test_each_finding_has_its_status(marked):
    findings = list(FINDING.finditer(marked))
    starts = [len(FINDING.sub(r"\1", marked[: found.start()])) for found in findings]
    spans = [(start, start + len(found[1])) for start, found in zip(starts, findings, strict=True)]
    read = icdcode.context(FINDING.sub(r"\1", marked), spans)
    given = [(found[1], own["status"]) for found, own in zip(findings, read, strict=True)]
    assert given == [(found[1], found[2] or "present") for found in findings]
