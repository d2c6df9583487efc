import json
import zipfile

import numpy as np
import pytest
from scipy.special import logit

import icdcode
from icdcode.text.notes import Admission, Note

# Each phrase is its code's own description, but for the last, which only mining can find.
PHRASES = {
    "anemia": "285.9",
    "hematemesis": "578.0",
    "acute pancreatitis": "577.0",
    "atrial fibrillation": "427.31",
    "cough": "786.2",
    "hypoglycemia": "251.2",
    "zorblatt fever": "079.99",
}
SINGLES = {
    "hydronephrosis": "591", "cardiomegaly": "429.3", "hemopericardium": "423.0",
    "bronchiectasis": "494.0", "sarcoidosis": "135", "tetanus": "037", "rabies": "071",
    "esophagitis": "530.10", "pellagra": "265.2", "beriberi": "265.0", "rosacea": "695.3",
    "pemphigus": "694.4", "vitiligo": "709.01", "myoclonus": "333.2", "cholangitis": "576.1",
    "priapism": "607.3", "mastodynia": "611.71", "torticollis": "723.5", "sciatica": "724.3",
    "lumbago": "724.2", "bunion": "727.1", "erysipelas": "035", "impetigo": "684",
}  # fmt: skip
FILLER = ["seen", "today", "rested", "walked", "ate", "slept", "calm", "ward", "visit", "stable"]


def write_notes(path):
    random, singles = np.random.default_rng(0), list(SINGLES)
    with path.open("w") as file:
        for number in range(150):
            present, denied = np.split(random.permutation(list(PHRASES))[:3], [2])
            present = [*present, *singles[number : number + 1]]
            parts = [*(f"has {x}" for x in present), *(f"no {x}" for x in denied)]
            parts += [" ".join(random.choice(FILLER, 3)) for _ in range(3)]
            codes = [(PHRASES | SINGLES)[x] for x in present]
            note = {"id": str(number), "text": ". ".join(random.permutation(parts)), "codes": codes}
            split = "train" if number < 110 else "dev" if number < 130 else "test"
            file.write(json.dumps(note | {"split": split}) + "\n")


@pytest.fixture(scope="module")
def train(tmp_path_factory, tiny_settings):
    folder = tmp_path_factory.mktemp("evidence")
    write_notes(folder / "notes.jsonl")

    def run(name, **flags):
        flags = tiny_settings("evidence_cnn") | {"code_system": "icd9_diagnosis"} | flags
        paths = {"notes": folder / "notes.jsonl", "data_dir": folder / "data"}
        icdcode.fit(model="evidence_cnn", run_dir=folder / name, **paths, **flags)
        return folder / name

    return run


@pytest.fixture(scope="module")
def run_dir(train):
    return train("open")


@pytest.fixture(scope="module")
def coder(run_dir):
    return icdcode.load(run_dir)


def assigned(coder, text):
    codes = coder.predict(text, top_k=0)[0]["codes"]
    return {code["code"]: code["evidence"][0]["text"] for code in codes}


def test_codes_come_with_their_very_words(coder):
    text = "Slept. Has atrial fibrillation. Rested today. Has anemia."
    assert assigned(coder, text) == {"427.31": "atrial fibrillation", "285.9": "anemia"}


def test_a_denied_condition_is_not_assigned(coder):
    assert set(assigned(coder, "Has cough. No anemia. Has hematemesis.")) == {"786.2", "578.0"}


def test_a_phrase_that_no_description_has_is_learnt(coder):
    assert "079.99" in assigned(coder, "Calm today. Has zorblatt fever. Has cough.")


@pytest.mark.parametrize("words", ["FIBRILACIÓN AURICULAR", "atrial fibrillaton"])
def test_spanish_and_typing_errors_reach_the_code(coder, words):
    assert assigned(coder, f"Calm. Has {words}. Has cough.")["427.31"] in words


def test_a_code_absent_from_training_is_suggested_by_its_description(coder):
    best = coder.predict("Calm today. Has kwashiorkor.")[0]["codes"][0]
    assert (best["code"], best["evidence"][0]["text"]) == ("260", "kwashiorkor")
    assert "260" not in [label.code for label in coder.run.labels[: coder.run.trained]]


def test_a_note_scores_the_same_alone_and_in_a_batch(coder):
    texts = ["has atrial", "fibrillation and anemia. No", "", "of the", "cough"]
    notes = [Admission("", (Note("", text),)) for text in texts]
    alone = np.concatenate([coder.score([note])[0] for note in notes])
    np.testing.assert_allclose(coder.score(notes)[0], alone, atol=1e-5)


def test_a_stay_read_note_by_note_equals_its_notes_together(coder):
    stay = Admission("a", (Note("1", "Has anemia. Acute"), Note("2", "pancreatitis. Has anemia.")))
    running, whole = coder.stay(stay)[-1]["codes"], coder.predict(stay)[0]["codes"]
    expected = {code["code"]: pytest.approx(code["probability"], abs=1e-5) for code in whole}
    assert {code["code"]: code["probability"] for code in running} == expected


def test_the_saved_model_holds_no_word_and_no_fold(run_dir, coder):
    with zipfile.ZipFile(run_dir / "model.keras") as archive:
        assert not any(b"zorblat" in archive.read(name) for name in archive.namelist())
    tables = coder.scorer.network.get_layer("reader").get_layer("term_hits").tables
    assert tables["example_views"].numpy().tolist() == [0]


def test_top_keeps_to_its_labels_and_weights_scale_their_odds(train):
    coder = icdcode.load(train("top", top=7, label_weights="causes", epochs=1))
    codes = [label.code for label in coder.run.labels]
    assert sorted(codes) == sorted(PHRASES.values())
    notes = [Admission("", (Note("", "No cough. No anemia."),))]
    weighted = coder.score(notes)[0][0]
    coder.scorer.network.get_layer("head").get_layer("mix").shift.assign(np.zeros(7))
    shifts = logit(weighted) - logit(coder.score(notes)[0][0])
    np.testing.assert_allclose(shifts, [np.log(0.5) * (x == "786.2") for x in codes], atol=0.01)


def test_notes_that_give_no_term_still_train(tmp_path, tiny_settings):
    notes = [{"id": str(n), "text": "of the " * (n + 1), "codes": ["ab"[n % 2]]} for n in range(30)]
    (tmp_path / "notes.jsonl").write_text("".join(json.dumps(note) + "\n" for note in notes))
    flags = tiny_settings("evidence_cnn") | {"epochs": 1, "notes": tmp_path / "notes.jsonl"}
    icdcode.fit(model="evidence_cnn", run_dir=tmp_path / "run", data_dir=tmp_path / "data", **flags)
    codes = icdcode.load(tmp_path / "run").predict("of the cough")[0]["codes"]
    assert sorted(code["code"] for code in codes) == ["a", "b"]
