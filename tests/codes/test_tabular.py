from icdcode.codes.tabular import active, package_folder, tabular


def test_the_billable_codes_are_those_of_the_releases_own_list():
    (path,) = package_folder("simple_icd_10_cm").glob("data/code-list*.txt")
    listed = {code for code in path.read_text().split() if "-" not in code and len(code) > 2}
    prefixes = {code[:size] for code in listed for size in range(3, len(code))}
    assert {code.replace(".", "") for code in active().titles} == listed - prefixes


def test_an_entry_has_its_place_its_notes_and_the_sevenths_it_inherits():
    entry = tabular()["E11.22"]
    assert entry.parent == "E11.2"
    assert entry.code in tabular()["E11.2"].children
    assert "N18.1-N18.6" in entry.use_additional[0]
    assert [*tabular()["S06.1X1"].sevenths] == ["A", "D", "S"]
    assert [*tabular()["S06.1X7"].sevenths] == ["A"]
