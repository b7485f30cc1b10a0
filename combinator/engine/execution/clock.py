"""The clock of a time limit. It stands still while numba compiles or loads a kernel."""

import threading
import time
from typing import Any

from numba.core import event


class _Pauses(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._depth = 0
        self._since = self._total = 0.0

    def on_start(self, started: Any) -> None:
        with self._lock:
            if not self._depth:
                self._since = time.monotonic()
            self._depth += 1

    def on_end(self, ended: Any) -> None:
        with self._lock:
            if self._depth == 1:
                self._total += time.monotonic() - self._since
            self._depth = max(0, self._depth - 1)

    def now(self) -> float:
        with self._lock:
            return (self._since if self._depth else time.monotonic()) - self._total


_pauses = _Pauses()
event.register("numba:compiler_lock", _pauses)


def now() -> float:
    return _pauses.now()
