"""Puts an admission's notes in time order, however the file spells its dates."""

import contextlib
import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from icdcode.storage.errors import InputError

_NUMERIC_DATE = re.compile(r"([0-9]{1,2})[/.-]([0-9]{1,2})[/.-][0-9]{2,4}\b")
_NUMBER = re.compile(r"[0-9]+([.,][0-9]+)?")
_COMPACT_DATE = re.compile(r"(19|2[0-2])[0-9]{6}([0-9]{4}|[0-9]{6})?")


def date_orders(times: Iterable[str], chosen: str) -> tuple[str, ...]:
    """The readings of 01/02/2024 that remain possible, given every date in the corpus."""
    if chosen != "auto":
        return (chosen,)
    pairs = [(int(m[1]), int(m[2])) for time in times if (m := _NUMERIC_DATE.match(time))]
    day_first, month_first = any(a > 12 for a, _ in pairs), any(b > 12 for _, b in pairs)
    if pairs and day_first == month_first:
        return ("dmy", "mdy")
    return ("dmy",) if day_first else ("mdy",)


def in_time_order(
    notes: list[tuple[str, bool, tuple[int, ...], str]], orders: tuple[str, ...]
) -> list[tuple[int, str | None]]:
    """The position and ISO 8601 time of each note, earliest first.

    A note is given as its time, `closes_day`, rank and place.
    Notes without a time come last, and ties keep their rank and then their order. A time that is
    unreadable or ambiguous is an error only where the order depends on it.
    """
    readings = [[_parse(time, order) for time, *_ in notes] for order in orders]
    for (time, *_, place), moment in zip(notes, readings[0], strict=True):
        if time and not moment and len(notes) > 1:
            raise InputError(f"{place}: the time is unreadable. Write it as 2019-03-02T10:00.")
    sequences = [
        sorted(range(len(notes)), key=lambda i: (_instant(moments[i], notes[i][1]), notes[i][2]))
        for moments in readings
    ]
    if sequences[0] != sequences[-1]:
        raise InputError(
            f"{notes[0][3]}: the order of this admission's notes depends on whether dates give "
            "the day or the month first. Pass --date_order=dmy or --date_order=mdy."
        )
    return [
        (
            i,
            moment.isoformat()
            if (moment := readings[0][i]) and moment == readings[-1][i]
            else None,
        )
        for i in sequences[0]
    ]


def _instant(moment: datetime | None, closes_day: bool) -> datetime:
    moment = moment or datetime.max
    if closes_day and moment.time() == datetime.min.time():
        moment = datetime.combine(moment, datetime.max.time(), moment.tzinfo)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse(time: str, order: str) -> datetime | None:
    if not time:
        return None
    try:
        if _NUMBER.fullmatch(time) and not _COMPACT_DATE.fullmatch(time):
            return _from_number(float(time.replace(",", ".")))
        if not time.isdigit():  # `fromisoformat` misreads 201903021000.
            with contextlib.suppress(ValueError):
                return datetime.fromisoformat(time)
        return _from_words(time, order)
    except (ValueError, OverflowError):
        return None


def _from_number(number: float) -> datetime:
    """A spreadsheet's count of days, or Unix time in seconds or milliseconds."""
    if number < 1e6:
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86400))
    return datetime.fromtimestamp(0, UTC) + timedelta(
        seconds=number / (1e3 if number > 1e11 else 1)
    )


@lru_cache(maxsize=1 << 14)
def _from_words(time: str, order: str) -> datetime:
    from dateutil import parser

    with warnings.catch_warnings(action="ignore"):  # An unknown zone name is left out.
        day_first = order == "dmy" and bool(_NUMERIC_DATE.match(time))
        moment: datetime = parser.parse(time, dayfirst=day_first, default=datetime(1900, 1, 1))
        return moment
