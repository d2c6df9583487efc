"""One corpus, written in random mixes of layouts, reads back as itself."""

import csv
import io
import json
import random
import textwrap

import pytest

from tests.corpus.documents import condition, document, html, pdf, rtf, sheet, word

FINDINGS = {
    "I10": "Essential hypertension",
    "M10.9": "Gout, unspecified",
    "E53.8": "Vitamin B12 deficiency",
    "J45.909": "Unspecified asthma, uncomplicated",
    "I48.91": "Unspecified atrial fibrillation",
    "S72.001A": "Fracture of neck of right femur",
}
SPELLINGS = [
    "{code}",
    "{bare}",
    "{code} - {title}",
    "{title} ({code})",
    "{code} (POA-Y)",
    "{bare}N",
]
MARKUP = [
    str,
    html,
    rtf,
    lambda text: text.replace("\n", "<br>"),
    lambda text: text.replace("\n", "\\n"),
    lambda text: "\n\n".join(textwrap.wrap(text, 30, break_on_hyphens=False)),
]
DOCUMENTS = {"txt": str, "pdf": pdf, "docx": word, "rtf": rtf, "html": html}


def invent(rng, id):
    codes = rng.sample(sorted(FINDINGS), rng.randint(1, 4))
    lines = [f"Stay {id} showed no evidence of any acute infection in either lung."]
    return id, "\n".join(lines + [f"{FINDINGS[code]}." for code in codes]), codes


def typed(rng, codes):
    spelling = rng.choice(SPELLINGS)
    return [spelling.format(code=c, bare=c.replace(".", ""), title=FINDINGS[c]) for c in codes]


def as_table(rng, notes):
    layout = rng.choice(["cell", "wide", "continued", "merged", "repeated", "lines"])
    rows, merged = [["Note ID", "Text", "ICD codes"]], []
    markup, width = rng.choice(MARKUP), rng.randint(15, 30)
    for id, text, codes in notes:
        text, codes, top = markup(text), typed(rng, codes), len(rows) + 1
        if layout == "cell":
            rows.append([id, text, rng.choice(["; ", "|", "\n", ", "]).join(codes)])
        elif layout == "wide":
            rows.append([id, text, *codes])
        elif layout == "lines":
            parts = [text[start : start + width] for start in range(0, len(text), width)]
            rows += [[id, part, "; ".join(codes), n] for n, part in enumerate(parts, 1)]
        else:
            again = [id, text] if layout == "repeated" else ["", ""]
            rows += [[id, text, codes[0]], *([*again, code] for code in codes[1:])]
            if layout == "merged" and codes[1:]:
                merged += [f"{column}{top}:{column}{len(rows)}" for column in "AB"]
    if layout == "lines":
        rows = [[*rows[0], "LINE"], *rng.sample(rows[1:], len(rows) - 1)]
    rows = [row + [""] * (max(map(len, rows)) - len(row)) for row in rows]
    ending = rng.choice(["csv", "txt", "xlsx"])
    if ending == "xlsx":
        return {"xlsx": sheet(rows, merged)}
    file = io.StringIO()
    csv.writer(file, delimiter="\t" if ending == "txt" else rng.choice(",;")).writerows(rows)
    return {ending: file.getvalue()}


def as_json(rng, notes):
    markup = rng.choice(MARKUP)
    return {"jsonl": [{"id": i, "text": markup(t), "codes": typed(rng, c)} for i, t, c in notes]}


def as_fhir(rng, notes):
    kinds = {"text/plain": str, "text/html": html, "text/rtf": rtf, "application/pdf": pdf}
    kind = rng.choice(list(kinds))
    found = [condition(code, f"Encounter/{id}") for id, _, codes in notes for code in codes]
    found += [document(f"d{i}", kinds[kind](text), f"Encounter/{i}", kind) for i, text, _ in notes]
    bundle = {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in found]}
    return rng.choice([{"ndjson": found}, {"json": json.dumps(bundle, indent=1)}])


@pytest.mark.parametrize("seed", range(40))
def test_any_mix_of_layouts_gives_the_same_notes_and_codes(write, read, tmp_path, seed):
    rng = random.Random(seed)
    notes = [invent(rng, f"n{number}") for number in range(15)]
    for start in range(3, len(notes), 3):
        layout = rng.choice([as_table, as_table, as_table, as_json, as_fhir])
        for ending, content in layout(rng, notes[start : start + 3]).items():
            write(f"export/part{start}.{ending}", content)
    table = "file,code\n"
    for id, text, codes in notes[:3]:
        ending = rng.choice(list(DOCUMENTS))
        write(f"letters/{id}.{ending}", DOCUMENTS[ending](text))
        table += f"{id}.{ending}," + "\n,".join(f'"{code}"' for code in typed(rng, codes)) + "\n"

    more = (str(tmp_path / "export"),)
    corpus = read(tmp_path / "letters", codes=write("codes.csv", table), more_notes=more)
    found = {
        example.id: (note.text.split(), [label.code for label in example.labels])
        for index, example in enumerate(corpus.examples)
        for note in corpus.admission(index).notes
    }
    assert found == {id: (text.split(), codes) for id, text, codes in notes}
