"""RE2 substitutions that give inflections, and English and Spanish cognates, one spelling.

"lymphomas" and "linfoma" both become "linfom". Words arrive in lower case, without accents.
"""

STEM_RULES = [
    (r"^(.{3,})(?:idades|ities|ity)$", r"\1idad"),
    # Greek and Latin, as each language spells them.
    ("ph", "f"),
    ("([ctr])h", r"\1"),
    ("y", "i"),
    ("qu|k", "c"),
    ("[ao]e(..|a)", r"e\1"),
    ("z", "s"),
    ("mf", "nf"),
    ("nm", "m"),
    ("(..)ti(on|a|al)(?:s|es)?$", r"\1ci\2"),
    ("(b)b|(c)c|(f)f|(l)l|(m)m|(n)n|(p)p|(r)r|(s)s", r"\1\2\3\4\5\6\7\8\9"),
    ("tt", "t"),
    ("^es([cfpt]...)", r"s\1"),
    ("^p([ns]...)", r"\1"),
    ("^tras", "trans"),
    # Endings: -ous and -um, then plurals, then final vowels. Short words keep theirs.
    ("^(.{3,})ous$", r"\1oso"),
    ("^(.{4,})u[ms]$", r"\1"),
    ("^(.{3,})s$", r"\1"),
    ("^(.{4,}?)(?:i[aeo]|[aeio])$", r"\1"),
]

# What derives one word from another: "ulcer", "ulcerated" and "ulceración" share a root.
# Unlike the rules above, these are not saved with a run: a change needs a new run format.
ROOT_RULES = [
    (
        "^(.{4,}?)(?:acion|cion|ion|amient|imient|ament|ing|ated|ed|ad|id|idad|atic|ic|ical|al|ar"
        "|os|ativ|iv|ant|ent|enc|anc|in|at)$",
        r"\1",
    ),
    ("^(.{10}).+", r"\1"),
]
