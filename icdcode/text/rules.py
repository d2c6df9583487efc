"""Token rules as data. A rule is saved with the run, so a model reads alike on every machine."""

import functools
import hashlib
import json
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

# What the fold table may give besides a character of a word.
SPACE = 32
PUNCTUATION = 1  # Deleted from its token.
MARK = 2  # Deleted too, but part of the letter before it when a span is shown.
DELETED = "[\\x01\\x02]"

# What the pause table gives. The pauses that follow a token are summed: two line ends, or a full
# stop before white space, end a sentence, while one line end is only a wrapped line.
BLANK, CLAUSE, LINE, STOP = 1, 2, 3, 4
PAUSE_WEIGHTS = np.array([0, 0, 1, 1024, 2048], np.int32)

# Both tables cover Unicode's first two planes. Later characters take the last entry, a space.
_CHARACTERS = 0x20000
_PLACEHOLDER = r"\[\*\*[^\[\]]*\*\*\]"  # MIMIC's de-identification marks, such as [**2151-7-16**]


@dataclass(frozen=True, eq=False)
class TokenRule:
    """Blank out `ignore`, fold each character, split at spaces, and leave out tokens with `drop`.

    The patterns are valid in both Python's `re` and RE2. `stems` are RE2 substitutions that the
    vocabulary applies to each distinct word.
    """

    name: str
    fold: np.ndarray
    pause: np.ndarray
    ignore: str
    drop: str
    stems: tuple[tuple[str, str], ...]

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(a.tobytes() for a in self.to_arrays().values())).hexdigest()

    def to_arrays(self) -> dict[str, np.ndarray]:
        patterns = {
            "name": self.name,
            "ignore": self.ignore,
            "drop": self.drop,
            "stems": self.stems,
        }
        return {"fold": self.fold, "pause": self.pause, "patterns": np.array(json.dumps(patterns))}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "TokenRule":
        patterns = json.loads(str(arrays["patterns"]))
        patterns["stems"] = tuple(map(tuple, patterns["stems"]))
        return cls(fold=arrays["fold"], pause=arrays["pause"], **patterns)


@functools.cache
def token_rule(name: str) -> TokenRule:
    """`thesis` deletes punctuation and drops numbers; `clinical` splits there and keeps them."""
    thesis = name == "thesis"
    characters = [chr(point) for point in range(_CHARACTERS)]
    fold = np.array([_fold(c, PUNCTUATION if thesis else SPACE) for c in characters], np.uint32)
    fold[-1] = SPACE
    pause = np.array([BLANK * c.isspace() for c in characters], np.uint8)
    for kind, members in [(CLAUSE, ",;:()[]"), (LINE, "\n"), (STOP, ".!?")]:
        pause[[ord(c) for c in members]] = kind
    if thesis:
        return TokenRule(name, fold, pause, _PLACEHOLDER, "[0-9]|^$", ())
    from icdcode.text.stem_rules import STEM_RULES

    return TokenRule(name, fold, pause, _PLACEHOLDER, "^$", tuple(STEM_RULES))


def _fold(character: str, punctuation: int) -> int:
    if character.isspace():
        return SPACE
    kind = unicodedata.category(character)
    if kind == "Cf" or _is_accent(character) or "\ufe00" <= character <= "\ufe0f":
        return MARK
    if kind[0] in "PSC":
        return punctuation
    if kind == "Nd":
        return ord(str(unicodedata.digit(character)))
    plain = [c for c in unicodedata.normalize("NFKD", character) if not _is_accent(c)]
    letter = plain[0] if len(plain) == 1 and plain[0].isalnum() else character
    return ord(letter.lower()[0])


def _is_accent(character: str) -> bool:
    return "\u0300" <= character <= "\u036f"
