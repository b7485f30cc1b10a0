"""How far an unfinished piece of work has come, kept in the cache in case it is killed."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from combinator.engine.execution.pickling import Unpicklable, pack, unpack
from combinator.engine.execution.warning_log import LoggedWarning, logged_warnings, repeat

# A write is due after this share of the time worked so far, within these bounds in seconds.
SHARE_AT_RISK, SOONEST, LATEST = 0.05, 0.1, 60.0
# The wait is also at least this many times as long as the last write took.
WORK_PER_WRITE = 20


class Checkpoint:
    """One entry, which `write` replaces. `stored` is what an earlier fit left in it."""

    def __init__(
        self, stored: bytes | None, write: Callable[[bytes], None], shared: Sequence[Any]
    ) -> None:
        self._write, self._shared = write, shared
        self._logged: list[LoggedWarning] = []
        self._seconds_worked, self._due = 0.0, SOONEST
        self._state: Any = None
        if stored:
            with suppress(Exception):  # it names a class that is gone, so the work starts anew
                self._state, self._logged = unpack(stored, shared)

    def resumed(self) -> Any:
        """The state that an earlier fit left, or None. Its warnings are given again."""
        repeat(self._logged)
        state, self._state = self._state, None
        return state

    @contextmanager
    def step(self, state: Callable[[], Any]) -> Iterator[None]:
        """Around each step of the work. After it, `state()` is written if that is due."""
        began = time.monotonic()
        with logged_warnings() as logged:
            yield
        self._logged = list(dict.fromkeys([*self._logged, *logged]))
        ended = time.monotonic()
        self._seconds_worked += ended - began
        if self._seconds_worked < self._due:
            return
        try:
            self._write(pack((state(), self._logged), self._shared))
        except Unpicklable:  # the finished work cannot be stored either, and will say so
            self._due = math.inf
            return
        at_risk = min(max(SOONEST, SHARE_AT_RISK * self._seconds_worked), LATEST)
        self._due = self._seconds_worked + max(at_risk, WORK_PER_WRITE * (time.monotonic() - ended))
