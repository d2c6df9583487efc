"""Who has which admission open, so that coders do not take the same one."""

import threading
import time
from collections.abc import Iterable

STAYS_SECONDS = 90  # A page renews its seat every few seconds, or once a minute when hidden.
_LATE_SECONDS = 3  # How long after its coder has moved on a renewal may still arrive.


class Seats:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._taken: dict[str, tuple[int, float]] = {}
        self._left: dict[str, tuple[int | None, float]] = {}

    def sit(self, coder: str, number: int) -> None:
        with self._lock:
            left, until = self._left.get(coder, (None, 0))
            if number != left or time.monotonic() > until:
                self._taken[coder] = number, time.monotonic() + STAYS_SECONDS

    def others(self, coder: str) -> dict[int, str]:
        """The admissions that other coders have open, each with a coder's name."""
        with self._lock:
            now = time.monotonic()
            self._taken = {name: seat for name, seat in self._taken.items() if seat[1] > now}
            return {number: name for name, (number, _) in self._taken.items() if name != coder}

    def take_first(self, coder: str, numbers: Iterable[int], leaving: int | None) -> int | None:
        with self._lock:
            others = self.others(coder)
            free = next((number for number in numbers if number not in others), None)
            if free:
                self._left[coder] = leaving, time.monotonic() + _LATE_SECONDS
                self.sit(coder, free)
            return free
