import pytest

from icdcode.text.markup import plain_text

TABLE = "Gout\tYes\nAsthma\tNo"


@pytest.mark.parametrize(
    ("typed", "seen"),
    [
        ("No fever.<br>Gout.", "No fever.\nGout."),
        ("<P>No fever.<P>Gout.", "No fever.\n\nGout."),
        ("<b>Problems</b>\nNo fever\nGout", "Problems\nNo fever\nGout"),
        ("<div>Atrial\nfib<span>rillation</span></div>", "Atrial fibrillation"),
        ("<html><style>p {}</style><body>Gout<!-- asthma --></body></html>", "Gout"),
        ("<ul><li>No fever<li>Gout</ul><ol><li>Asthma</li></ol>", "- No fever\n- Gout\n1. Asthma"),
        ("<table><tr><td><p>Gout</p><td>Yes<tr><td nowrap>Asthma</td><td>No</table>", TABLE),
        ('<input type="checkbox">Gout<br><input checked type=checkbox>Flu', "[ ] Gout\n[x] Flu"),
        ('<p><s>Flu</s> Gout<span style="display:none">Flu</span></p>', "Gout"),
        ("Hb <normal, gout<br>K <3 and Na >150", "Hb <normal, gout\nK <3 and Na >150"),
        ("Gout &amp; M&eacute;ni&egrave;re&#39;s", "Gout & Ménière's"),
        ("&lt;p&gt;Gout&lt;/p&gt;", "Gout"),
        (r"{\rtf1\ansi No fever.\par M\'e9ni\u232?re.}", "No fever.\nMénière."),
        (r"{\rtf1 Gout\cell Yes\cell\row Asthma\cell No\cell\row}", TABLE),
        (r"{\rtf1 {\strike Flu}\strike Flu\strike0 Gout}", "Gout"),
        (r"{\rtf1 {\v Flu}{\deleted Flu {\b Flu}}Gout\v Flu\plain  too}", "Gout too"),
        ("Seen.\n" r"{\rtf1 Gout}Also{\rtf1 asthma}", "Seen.\nGout\nAlso\nasthma"),
        (r"{\rtf1 Gout}\b Asthma\par Flu}", "Gout\nAsthma\nFlu"),
        (r"{\rtf1 Gout{\shp{\*\shpinst{\shptxt Flu}}} too}", "Gout too\nFlu"),
        ('<p><span style="text-decoration: line-through">Flu</span>Gout</p>', "Gout"),
        ("<p><select><option>Flu<option selected>Gout</select><input value=too></p>", "Gout too"),
        ("Allergies: <none><br>Gout <!-- too", "Allergies: <none>\nGout <!-- too"),
        ("<font>Flu<br>" * 300 + "Gout", "Flu\n" * 300 + "Gout"),
        (r"{\rtf1 {\pict " + "0f" * 500 + "}Gout}", "Gout"),
    ],
)
def test_markup_becomes_the_lines_that_its_writer_saw(typed, seen):
    assert plain_text(typed) == seen


@pytest.mark.parametrize(
    "end",
    [r"\n", r"\r\n", r"\\n", r"\\r\\n", "\\.br\\", "\\X0D\\\\X0A\\", "\r\r\n", "\n\n", "\n \n"],
)
def test_escaped_and_doubled_line_ends_become_one_and_move_no_word(end):
    lines = ["There was no evidence of", "atrial fibrillation.", "", "Gout."]
    typed = end.join(lines)
    text = plain_text(typed)
    assert [line.strip() for line in text.split("\n")] == lines
    assert text.index("Gout") == typed.index("Gout")


@pytest.mark.parametrize(
    "text",
    [
        "BP <120 and HR >60; seen by <NAME> at <HOSPITAL>. D&C, R&D;",
        "Saved in C:\\notes\\new\\today.txt",
        "Denies n\\v and fever\\nausea.\nGout.",
        "Problems\n\nNo fever\n\ngout",
        "He has no fever or chills.\n\nGout is quiet.",
        "Wrapped once in the usual\nway, and once more in the\nsame way without a stop\n\nand on.",
    ],
)
def test_plain_text_stays_as_it_is(text):
    assert plain_text(text) == text
