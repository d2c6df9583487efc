import zipfile

import pytest

from icdcode.codes.catalogue import catalogue, code_set_date
from icdcode.codes.label import CM
from icdcode.codes.release import index_terms, load_code_set, read_code_set, save_code_set
from icdcode.codes.tabular import using
from icdcode.storage.errors import InputError

TABULAR = """<ICD10CM.tabular><version>2021</version><chapter><section>
<diag><name>G35</name><desc>Multiple sclerosis</desc></diag>
<diag><name>C20</name><desc>Malignant neoplasm of rectum</desc></diag>
</section></chapter></ICD10CM.tabular>"""
INDEX = """<ICD10CM.index><letter><mainTerm><title>Sclerosis, sclerotic</title>
<term><title>multiple<nemod>(brain stem)</nemod></title><code>G35</code></term>
<term><title>tuberous</title><code>Q85.1</code></term></mainTerm></letter></ICD10CM.index>"""
NEOPLASMS = """<ICD10CM.index><indexHeading><head col="2">Malignant Primary</head></indexHeading>
<letter><mainTerm><title>Neoplasm, neoplastic</title><term><title>rectum</title>
<cell col="2">C20</cell><cell col="3">-</cell></term></mainTerm></letter></ICD10CM.index>"""


def test_another_year_is_active_within_the_block_and_outlives_its_files(tmp_path):
    with zipfile.ZipFile(tmp_path / "2021.zip", "w") as archive:
        for name, text in {"tabular": TABULAR, "index": INDEX, "neoplasm": NEOPLASMS}.items():
            archive.writestr(f"Table and Index/{name}.xml", text)
    code_set = read_code_set(str(tmp_path / "2021.zip"))
    with using(code_set):
        assert (code_set_date(CM), [*catalogue(CM)]) == ("2021", ["G35", "C20"])
        assert [*index_terms()] == [
            ("Sclerosis multiple", "G35"),
            ("malignant neoplasm rectum", "C20"),
        ]
        save_code_set(tmp_path)
    assert "G35" not in catalogue(CM)
    (tmp_path / "2021.zip").unlink()
    assert load_code_set(tmp_path).entries == code_set.entries


@pytest.mark.parametrize(
    ("text", "message"), [(TABULAR[:60], "cannot be read"), ("<a/>", "no ICD-10-CM XML")]
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "tabular.xml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_code_set(str(tmp_path))
