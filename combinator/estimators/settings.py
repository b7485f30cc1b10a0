"""From an estimator's seed, threads, cache and time limit to the context of a fit."""

import numbers
from contextlib import AbstractContextManager
from typing import Annotated, Any

import joblib
import numpy as np
from sklearn.base import BaseEstimator

from combinator.contracts.context import Context
from combinator.contracts.deadline import Deadline
from combinator.contracts.fields import Bounds, conform
from combinator.engine.caching.memory import Memory
from combinator.engine.caching.store import Cache, Gigabytes
from combinator.engine.execution import clock
from combinator.engine.execution.runner import running
from combinator.errors import SpecError, located, warn

Seed = Annotated[int, Bounds(0, 2**63 - 1)]
Seconds = Annotated[float, Bounds(0, 1e9, "low")]


def context_of(
    estimator: BaseEstimator, memory: Memory | None = None
) -> AbstractContextManager[Context]:
    """The context of one whole fit."""
    threads, folder, state = threads_of(estimator), estimator.cache, estimator.random_state
    verbose = bool(setting(estimator, "verbose", bool | int))
    gigabytes = setting(estimator, "cache_limit", Gigabytes | None)
    with located("cache"):
        cache = None if folder is None else Cache(folder, gigabytes)
    if cache and state is None:
        warn("A cache needs a fixed seed, so this fit uses random_state=0. Set it to choose.")
        return running(0, threads, cache, verbose)
    if memory is None:
        return running(_seed(state), threads, cache, verbose)
    if memory.seed is None or isinstance(state, numbers.Integral):
        memory.seed = _seed(state)
    return running(memory.seed, threads, cache or memory, verbose)


def deadline_of(estimator: BaseEstimator) -> Deadline | None:
    """The end of a fit that starts now."""
    seconds = setting(estimator, "time_limit", Seconds | None)
    return None if seconds is None else Deadline(clock.now() + seconds, clock.now)


def threads_of(estimator: BaseEstimator) -> int:
    jobs: int | None = setting(estimator, "n_jobs", Annotated[int, Bounds(-1024, 1024)] | None)
    if jobs == 0:
        raise SpecError("must not be 0. Use 1 for one thread, or -1 for every core.", "n_jobs")
    return max(1, joblib.cpu_count() + 1 + jobs) if jobs and jobs < 0 else jobs or 1


def setting(estimator: BaseEstimator, name: str, annotation: Any) -> Any:
    """A parameter is checked when it is used, since scikit-learn lets any value be set."""
    with located(name):
        return conform(getattr(estimator, name), annotation)


def _seed(state: Any) -> int:
    if isinstance(state, np.random.Generator):
        return int(state.integers(2**31))
    if state is None or isinstance(state, np.random.RandomState):
        return int((state or np.random).randint(2**31 - 1))
    with located("random_state"):
        return int(conform(state, Seed) % 2**31)
