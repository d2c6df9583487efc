"""The two ways to a lexicon: from a run's labelled notes, or from the code set alone."""

import logging
from collections.abc import Sequence

import numpy as np

from icdcode.codes.catalogue import catalogue
from icdcode.codes.label import CM, OTHER, Label
from icdcode.corpus.own_terms import OwnTerms, read_own_terms
from icdcode.models.contract import TrainingData
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon import names
from icdcode.models.evidence.lexicon.build import Lexicon, build_lexicon
from icdcode.models.evidence.lexicon.language import language_tables, languages_of
from icdcode.models.evidence.lexicon.sample import Sample, read_sample
from icdcode.models.evidence.lexicon.sources import Scope
from icdcode.text.vocabulary import Vocabulary
from icdcode.text.wordlists import ENGLISH

_LANGUAGE_NOTES = 200  # Enough to tell the languages by.

_log = logging.getLogger(__name__)


def learn_lexicon(data: TrainingData, constants: Constants) -> Lexicon:
    dataset, trained, vocabulary = data.dataset, list(data.labels), data.vocabulary
    systems = sorted({label.system for label in trained})
    own_terms = read_own_terms(data.settings["terms"], systems)
    train = np.sort(data.partition.train)
    some = data.batches(train[:: max(1, len(train) // _LANGUAGE_NOTES)])
    languages = languages_of(vocabulary, np.concatenate([x["stems"].ravel() for x in some]))
    language = language_tables(vocabulary, languages, constants, OTHER not in systems, own_terms)
    sample = read_sample(data, language, constants)
    _log.info("Building the lexicon from %d examples", len(sample.examples))

    level = dataset.task["level"]
    suggestible = set(trained) if dataset.closed else names.suggestible(trained, level)
    suggestible |= {label for label in trained if label in dataset.descriptions}
    scope = Scope(
        labels=[*trained, *sorted(suggestible - set(trained))],
        trained=len(trained),
        suggestible=frozenset(suggestible),
        by_category=level == "category",
        descriptions=dataset.descriptions,
        own_terms=own_terms,
        languages=_with_english(languages),
        constants=constants,
    )
    return build_lexicon(scope, vocabulary, language, sample)


def code_set_lexicon(vocabulary: Vocabulary, own_terms: OwnTerms, constants: Constants) -> Lexicon:
    """All of ICD-10-CM, for English notes."""
    labels = [Label(CM, code) for code in catalogue(CM)]
    scope = Scope(labels, 0, frozenset(labels), False, {}, own_terms, [ENGLISH], constants)
    language = language_tables(vocabulary, [ENGLISH], constants, True, own_terms)
    return build_lexicon(scope, vocabulary, language, Sample())


def _with_english(languages: Sequence[str]) -> list[str]:
    """English phrases serve other languages too, through cognates and synonyms."""
    return list(dict.fromkeys([ENGLISH, *languages]))
