import pytest

from icdcode.corpus.grouping import NO_PATIENT
from icdcode.corpus.hospital_files import NO_ADMISSION
from icdcode.storage.errors import InputError

APART = {"a": (["Gout."], ["M10.9"]), "b": (["Flu."], ["J11.1"])}


@pytest.fixture(params=["csv", "jsonl"])
def two_notes(request, write):
    def write_notes(admissions, patients):
        keys = ("id", "text", "codes", "admission_id", "patient_id")
        rows = zip("ab", ["Gout.", "Flu."], ["M10.9", "J11.1"], admissions, patients, strict=True)
        if request.param == "jsonl":
            return write("a.jsonl", [dict(zip(keys, row, strict=True)) for row in rows])
        return write("a.csv", "".join(",".join(map(str, row)) + "\n" for row in [keys, *rows]))

    return write_notes


@pytest.mark.parametrize("id", [0, -1, "000000", "Unknown", "-999", "0.0", "9999999999", "?"])
def test_a_placeholder_joins_no_notes_and_is_counted(two_notes, read, content, id):
    corpus = read(two_notes([id, id], [id, id]))
    assert content(corpus) == APART
    assert not corpus.has_patients
    assert corpus.left_out == {NO_ADMISSION: 2, NO_PATIENT: 2}


def test_patients_may_be_counted_from_zero(two_notes, read):
    corpus = read(two_notes(["v1", "v2"], [0, 1]))
    assert [example.patient for example in corpus.examples] == ["0", "1"]


@pytest.mark.parametrize("patients", [("p1", "p2"), (0, 1)])
def test_an_admission_of_two_patients_is_refused(two_notes, read, patients):
    with pytest.raises(InputError, match="the patient differs"):
        read(two_notes(["v1", "v1"], patients))


def test_codes_under_a_placeholder_go_to_no_other_note(write, read, content):
    notes = write("a.csv", "hadm_id,text,codes\n70,Gout.,M10.9\n-1,,J11.1\n")
    assert content(read(notes)) == {"70": (["Gout."], ["M10.9"])}
    notes = write("b.csv", "note_id,hadm_id,text\na,0,Gout.\nb,0,Flu.\n")
    codes = write("codes.csv", "note_id,hadm_id,code\na,0,M10.9\nb,0,J11.1\n")
    assert content(read(notes, codes=codes)) == APART
