"""The CodiEsp release (Miranda-Escalada et al., CLEF eHealth 2020), zipped or unpacked."""

import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from icdcode.codes.label import CM
from icdcode.codes.written import Written
from icdcode.corpus.files import decoding
from icdcode.corpus.layout import Layout
from icdcode.corpus.record import SPLITS, Mention, Record
from icdcode.corpus.source import Source
from icdcode.storage.errors import InputError

_TABLES = {"diagnosis": "D", "procedure": "P"}
_SPAN_KINDS = {"DIAGNOSTICO": "diagnosis", "PROCEDIMIENTO": "procedure"}


class _Release:
    """The release's files, by their last folders and name, as in `train/trainD.tsv`."""

    def __init__(self, root: Path, names: list[str], read: Callable[[str], bytes]) -> None:
        marker = min((name for name in names if name.endswith("trainD.tsv")), key=len)
        self._prefix = marker.removesuffix("trainD.tsv").removesuffix("train/")
        self.names = sorted(
            n.removeprefix(self._prefix) for n in names if n.startswith(self._prefix)
        )
        self.root, self._read = root, read

    def text(self, name: str) -> str:
        with decoding(f"{self.root}/{name}", "utf-8"):
            return self._read(self._prefix + name).decode("utf-8-sig")

    def cases(self, part: str, language: str) -> list[str]:
        folder = f"{part}/text_files{'_en' if language == 'en' else ''}/"
        return [name for name in self.names if name.startswith(folder) and name.endswith(".txt")]

    def rows(self, name: str, width: int) -> Iterator[tuple[str, list[str]]]:
        if name not in self.names:
            raise InputError(f"{self.root} lacks {name}. Download the release again.")
        for number, line in enumerate(self.text(name).split("\n"), 1):
            place, cells = f"{self.root}/{name}, line {number}", line.strip().split("\t")
            if len(cells) == width:
                yield place, cells
            elif line.strip():
                raise InputError(f"{place}: not {width} columns. Download the release again.")


def read_codiesp(layout: Layout, source: Source) -> Iterator[Record]:
    """Where the release has no coded `test/`, its `dev/` is the test split."""
    kinds = source.kinds
    with _release(layout) as release:
        parts = [part for part in SPLITS if f"{part}/{part}D.tsv" in release.names]
        for part in parts:
            codes = defaultdict(list)
            for kind in kinds:
                for _, (case, code) in release.rows(f"{part}/{part}{_TABLES[kind]}.tsv", 2):
                    codes[case].append(Written(code, kind, "10", edition=CM))
            # The spans are offsets into the Spanish text.
            spans = source.evidence and source.language == "es"
            mentions = _mentions(release, f"{part}/{part}X.tsv", kinds) if spans else {}
            if not (names := release.cases(part, source.language)):
                raise InputError(
                    f"{layout.root} has no {source.language} texts in {part}/. "
                    "Download the release again."
                )
            for name in names:
                case = PurePosixPath(name).stem
                yield Record(
                    f"{layout.root}/{name}",
                    release.text(name),
                    id=case,
                    codes=codes[case],
                    split="test" if part == "dev" and "test" not in parts else part,
                    mentions=tuple(mentions.get(case, ())),
                )


def background_texts(layout: Layout, language: str) -> Iterator[str]:
    """The unlabelled cases, less any that a split also holds."""
    with _release(layout) as release:
        coded = {PurePosixPath(n).name for part in SPLITS for n in release.cases(part, language)}
        for name in release.cases("background", language):
            if PurePosixPath(name).name not in coded:
                yield release.text(name)


@contextmanager
def _release(layout: Layout) -> Iterator[_Release]:
    root = layout.root
    if root.is_dir():
        names = [path.relative_to(root).as_posix() for path in layout.files]
        yield _Release(root, names, lambda name: (root / name).read_bytes())
        return
    try:
        with zipfile.ZipFile(root) as archive:
            yield _Release(root, archive.namelist(), archive.read)
    except (zipfile.BadZipFile, zlib.error):
        raise InputError(f"{root} is damaged. Download or copy it again.") from None


def _mentions(release: _Release, name: str, kinds: tuple[str, ...]) -> dict[str, list[Mention]]:
    mentions = defaultdict(list)
    for place, (case, kind, code, _, offsets) in (
        release.rows(name, 5) if name in release.names else ()
    ):
        try:
            pairs = [map(int, part.split()) for part in offsets.split(";") if part.strip()]
            parts = sorted((start, end) for start, end in pairs if start < end)
        except ValueError:
            raise InputError(f"{place}: unreadable offsets. Download the release again.") from None
        if parts and _SPAN_KINDS.get(kind) in kinds:
            mentions[case].append(Mention(Written(code, _SPAN_KINDS[kind], "10"), tuple(parts)))
    return mentions
