"""Holding native libraries to the thread budget."""

import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController


@functools.lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> Any:
    """Finding the native libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()


def openmp_limit(threads: int) -> Any:
    """A context manager. OpenMP's limit holds for the calling thread only."""
    return _controller(len(sys.modules)).select(user_api="openmp").limit(limits=threads)


class _SerialBlas:
    """BLAS rounds differently on more threads. Its limit is process-wide, so users are counted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _controller(len(sys.modules)).select(user_api="blas").limit(limits=1)
            self._users += 1

    def __exit__(self, *raised: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_serial_blas = _SerialBlas()


@contextmanager
def native_limits(threads: int) -> Iterator[None]:
    with _serial_blas, openmp_limit(threads):
        yield
