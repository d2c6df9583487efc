import json
import logging
import random
import re
import shutil
import stat

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

import icdcode
from icdcode.config.models import MODELS
from icdcode.config.settings import Hyperparameters
from icdcode.corpus.demo import generate
from icdcode.corpus.source import Source, Task
from icdcode.inference.saved_model import write_saved_model
from icdcode.records.build import prepare
from icdcode.text.stems import hash_strings, stem_and_root
from icdcode.text.vocabulary import UNKNOWN, UNSEEN
from icdcode.training.data import RunData
from icdcode.training.privacy import Witnesses

PATIENTS = 150


def invented(number):
    """A surname and a record number."""
    draw = random.Random(number)
    name = "".join(draw.choice("bdfgklmnprstvz") + draw.choice("aiou") for _ in range(5))
    return name.title() + "k", str(draw.randrange(10**6, 10**7))


def write(path, notes):
    path.write_text("".join(json.dumps(note) + "\n" for note in notes))
    return path


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """Each patient has three notes that repeat a name and a number. A few have a rare code."""
    notes = []
    for patient, note in enumerate(generate(PATIENTS)):
        name, number = invented(patient)
        codes = [*note["codes"][:2], *["042"] * (patient % 10 == 0)]
        for visit in range(3):
            text = f"Patient {name}, record {number}.\n{note['text'][-120 * (visit + 1) :][:120]}"
            text += f"\nWe thank {name}, {number}."
            ids = {"id": f"noteqq{patient}-{visit}", "patient": f"patientqq{patient}"}
            notes.append(ids | {"text": text, "codes": codes})
    return write(tmp_path_factory.mktemp("planted") / "notes.jsonl", notes)


def everything_in(folder):
    for archive in [*folder.rglob("*.npz"), *folder.rglob("*.keras")]:
        shutil.unpack_archive(archive, archive.with_suffix(".unpacked"), "zip")
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


def holds_any(stored, hashes):
    """Looks for 64-bit integers at every offset."""
    shifts = (np.frombuffer(stored, np.int64, (len(stored) - at) // 8, at) for at in range(8))
    return any(np.isin(values, hashes).any() for values in shifts)


@pytest.mark.parametrize("model", MODELS)
def test_no_run_or_export_gives_a_patient_away(model, planted, tmp_path, tiny_settings, caplog):
    run_dir, flags = tmp_path / "run", tiny_settings(model)
    flags |= {"epochs": 1, "batch_size": 64} if MODELS[model].neural else {}
    with caplog.at_level(logging.INFO):
        icdcode.fit(notes=planted, model=model, run_dir=run_dir, **flags)
    assert list(tmp_path.iterdir()) == [run_dir]
    assert stat.S_IMODE(run_dir.stat().st_mode) == 0o700
    coder = icdcode.load(run_dir)
    write_saved_model(coder, tmp_path / "export")

    def hashes(words):
        stems = stem_and_root(coder.vocabulary.rule, tf.constant(words)).numpy()
        return np.append(stems, hash_strings(tf.constant(words)))

    secrets = [word.lower() for patient in range(PATIENTS) for word in invented(patient)]
    stored = everything_in(tmp_path)
    assert holds_any(everything_in(tmp_path / "export"), hashes(["thank"]))  # The search works.
    assert not holds_any(stored, hashes(secrets))
    readable = (stored + caplog.text.encode()).lower()
    # Figures and digests hold long runs of digits, in which any seven may turn up by chance.
    numbers = re.findall(rb"(?<![0-9a-f.])[0-9]{7}(?![0-9a-f])", readable)
    assert set(secrets[1::2]).isdisjoint(map(bytes.decode, numbers))
    assert not [x for x in (*secrets[::2], "patientqq", "noteqq") if x.encode() in readable]

    people = [*range(0, PATIENTS, 10), "a stranger"]
    texts = ["Sprained ankle. Visited by {}, record {}.".format(*invented(x)) for x in people]
    trained, untrained = coder.score(icdcode.Admission("", (icdcode.Note("", x),)) for x in texts)
    for scores in (trained, untrained.toarray()):
        np.testing.assert_allclose(scores, scores[[-1] * len(texts)], atol=1e-6)


def run_data(folder, notes, **task):
    common = {"text": "Cough and fever.", "codes": ["J18.9"]}
    notes = [common | {"split": "train"} | note for note in notes]
    notes += [
        common | {"text": f"Cough {n}.", "patient": f"other{n}" * ("patient" in notes[0]) or None}
        | {"split": split}
        for n, split in enumerate(["train", "dev", "test"])
    ]  # fmt: skip
    source = Source(str(write(folder / "notes.jsonl", notes)))
    dataset = prepare(source, Task(**task), "clinical", folder / "data")
    return RunData(dataset, dataset.partition(), Hyperparameters().resolved())


def kept(data, *words):
    """For each word, whether training sees its stem."""
    batch = next(data.batches(np.arange(len(data.dataset.split))))
    return np.isin(data.encode(words)[0][:, 1], batch["stems"]).tolist()


def test_a_word_is_kept_if_three_patients_have_it_or_it_is_public_or_evidence(tmp_path):
    marked = {"evidence": [{"code": "J18.9", "start": 0, "end": 15}]}
    notes = [
        *({"patient": "a", "text": f"Ovrakil zumbetor ticnaru 54321 {n}"} for n in range(5)),
        {"patient": "b", "text": "Zumbetor ticnaru 54321 pneumonia"},
        {"patient": "c", "text": "Ticnaru 54321"},
        {"patient": "d", "text": "Glorvath 123456 brimzak", **marked},
        {"patient": "e", "text": "Zumbetor", "split": "test"},
    ]
    data = run_data(tmp_path, notes)
    assert kept(data, "ticnaru", "pneumonia", "glorvath") == [True] * 3
    assert kept(data, "ovrakil", "zumbetor", "54321", "123456", "brimzak") == [False] * 5
    batch = next(data.batches(np.arange(1)))
    first = [batch[name][0, 0] for name in ("words", "stems", "roots")]
    assert first == [UNKNOWN, UNSEEN, UNSEEN]


def test_a_name_that_is_built_on_a_public_word_keeps_only_that_root(tmp_path):
    data = run_data(tmp_path, [{"patient": "a", "text": "Coughiski has a cough. " * 5}])
    _, stem, root, _ = data.encode(["coughiski"])[0][0]
    batch = next(data.batches(np.arange(1)))
    assert (batch["stems"][0, 0], batch["roots"][0, 0]) == (UNSEEN, root)
    assert stem not in data.vocabulary.stems


def test_a_name_is_mended_as_a_strangers_is_and_nothing_is_mended_to_it(tmp_path):
    notes = [{"patient": x, "text": f"Ticnarum {x}"} for x in "abc"]
    notes += [{"patient": "d", "text": "Ticnarom ovrakilum " * 5}]
    data = run_data(tmp_path, notes)
    stems = data.encode(["ticnarum", "ticnarom", "ticnarim", "ovrakilum", "ovrakilim"])[0][:, 1]
    assert stems[0] == stems[1] == stems[2]
    assert stems[3] != stems[4]


def test_unlabelled_notes_count_by_their_patients(tmp_path):
    more = [{"patient": x, "text": f"Ovrakil {n}"} for n, x in enumerate("aaab")]
    more += [{"patient": x, "text": f"Ticnaru {x}"} for x in "bc"]
    notes = [{"patient": "a", "text": "Ovrakil ticnaru"}]
    data = run_data(tmp_path, notes, unlabelled=str(write(tmp_path / "more.jsonl", more)))
    assert kept(data, "ovrakil", "ticnaru") == [False, True]


def test_without_patients_each_example_counts_as_one_and_training_says_so(tmp_path, caplog):
    data = run_data(tmp_path, [{"text": f"Ovrakil {n}"} for n in range(3)])
    assert kept(data, "ovrakil") == [True]
    assert "each example counts as one" in caplog.text


@given(st.lists(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4)), min_size=1)))
def test_witnesses_agree_with_counting_sets_of_patients(blocks):
    witnesses, pairs = Witnesses(6), {pair for block in blocks for pair in block}
    for block in blocks:
        witnesses.add(*np.array(block).T)
    by_word = [len({p for w, p in pairs if w == word}) >= 3 for word in range(6)]
    by_half = [half for half in (0, 1) if len({p for w, p in pairs if w // 3 == half}) >= 3]
    assert witnesses.enough().tolist() == by_word
    assert witnesses.enough_together(np.arange(6) // 3, np.ones(6, bool)).tolist() == by_half
