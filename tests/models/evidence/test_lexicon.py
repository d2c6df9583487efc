import numpy as np
import pytest
import tensorflow as tf
from scipy import sparse

from icdcode.corpus.source import Task
from icdcode.models.evidence.constants import Constants, changed
from icdcode.models.evidence.lexicon.counting import INPUTS
from icdcode.models.evidence.lexicon.fitting import learn_lexicon
from icdcode.models.evidence.network import term_hits
from icdcode.storage.errors import InputError
from icdcode.text.names import DENIED
from icdcode.text.vocabulary import UNSEEN

WORDS = ["zorb", "quil", "frax", "plom"]


def corpus(code_denied=False):
    """Each note has one word and denies the next."""
    pairs = [(WORDS[n % 4], WORDS[(n + 1 + n // 4 % 3) % 4]) for n in range(60)]
    return [(f"Has {x}. No {y}.", [x, y] if code_denied else [x]) for x, y in pairs]


def described(data, examples):
    """Each hit's label and its features by name."""
    lookup = term_hits(learn_lexicon(data, Constants()), Constants(), learnt=True)
    (batch,) = data.batches(np.array(examples))
    hits = lookup({name: batch[name] for name in INPUTS})
    rows = zip(hits["label"].numpy(), hits["features"].numpy().tolist(), strict=True)
    return [(data.labels[x].code, dict(zip(lookup.names, row, strict=True))) for x, row in rows]


def test_a_folds_view_is_blind_to_its_own_labels(data_of):
    data = data_of(corpus())
    views = learn_lexicon(data, Constants()).tables["example_views"][1:-1]
    own, other = np.flatnonzero(views == 1), np.flatnonzero(views == 2)
    before = described(data, own), described(data, other)

    targets = data.targets.toarray()
    targets[own] = np.roll(targets[own], 1, axis=1)
    data.targets = sparse.csr_array(targets)
    assert before[0]
    assert sorted(map(str, described(data, own))) == sorted(map(str, before[0]))
    assert sorted(map(str, described(data, other))) != sorted(map(str, before[1]))


def test_a_code_that_a_view_has_not_seen_has_only_the_hits_of_an_untrained_one(data_of):
    notes = [("Has asthma.", ["J45.909"])] * 20 + [("Has a spermatocele.", ["N43.40"])]
    data = data_of([*notes[:3], notes[-1], *notes[3:-1]], code_system="icd10_diagnosis")
    lexicon = learn_lexicon(data, Constants())
    own = lexicon.tables["term_label"] == [x.code for x in data.labels].index("N43.40")
    least = lexicon.tables["view_least"][:, own]
    assert (least[0] <= 1).any()
    assert (least[lexicon.tables["example_views"][3 + 1]] > 1).all()


@pytest.mark.parametrize(
    ("system", "task", "expected"),
    [
        ("icd10_diagnosis", Task(top=2), {"M17.12", "S93.401A"}),
        ("icd10_diagnosis", Task(top=2, level="category"), {"M17", "S93"}),
        ("icd10_who", Task(top=2), {"M17.1", "S93.4"}),
    ],
)
def test_terms_lead_only_to_the_labels_that_a_run_keeps_to(data_of, system, task, expected):
    text = "Left knee OA. Right knee OA. Right ankle sprain. Left ankle sprain."
    codes = ["M17.1", "S93.4"] if system == "icd10_who" else ["M17.12", "S93.401A"]
    data = data_of([(text, codes)] * 10, code_system=system, task=task)
    assert {code for code, row in described(data, [1]) if row["source:phrase"]} == expected


def test_a_hit_has_the_features_worked_out_by_hand(data_of, tmp_path):
    (tmp_path / "names.csv").write_text("code,description\nzorb,acute zorb ache\n")
    notes = [("Calm. No acute left zorb today, then rest.", ["quil"]), *corpus()]
    data = data_of(notes, descriptions=str(tmp_path / "names.csv"))
    (hit,) = [row for _, row in described(data, [0]) if row["source:title"]]
    expected = {
        "words_found": 2,
        "words_missing": 1,
        "whole": 0,
        "gaps": np.log(2),  # "left"
        "clauses": 0,
        "near:denial": 1,  # One word away.
        "standing:denied": 1,
        "opening": 0,
        "words_before": np.log(3),  # "calm" and "no"
        "part_share": 2 / 5,
        "sentence_share": 2 / 7,
    }
    assert {name: hit[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(("code_denied", "overruled"), [(False, []), (True, [DENIED])])
def test_only_a_corpus_that_codes_denied_findings_overrules_the_guidelines(
    data_of, code_denied, overruled
):
    assert learn_lexicon(data_of(corpus(code_denied)), Constants()).overruled == overruled


def test_common_names_that_together_are_one_patients_make_no_term(data_of):
    notes = [
        (f"Seen with {name}. Has {x}.", [x]) for name in ("Vexley", "Orrin") for x in WORDS * 2
    ]
    notes += [("Vexley Orrin. Zzyzx.", ["rare"])] * 3
    data = data_of(notes, patients=[*map(str, range(16)), "p", "p", "p"])
    tables = learn_lexicon(data, Constants()).tables
    first, last, private = data.vocabulary.encode(tf.constant(["vexley", "orrin", "zzyzx"])).numpy()
    terms = [set(tables["concepts"][row]) for row in tables["term_concepts"]]
    assert {first[2], last[2]} <= set(tables["concepts"])
    assert not any({first[2], last[2]} <= term for term in terms)
    assert not {private[2], UNSEEN} & set(tables["concepts"])


def test_constants_are_changed_by_name():
    assert changed(["reach=6", "mining=false"]) == Constants(reach=6, mining=False)
    for wrong in ("reach=far", "mining=0", "nothing=1"):
        with pytest.raises(InputError, match="--constants"):
            changed([wrong])
