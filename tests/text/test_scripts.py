"""The default model learns from invented notes in scripts and languages that have no word lists."""

import random

import pytest

import icdcode

# For each language: words that mean nothing, what joins words and ends a sentence, and for each
# label its wording in training and then a wording that training never sees.
LANGUAGES = {
    "zh": (
        ["患者", "今日", "入院", "检查", "发现", "治疗", "好转", "伴有", "建议", "复查"],
        ("", "。"),
        [("肺炎", "右下肺炎"), ("糖尿病", "二型糖尿病")],
    ),
    "ja": (
        ["本日", "受診した", "ために", "を認めた", "経過は", "良好で", "あり", "さらに"],
        ("", "。"),
        [("インフルエンザ", "インフルエンザ感染"), ("喘息", "気管支喘息")],
    ),
    "th": (
        ["ผู้ป่วย", "วันนี้", "มาด้วย", "ตรวจพบ", "รักษา", "ดีขึ้น", "และ", "นัด"],
        ("", "\n\n"),
        [("เบาหวาน", "โรคเบาหวาน"), ("ไข้เลือดออก", "เป็นไข้เลือดออก")],
    ),
    "ru": (
        ["пациент", "поступил", "сегодня", "выявлено", "лечение", "осмотр", "жалобы", "далее"],
        (" ", ". "),
        [("пневмония", "пневмонией"), ("язва желудка", "язвой желудка")],
    ),
    "de": (
        ["Patient", "heute", "aufgenommen", "wegen", "Befund", "zeigt", "weiterhin", "Kontrolle"],
        (" ", ". "),
        [("Fraktur", "Oberschenkelfrakturen"), ("Insuffizienz der Niere", "Niereninsuffizienz")],
    ),
}


def note(language, wording, chance):
    fillers, (space, stop), _ = LANGUAGES[language]
    sentences = [chance.sample(fillers, 4) for _ in range(3)]
    chance.choice(sentences).insert(chance.randrange(5), wording)
    return "".join(space.join(sentence) + stop for sentence in sentences)


@pytest.fixture(scope="module")
def coder(tmp_path_factory):
    chance = random.Random(0)
    notes = [
        {"text": note(language, wording, chance), "codes": [f"{language}_{label}"]}
        for language, (*_, wordings) in LANGUAGES.items()
        for label, (wording, _) in enumerate(wordings)
        for _ in range(20)
    ]
    folder = tmp_path_factory.mktemp("scripts")
    icdcode.fit(notes=notes, run_dir=folder / "run", data_dir=folder / "data", epochs=1)
    return icdcode.load(folder / "run")


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_wording_never_seen_in_training_gets_its_label(coder, language):
    chance = random.Random(1)
    texts = [note(language, unseen, chance) for _, unseen in LANGUAGES[language][2]]
    assigned = [
        [code["code"] for code in prediction["codes"] if code["assigned"]]
        for prediction in coder.predict(texts)
    ]
    assert assigned == [[f"{language}_0"], [f"{language}_1"]]
