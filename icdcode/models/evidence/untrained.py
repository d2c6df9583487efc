"""The default model as it is before any training: ICD-10-CM's lexicon and the built-in scores."""

import numpy as np

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM, Label
from icdcode.config.models import MODELS
from icdcode.corpus.own_terms import OwnTerms
from icdcode.models.contract import Built
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon.build import Lexicon
from icdcode.models.evidence.lexicon.fitting import code_set_lexicon
from icdcode.models.evidence.lexicon.names import public_words
from icdcode.models.evidence.network import network
from icdcode.text.rules import listed_words, token_rule
from icdcode.text.tokens import Tokeniser
from icdcode.text.vocabulary import Vocabulary, build_vocabulary

# With no notes to say which words are real, a typing error is mended only in a word this long.
# A shorter one is too often another word: "resting" is not "retting".
_MENDED_FROM_LETTERS = 9
_NEVER = 2**30  # No word is frequent enough to need a vector.


def untrained_model(own_terms: OwnTerms) -> tuple[Vocabulary, Built]:
    vocabulary, lexicon = untrained_lexicon(own_terms)
    return vocabulary, Built(network(lexicon, 0, Constants(), None), lexicon.untrained)


def untrained_lexicon(own_terms: OwnTerms) -> tuple[Vocabulary, Lexicon]:
    rule = token_rule(MODELS["evidence_cnn"].rule)
    tokeniser = Tokeniser(rule)
    any_code = Label(CM, next(iter(catalogue(CM))))
    tokeniser.split([" ".join([*public_words([any_code], {}, own_terms), *listed_words(rule)])])
    words = tokeniser.words
    counts = np.array([100 * (len(word) >= _MENDED_FROM_LETTERS) for word in words])
    vocabulary = build_vocabulary(rule, words, counts, _NEVER, words[1:])
    return vocabulary, code_set_lexicon(vocabulary, own_terms, Constants())
