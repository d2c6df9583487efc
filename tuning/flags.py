"""The flags of icdcode.train that a search or a grid shares."""

import dataclasses

from icdcode.config.options import Options
from icdcode.config.settings import Output


def without(group: type[Options], *names: str) -> type[Options]:
    """The group's other flags, for a command that has no use for these, or its own."""
    kept = [
        (field.name, field.type, dataclasses.field(default=field.default, metadata=field.metadata))
        for field in dataclasses.fields(group)
        if field.name not in names
    ]
    return dataclasses.make_dataclass(
        group.__name__, kept, bases=(Options,), namespace={"__doc__": group.__doc__}, frozen=True
    )


FOLDERS = without(Output, "folds", "seeds", "tuned_on", "distribute")
