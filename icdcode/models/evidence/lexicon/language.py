"""Turns the languages' lists into the tables that `words` reads with, and reads names by them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
import tensorflow as tf

from icdcode.corpus.own_terms import OwnTerms
from icdcode.models.evidence.constants import Constants
from icdcode.models.evidence.lexicon.ops import Tables
from icdcode.models.evidence.lexicon.words import (
    DENIAL,
    EXACT_VOTES,
    FUNCTION_WORD,
    NONE,
    RELATIVE,
    ROLES,
    Words,
    read_words,
    write_out,
)
from icdcode.text import wordlists
from icdcode.text.context import read_context
from icdcode.text.tokens import Tokeniser
from icdcode.text.vocabulary import Vocabulary
from icdcode.text.wordlists import ENGLISH, Sense

_SPECIAL = {"function": FUNCTION_WORD, "denial": DENIAL, "relative": RELATIVE}
_IN_USE = 0.08  # The share of a corpus's words that are a language's function words.
_OWN_RANK = 100  # The user's own abbreviations outrank ours.


@dataclass(frozen=True)
class Texts:
    """Tokens end to end, by the names of the stream's columns."""

    columns: dict[str, np.ndarray]
    lengths: np.ndarray

    def split(self, name: str) -> list[np.ndarray]:
        return np.split(self.columns[name], np.cumsum(self.lengths)[:-1])


def tokenise(vocabulary: Vocabulary, texts: Sequence[str]) -> Texts:
    tokeniser = Tokeniser(vocabulary.rule)
    tokens = tokeniser.split(texts)
    encoded = vocabulary.encode(tf.constant(tokeniser.words)).numpy()[tokens.words]
    columns = dict(zip(("stems", "roots", "spellings"), encoded.T[1:], strict=False))
    return Texts(columns | {"marks": tokens.marks.astype(np.int32)}, tokens.lengths)


def read_texts(
    vocabulary: Vocabulary, tables: Tables, texts: Sequence[str]
) -> tuple[Words, np.ndarray]:
    """The content words of names or phrases, as arrays, and the text that each is in."""
    tokens = tokenise(vocabulary, ["", *texts])
    columns, lengths = tokens.columns, tokens.lengths.astype(np.int32)
    given = (tf.constant(x) for x in (columns["spellings"], columns["marks"], lengths))
    columns = columns | read_context(vocabulary.rule, *given)._asdict()
    gaps = np.cumsum(lengths)
    stream = {name: tf.constant(np.insert(column, gaps, 0)) for name, column in columns.items()}
    words = Words(*(column.numpy() for column in read_words(tables, stream)))
    return words, words.note - 1


def languages_of(vocabulary: Vocabulary, stems: np.ndarray) -> list[str]:
    """The languages whose function words are common among these stems."""
    stems = stems[stems != 0]
    found = []
    for language in wordlists.languages():
        words = [word for word in wordlists.word_classes(language)["function"].split() if word[1:]]
        if np.isin(stems, tokenise(vocabulary, words).columns["stems"]).mean() >= _IN_USE:
            found.append(language)
    # Notes that are all shorthand and lists have few function words in any language.
    return found or [ENGLISH]


def language_tables(
    vocabulary: Vocabulary,
    languages: Sequence[str],
    constants: Constants,
    clinical: bool,
    own_terms: OwnTerms,
) -> dict[str, np.ndarray]:
    """English is always there for the titles' sake, but not its abbreviations.

    Those are written out only where the labels are known to be `clinical`.
    """
    senses = [*wordlists.abbreviations(ENGLISH, "letters")]
    letters = _sense_tables(vocabulary, senses, 0, None)
    if clinical and constants.abbreviations:
        senses += [sense for language in languages for sense in wordlists.abbreviations(language)]
    # A term in capitals, such as "ALL", is not the ordinary word of the same letters.
    ordinary = set(" ".join(listed_words()).split())
    own_senses = [
        Sense(term, meaning, upper=term.isupper() and term.lower() in ordinary)
        for term, meaning in own_terms.meanings
    ]
    glossary = _glossary(vocabulary, list(dict.fromkeys([ENGLISH, *languages])), constants.synonyms)
    return glossary | _sense_tables(vocabulary, [*senses, *own_senses], len(own_senses), letters)


def listed_words() -> list[str]:
    """The texts of every language's lists."""
    texts = [sense.expansion for sense in wordlists.abbreviations(ENGLISH, "letters")]
    for language in wordlists.languages():
        texts += [*wordlists.synonyms(language), *wordlists.word_classes(language).values()]
        texts += [text for text, _ in wordlists.phrases(language)]
        for sense in wordlists.abbreviations(language):
            texts += [sense.abbreviation, sense.expansion, *sense.near, *sense.after]
    return texts


def _glossary(
    vocabulary: Vocabulary, languages: Sequence[str], synonyms: bool
) -> dict[str, np.ndarray]:
    """The stems of the listed words, sorted, with the concepts and roles of each."""
    classes = [item for language in languages for item in wordlists.word_classes(language).items()]
    lines = [line for language in languages for line in wordlists.synonyms(language) if synonyms]
    tokens = tokenise(vocabulary, [*(words for _, words in classes), *lines])
    stems, roots = tokens.split("stems"), tokens.split("roots")

    meanings: dict[int, dict[int, None]] = defaultdict(dict)
    roles: dict[int, int] = defaultdict(int)
    for (name, _), own in zip(classes, stems, strict=False):
        for stem in own.tolist():
            if name in _SPECIAL:
                meanings[stem][_SPECIAL[name]] = None
            else:
                roles[stem] |= 1 << ROLES.index(name)
    for own, own_roots in zip(stems[len(classes) :], roots[len(classes) :], strict=True):
        for stem in own.tolist():
            meanings[stem][own_roots[0]] = None

    root_of = dict(zip(*(tokens.columns[x].tolist() for x in ("stems", "roots")), strict=True))
    listed = sorted(root_of)
    concepts = [[*(meanings[stem] or [root_of[stem]]), NONE][:2] for stem in listed]
    return {
        "glossary_stems": np.array(listed, np.int64),
        "glossary_concepts": np.array(concepts, np.int64),
        "glossary_roles": np.array([roles[stem] for stem in listed], np.int32),
    }


def _sense_tables(
    vocabulary: Vocabulary, senses: Sequence[Sense], own: int, letters: Tables | None
) -> dict[str, np.ndarray]:
    """The last `own` senses are the user's. `letters` writes out the A of "hepatitis A virus"."""
    short = tokenise(vocabulary, [sense.abbreviation for sense in senses])
    usable = np.flatnonzero(short.lengths)
    spellings = short.columns["spellings"][np.cumsum(short.lengths)[usable] - 1]
    order = usable[np.argsort(spellings, kind="stable")]
    ranks = _OWN_RANK * (order >= len(senses) - own)
    distinct, counts = np.unique(spellings, return_counts=True)
    opening = [stems[:-1] for stems in short.split("stems")]
    senses, opening = [senses[n] for n in order], [opening[n] for n in order]

    # A cue is a stem and how far before the term's last word it stands; 0 is anywhere nearby.
    listed = tokenise(vocabulary, [" ".join(x) for s in senses for x in (s.near, s.after)])
    listed_stems = listed.split("stems")
    cues = [
        [*((x, 0) for x in near), *((x, 1) for x in after), *zip(own[::-1], count(1))]
        for near, after, own in zip(listed_stems[::2], listed_stems[1::2], opening, strict=True)
    ]
    cue_stems, distances = np.array([cue for row in cues for cue in row], np.int64).T
    long = tokenise(vocabulary, [sense.expansion for sense in senses])
    stems, roots = long.columns["stems"], long.columns["roots"]
    if letters:
        text = np.repeat(np.arange(len(senses)), long.lengths)
        more = (long.columns["spellings"], long.columns["marks"], text)
        _, stems, roots = write_out(letters, *map(tf.constant, (stems, roots, *more)))
    conditions = [
        (sense.upper, EXACT_VOTES * len(own) or bool(sense.near or sense.after), rank, len(own))
        for sense, own, rank in zip(senses, opening, ranks, strict=True)
    ]
    return {
        "short_spellings": distinct,
        "short_senses": starts(counts),
        # Whether it needs capitals, the votes that it needs, its rank, and its earlier words.
        "sense_conditions": np.array(conditions, np.int32),
        "sense_cues": starts(list(map(len, cues))),
        "cue_stems": cue_stems,
        "cue_distance": distances.astype(np.int32),
        "sense_words": starts(long.lengths),
        "long_stems": np.asarray(stems),
        "long_roots": np.asarray(roots),
    }


def starts(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each row of a ragged table begins, and where the last one ends."""
    return np.append(0, np.cumsum(lengths)).astype(np.int32)
