import shutil
from collections import Counter

import pytest

from icdcode.corpus.read import unlabelled_notes
from icdcode.corpus.source import Source, Task

FILES = {
    "train/trainD.tsv": "a\tr50.9\n",
    "train/trainP.tsv": "a\t0213\n",
    "train/trainX.tsv": "a\tDIAGNOSTICO\tr50.9\tx\t13 17;5 11;4 4\n"
    "a\tPROCEDIMIENTO\t0213\tx\t0 3\n",
    "train/text_files/a.txt": "Aún\r\nfiebre, alta",
    "train/text_files_en/a.txt": "Still high fever",
    "dev/devD.tsv": "b\ti10\n",
    "dev/devP.tsv": "",
    "dev/text_files/b.txt": "HTA",
    "dev/text_files_en/b.txt": "HTN",
    "background/text_files/b.txt": "HTA",
    "background/text_files/c.txt": "Otro caso",
}


@pytest.fixture(params=["folder", "zip"])
def release(request, write, tmp_path):
    for name, text in FILES.items():
        write(f"data/v4/{name}", text)
    if request.param == "zip":
        return shutil.make_archive(tmp_path / "release", "zip", tmp_path / "data")
    return str(tmp_path / "data")


def test_dev_is_the_test_split_and_span_parts_share_a_mention(release, read):
    corpus = read(release)
    assert [example.split for example in corpus.examples] == ["train", "test"]
    text = corpus.admission(0).notes[0].text
    spans = [(text[s.start : s.end], s.label.code, s.mention) for s in corpus.examples[0].evidence]
    assert spans == [("fiebre", "R50.9", 0), ("alta", "R50.9", 0)]


def test_english_has_no_spans_and_a_case_without_procedures_stays(release, read, content):
    corpus = read(release, language="en", kinds=("procedure",))
    assert content(corpus) == {"a": (["Still high fever"], ["0213"]), "b": (["HTN"], [])}
    assert corpus.examples[0].evidence == ()


def test_background_cases_exclude_the_coded_ones(release):
    assert list(unlabelled_notes(Source(release), Task())) == [("Otro caso", None)]


@pytest.mark.parametrize(("kind", "distinct"), [("diagnosis", 2194), ("procedure", 727)])
def test_the_real_release_is_read_whole(shared_data, read, kind, distinct):
    corpus = read(shared_data / "codiesp.zip", kinds=(kind,))
    assert Counter(example.split for example in corpus.examples) == {"train": 500, "test": 250}
    assert len({label for example in corpus.examples for label in example.labels}) == distinct
