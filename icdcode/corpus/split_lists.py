"""Splits kept apart from the notes, such as those published with CAML and by Edin et al."""

import re
from collections.abc import Sequence
from pathlib import Path

from icdcode.corpus.columns import find_columns, header_score
from icdcode.corpus.record import identifier, split_named, split_of
from icdcode.corpus.source import Source
from icdcode.corpus.table import read_table
from icdcode.storage.errors import InputError


def read_split_lists(paths: Sequence[Path], codec: str) -> dict[str, str]:
    """The split of each admission id.

    A file is a table with ids and a `split` column, as Edin et al.'s Feather files are, or a
    list of ids whose name says the split, as CAML's `train_full_hadm_ids.csv` is.
    """
    source = Source()
    splits: dict[str, str] = {}
    files: dict[str, Path] = {}
    for path in paths:
        table = read_table(path, header_score(source, "id", "admission"), codec)
        single = find_columns(table.header, source, table.name, notes=True).single
        id_at = single.get("admission", single.get("id", 0))
        named = {*filter(None, map(split_named, re.findall("[A-Za-z]+", path.name)))}
        if "split" not in single and len(named) != 1:
            raise InputError(
                f"{path} has no columns headed id and split, and its name does not say train, "
                "dev or test. Add the header, or rename the file."
            )
        # CAML's folder, for one, holds the lists of two benchmarks.
        if (other := files.setdefault("" if "split" in single else min(named), path)) != path:
            raise InputError(
                f"{other} and {path} list the same split. Give --splits one set of files, as in "
                "--splits='lists/*_full_hadm_ids.csv'."
            )
        for place, cells in table.placed_rows():
            split = split_of(cells[single["split"]], place) if "split" in single else min(named)
            if split and splits.setdefault(identifier(cells[id_at], place), split) != split:
                raise InputError(f"{place}: this id is in another split too. List it only once.")
    return splits
