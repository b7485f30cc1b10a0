"""One pool of threads for a whole nested fit."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# On Windows, Ctrl-C does not end a wait for a lock, so the main thread wakes this often.
POLL_SECONDS = 0.1


class _Batch:
    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self.function, self.items = function, items
        self.results: list[Any] = [None] * len(items)
        self.errors: dict[int, BaseException] = {}
        self.started = self.running = 0

    @property
    def has_work(self) -> bool:
        return self.started < len(self.items) and not self.errors


class Pool:
    """A thread that runs out of work takes some from any level, so nesting needs no more threads.

    The thread that calls `map` works too. `enter` wraps the life of each extra thread.
    """

    def __init__(self, threads: int, enter: Callable[[Callable[[], None]], None]) -> None:
        self._changed = threading.Condition()
        self._batches: list[_Batch] = []
        self._closed = False
        self._unstarted = threads - 1
        self._enter = enter
        self._threads: list[threading.Thread] = []

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        batch = _Batch(function, items)
        with self._changed:
            self._batches.append(batch)
            for _ in range(min(self._unstarted, len(items) - 1)):
                self._start_thread()
            self._changed.notify_all()
        try:
            self._work(lambda: not batch.has_work and not batch.running, batch)
        finally:
            with self._changed:
                self._batches.remove(batch)
        if batch.errors:
            raise batch.errors[min(batch.errors)]
        return batch.results

    def close(self, timeout: float | None = None) -> None:
        """A thread that is still busy after `timeout` seconds is left to end by itself."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        end = time.monotonic() + (math.inf if timeout is None else timeout)
        for thread in self._threads:
            while thread.is_alive() and (left := end - time.monotonic()) > 0:
                thread.join(min(left, POLL_SECONDS))

    def _start_thread(self) -> None:
        def serve() -> None:
            self._work(lambda: self._closed, None)

        self._unstarted -= 1
        self._threads.append(threading.Thread(target=self._enter, args=(serve,), daemon=True))
        self._threads[-1].start()

    def _work(self, finished: Callable[[], bool], own: _Batch | None) -> None:
        timeout = POLL_SECONDS if threading.current_thread() is threading.main_thread() else None
        while True:
            with self._changed:
                while not finished():
                    batch = next((b for b in (own, *self._batches) if b and b.has_work), None)
                    if batch:
                        break
                    self._changed.wait(timeout)
                else:
                    return
                index = batch.started
                batch.started += 1
                batch.running += 1
            try:
                batch.results[index] = batch.function(batch.items[index])
            except BaseException as error:
                batch.errors[index] = error
                if isinstance(error, KeyboardInterrupt):
                    raise
            finally:
                with self._changed:
                    batch.running -= 1
                    self._changed.notify_all()
