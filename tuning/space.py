"""What a search varies, over which ranges and from where. This loads no numerical library."""

import dataclasses
from dataclasses import dataclass

from icdcode.config.models import MODELS
from icdcode.config.options import Options, option
from icdcode.config.settings import Hyperparameters
from icdcode.storage.errors import InputError

THESIS_START = {"dropout": 0.5, "learning_rate": 1e-3, "filter_size": 5, "num_filters": 100}


@dataclass(frozen=True)
class Ranges(Options):
    """Ranges to search, each as lowest,highest. To fix a setting, give its own flag."""

    dropout_range: tuple[float, ...] = option((0.0, 0.7), "Of --dropout.", low=0, high=0.95)
    learning_rate_range: tuple[float, ...] = option(
        (1e-4, 2e-2), "Of --learning_rate, on a logarithmic scale.", low=1e-8, high=1
    )
    filter_size_range: tuple[int, ...] = option((1, 10), "Of --filter_size.", low=1, high=32)
    num_filters_range: tuple[int, ...] = option(
        (50, 500), "Of --num_filters, on a logarithmic scale.", low=1, high=4096
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for flag, ends in dataclasses.asdict(self).items():
            if len(ends) != 2 or ends[0] > ends[1]:
                received = ",".join(map(str, ends))
                raise InputError(f"--{flag} takes lowest,highest; received {received!r}.")


@dataclass(frozen=True)
class Dimension:
    name: str
    low: float
    high: float
    start: float
    whole: bool = False
    logarithmic: bool = False


def dimensions(hyper: Hyperparameters, ranges: Ranges) -> list[Dimension]:
    """The settings that this model has and that no flag has fixed."""
    entry = MODELS[hyper.model]
    if not entry.neural:
        neural = ", ".join(name for name in MODELS if MODELS[name].neural)
        raise InputError(f"--model={hyper.model} has nothing to search. Choose one of {neural}.")
    found = []
    for name, thesis in THESIS_START.items():
        flag = f"{name}_range"
        low, high = getattr(ranges, flag)
        given = (low, high) != getattr(Ranges, flag)
        if name not in entry.defaults:
            if given:
                raise InputError(f"--model={hyper.model} cannot use --{flag}. Leave it out.")
        elif getattr(hyper, name) is not None:
            if given:
                raise InputError(f"--{name} fixes what --{flag} would search. Give one of them.")
        else:
            start = min(max(thesis, low), high)
            logarithmic = name in ("learning_rate", "num_filters")
            found.append(Dimension(name, low, high, start, isinstance(thesis, int), logarithmic))
    if not found:
        raise InputError("Flags fix every setting, so nothing is left to search. Leave one out.")
    return found


def with_values(hyper: Hyperparameters, values: dict[str, float]) -> Hyperparameters:
    """The fixed settings together with those of one trial."""
    chosen: dict = {name: (v,) if name == "filter_size" else v for name, v in values.items()}
    return dataclasses.replace(hyper, **chosen)
