import pytest
import tensorflow as tf

from icdcode.text.rules import token_rule
from icdcode.text.stems import stem_and_root
from icdcode.text.tokens import Tokeniser


def distinct(text):
    """How many stems and how many roots the words have."""
    tokeniser = Tokeniser(token_rule("clinical"))
    tokeniser.split([text])
    hashes = stem_and_root(tokeniser.rule, tf.constant(tokeniser.words[1:])).numpy()
    return len(set(hashes[:, 0])), len(set(hashes[:, 1]))


@pytest.mark.parametrize(
    "words",
    [
        "lymphomas lymphoma linfoma",
        "anaemia anemia anemias",
        "stenosis stenoses estenosis",
        "pneumonia neumonía",
        "infection infections infección infecciones",
        "diarrhoea diarrhea diarrea",
        "conjunctivitis conjuntivitis",
        "cyst cysts quiste quistes",
        *["leg legs", "rib ribs", "toe toes", "eye eyes", "neck necks", "mass masses", "DVT DVTs"],
        *["artery arteries", "body bodies", "injury injuries", "extremity extremities"],
        *["Crohn Crohns Crohn's Crohn’s", "ﬁbrillation fibrillation", "reﬂux reflux"],  # noqa: RUF001
        *["tumour tumors", "oedema edema", "goitre goiter", "behavioural behavioral"],
        "пневмония пневмонии пневмонией пневмоний",
        "острый острая острого острыми острой",
        "желудок желудка желудке",
        "лёгкое легких",
        "Entzündung Entzündungen",
        "chronisch chronische chronischer chronischen",
        "Fuß Fuss",
    ],
)
def test_inflections_and_cognates_share_a_stem(words):
    assert distinct(words) == (1, 1)


@pytest.mark.parametrize(
    "words",
    [
        "ulcer ulcerated ulceración",
        "cirrhosis cirrhotic cirrótico",
        "toxoplasma toxoplasmosis",
        "Niere Nieren",
        "бронхит бронхитом",
        "язва язвы",
        "диабет диабетическая",
    ],
)
def test_derived_words_share_a_root(words):
    assert distinct(words)[1] == 1


@pytest.mark.parametrize(
    "words",
    [
        "CHF CF CKD CHD K C I Y II III TTP TP HTA TA ALL AL",
        "ARDS ARD AIDS aid CRPS CRP STEMI stem neck NEC",
        "hypertension hypotension diarrea diario",
        "ileum ilium ileus ureter urethra",
        "hypercalcemia hypercalciuria hyperkalemia hyperglycemia hyperglyceridemia",
        "thrombocytopenia thrombocytosis thrombocytopathy",
        "gastroenteritis gastroenterology hemoglobinuria hemoglobinopathy",
        "spondylolysis spondylolisthesis osteochondritis osteochondrosis",
        "aspirin aspiration acid acidosis accident myopathy myopia septum septic",
        "sclera sclerosis leukocyte leukocytosis endometrium endometriosis tetanus tetany",
        "гипертензия гипотензия гипертрофия",
    ],
)
def test_different_meanings_keep_different_roots(words):
    assert distinct(words)[1] == len(words.split())
