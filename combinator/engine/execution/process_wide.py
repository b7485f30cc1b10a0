"""A setting of the whole process that fits on several threads need at once."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack


class ProcessWide:
    """The first user enters a new `setting()`, and the last one leaves it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[object]]) -> None:
        self._setting = setting
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._undo.enter_context(self._setting())
            self._users += 1

    def __exit__(self, *raised: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._undo.close()
