"""Token rules as data. A rule is saved with the run, so a model reads alike on every machine."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from icdcode.text import characters, notation, punctuation

_PLACEHOLDER = r"\[\*\*[^\[\]]*\*\*\]"  # MIMIC's de-identification marks, such as [**2151-7-16**]
_TABLES = ("fold", "pause", "shape")
MARGIN = "\n\n"  # Put before and after each note.
SHORT_GAP = 4  # No squeeze changes a gap of this many characters.

# A pattern and its replacement. With None for a replacement, the words that match are finished.
Substitutions = tuple[tuple[str, str | None], ...]


@dataclass(frozen=True, eq=False)
class TokenRule:
    """All of how text is read.

    Blank out `ignore`, make the `rewrites`, fold each character, cut at spaces and in `compounds`,
    spell out `ligatures`, and leave out tokens with `drop`. `pause`, `shape` and `gaps` give each
    token its marks, and `squeezes` first shorten long gaps. All those patterns are valid in both
    Python's `re` and RE2. `stems` and `roots` are RE2 substitutions for each distinct word. `cues`
    and `headings` give status and section.
    """

    name: str
    fold: np.ndarray
    pause: np.ndarray
    ignore: str
    drop: str
    shape: np.ndarray = field(default_factory=lambda: np.zeros(1, np.uint16))
    rewrites: tuple[tuple[str, str], ...] = ()
    ligatures: tuple[tuple[str, str], ...] = ()
    compounds: Substitutions = ()
    squeezes: tuple[tuple[str, str], ...] = ()
    gaps: tuple[tuple[str, int], ...] = ()
    stems: Substitutions = ()
    roots: Substitutions = ()
    cues: notation.Lists = ()
    headings: notation.Lists = ()

    def __eq__(self, other: object) -> bool:
        """A rule that was saved and loaded is the same rule, and shares what is cached for it."""
        return isinstance(other, TokenRule) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(a.tobytes() for a in self.to_arrays().values())).hexdigest()

    def to_arrays(self) -> dict[str, np.ndarray]:
        values = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        tables = {name: values.pop(name) for name in _TABLES}
        return tables | {"reading": np.frombuffer(json.dumps(values).encode(), np.uint8)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "TokenRule":
        stored = json.loads(arrays["reading"].tobytes())
        lists = {name: tuple(map(tuple, v)) for name, v in stored.items() if isinstance(v, list)}
        return cls(**stored | lists | {name: arrays[name] for name in _TABLES})


@functools.cache
def token_rule(name: str) -> TokenRule:
    """`thesis` deletes punctuation and drops numbers; `clinical` splits there and keeps them."""
    if name == "thesis":
        fold = characters.fold_table(characters.PUNCTUATION)
        return TokenRule(name, fold, characters.pause_table(wide=False), _PLACEHOLDER, "[0-9]|^$")
    fold = characters.fold_table(characters.SPACE)
    return TokenRule(
        name,
        fold,
        characters.pause_table(wide=True),
        _PLACEHOLDER,
        "^$",
        shape=characters.shape_table(fold),
        rewrites=punctuation.REWRITES,
        ligatures=punctuation.LIGATURES,
        compounds=notation.substitutions("compounds.txt"),
        squeezes=punctuation.SQUEEZES,
        gaps=punctuation.GAPS,
        stems=notation.substitutions("stems.txt"),
        roots=notation.substitutions("roots.txt"),
        cues=notation.phrase_lists("cues.txt", fold),
        headings=notation.phrase_lists("headings.txt", fold),
    )


def listed_words(rule: TokenRule) -> list[str]:
    """Every word of the rule's cues and headings. They are public: no note gave them."""
    lists = (*rule.cues, *rule.headings)
    return sorted({word for *_, phrases in lists for word in phrases.replace(",", " ").split()})
