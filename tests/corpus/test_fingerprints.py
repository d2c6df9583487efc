import numpy as np
import pytest

from icdcode.corpus.demo import generate
from icdcode.corpus.fingerprints import UNSEEN, Fingerprints
from icdcode.corpus.splits import DEV, TRAIN, Partition

NOTES = [{"text": note["text"], "codes": note["codes"]} for note in generate(30)]


@pytest.fixture
def learn(write, read, tmp_path):
    """Returns what a run that trained on the notes, and validated on the last, makes of others."""

    def run(notes, **flags):
        numbers = np.arange(len(notes))
        prints = Fingerprints.of(read(write("old.jsonl", notes), **flags), numbers, numbers)
        prints.in_run(Partition(numbers[:-1], numbers[-1:], numbers[:0])).save(tmp_path)
        stored = Fingerprints.load(tmp_path)
        return lambda new: stored.recognise(read(write("new.jsonl", new), **flags)).tolist()

    return run


def test_notes_are_recognised_in_any_order_case_and_spacing_and_new_ones_are_not(learn):
    resaved = [note | {"text": note["text"].upper().replace("\n", " \r\n")} for note in NOTES]
    assert learn(NOTES[:20])(resaved[::-1]) == [UNSEEN] * 10 + [DEV] + [TRAIN] * 19


def test_a_long_note_is_recognised_when_recoded_and_a_short_one_needs_its_codes(learn):
    long = max(NOTES, key=lambda note: len(note["text"]))
    short = {"text": "Known heart failure.", "codes": ["428.0"]}
    recoded = [note | {"codes": ["486"]} for note in (long, short)]
    other = short | {"text": "Known cardiac failure."}
    assert learn([short, long, NOTES[0]])([*recoded, short, other]) == [
        TRAIN,
        UNSEEN,
        TRAIN,
        UNSEEN,
    ]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_no_name_or_number_can_be_tested_against_a_short_note(learn, tmp_path, case):
    def stored(name, number):
        secret = {"text": case(f"{name}, MRN {number}: HIV disease."), "codes": ["042"]}
        learn([secret, *NOTES])
        return (tmp_path / "fingerprints.npz").read_bytes()

    assert stored("Zofia Kowalczyk", 4417281) == stored("Alan Okafor", 12)


def test_a_name_that_many_patients_have_is_blanked_too(learn):
    def note(name):
        return {"text": f"{name} has asthma.", "codes": ["493.90"]}

    assert learn([note("Maria")] * 5 + NOTES)([note("Maria"), note("Ingrid")]) == [TRAIN, TRAIN]


def test_a_language_with_no_list_of_words_is_told_apart_by_its_common_words(learn):
    words = ["kuume", "yskä", "kipu", "ihottuma"]
    notes = [{"text": f"{a} ja {b}", "codes": ["x"]} for a in words for b in words]
    unknown = {"text": "Virtanen", "codes": ["x"]}
    recognise = learn([unknown, *notes[:12]], code_system="other")
    assert recognise([notes[1], notes[13], unknown]) == [TRAIN, UNSEEN, UNSEEN]


def test_an_admission_counts_as_learnt_only_if_most_of_it_was(learn):
    stock = {"text": "Seen on the ward with pain.", "codes": NOTES[25]["codes"]}
    stays = [stock | {"admission": "a"}, NOTES[25] | {"admission": "a"}]
    stays += [NOTES[0] | {"admission": "b"}, {"text": "Went home.", "admission": "b"}]
    assert learn([stock, *NOTES[:20]])(stays) == [UNSEEN, TRAIN]
