"""Holding native libraries to the thread budget."""

import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from threadpoolctl import ThreadpoolController

from combinator.engine.execution.process_wide import ProcessWide


@functools.lru_cache(maxsize=1)
def _controller(modules_loaded: int) -> Any:
    """Finding the native libraries is slow, so it is repeated only after an import."""
    return ThreadpoolController()


def openmp_limit(threads: int) -> Any:
    """A context manager. OpenMP's limit holds for the calling thread only."""
    return _controller(len(sys.modules)).select(user_api="openmp").limit(limits=threads)


# BLAS keeps to one thread, since its rounding would otherwise depend on `n_jobs`.
_serial_blas = ProcessWide(
    lambda: _controller(len(sys.modules)).select(user_api="blas").limit(limits=1)
)


@contextmanager
def native_limits(threads: int) -> Iterator[None]:
    with _serial_blas, openmp_limit(threads):
        yield
