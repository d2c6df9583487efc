import re
from pathlib import Path


def test_the_examples_run_and_find_the_code_with_its_words(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    printed = capsys.readouterr().out
    assert re.search(r"427\.31 Atrial fibrillation \S+ True .*fibrillation", printed)
    assert re.search(r"2019-03-03T08:30 .*427\.31", printed)
    assert "runs/absent does not exist" in printed
