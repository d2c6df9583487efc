"""The thesis's figures on MIMIC-III's top 50 (Zhang 2019, Tables 2, 3 and 5 to 8)."""

MODELS = ("logistic", "kim_cnn", "ha_gru", "attention_cnn")
SIZES = (100, 200, 400, 800)
TOP = 50

# The figures that it reports, in the order of its columns.
FIGURES = ("micro_f1", "macro_auroc", "micro_auroc")

BEST_TABLES = {"code": 2, "category": 3}
FULL_TABLES = {
    ("code", "cbow"): 5,
    ("code", "skipgram"): 6,
    ("category", "cbow"): 7,
    ("category", "skipgram"): 8,
}

# The embedding and size whose figures Tables 2 and 3 repeat.
BEST = {
    ("code", "logistic"): ("skipgram", 800),
    ("code", "kim_cnn"): ("cbow", 200),
    ("code", "ha_gru"): ("skipgram", 400),
    ("code", "attention_cnn"): ("cbow", 400),
    ("category", "logistic"): ("cbow", 800),
    ("category", "kim_cnn"): ("cbow", 200),
    ("category", "ha_gru"): ("skipgram", 400),
    ("category", "attention_cnn"): ("cbow", 800),
}

# By table and model: FIGURES in thousandths, at each of SIZES.
_THOUSANDTHS = {
    (5, "logistic"): ((368, 543, 853), (419, 626, 767), (399, 597, 948), (379, 668, 943)),
    (5, "kim_cnn"): ((424, 716, 902), (422, 778, 924), (415, 768, 913), (425, 754, 915)),
    (5, "ha_gru"): ((377, 757, 914), (421, 727, 868), (454, 792, 906), (425, 716, 902)),
    (5, "attention_cnn"): ((380, 715, 904), (422, 752, 921), (486, 814, 948), (475, 811, 934)),
    (6, "logistic"): ((390, 571, 856), (435, 604, 875), (425, 634, 905), (403, 650, 918)),
    (6, "kim_cnn"): ((403, 736, 859), (425, 708, 847), (394, 739, 867), (404, 790, 873)),
    (6, "ha_gru"): ((435, 741, 914), (474, 765, 932), (477, 806, 954), (462, 804, 950)),
    (6, "attention_cnn"): ((355, 691, 859), (365, 786, 875), (462, 841, 815), (414, 770, 887)),
    (7, "logistic"): ((381, 550, 771), (397, 622, 796), (407, 630, 814), (417, 674, 927)),
    (7, "kim_cnn"): ((423, 718, 920), (430, 794, 942), (425, 783, 931), (426, 779, 930)),
    (7, "ha_gru"): ((386, 776, 945), (429, 741, 885), (471, 817, 924), (442, 725, 920)),
    (7, "attention_cnn"): ((388, 729, 922), (430, 767, 939), (486, 830, 953), (485, 837, 962)),
    (8, "logistic"): ((397, 588, 873), (404, 606, 893), (414, 647, 904), (425, 675, 916)),
    (8, "kim_cnn"): ((411, 721, 863), (424, 722, 864), (405, 747, 871), (409, 736, 874)),
    (8, "ha_gru"): ((444, 750, 923), (471, 793, 946), (491, 822, 963), (482, 823, 962)),
    (8, "attention_cnn"): ((361, 705, 866), (386, 807, 877), (471, 845, 832), (431, 813, 920)),
}


def reported(level: str, model: str, embedding: str, size: int) -> list[float] | None:
    """FIGURES for one cell, if the thesis has it."""
    if model not in MODELS or size not in SIZES:
        return None
    row = _THOUSANDTHS[FULL_TABLES[level, embedding], model][SIZES.index(size)]
    return [figure / 1000 for figure in row]
