"""Delayed results, merged in their order, so that the workers do not change the numbers."""

import functools
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any

import dask
from dask.base import get_scheduler

Merge = Callable[[Sequence[Any]], Any]
MERGED_AT_ONCE = 8


def gathered(results: Sequence[Any], merge: Merge) -> Any:
    """By the workers, a few at a time."""
    while len(results) > 1:
        starts = range(0, len(results), MERGED_AT_ONCE)
        results = [_later(merge, *results[at : at + MERGED_AT_ONCE]) for at in starts]
    return merge(dask.compute(*results))


def one_by_one(results: Sequence[Any], merge: Merge) -> Any:
    """Here, as they come. A worker that merged them would take others' work along when lost."""
    if not hasattr(get_scheduler(), "__self__"):  # no method of a client, so there is no cluster
        return functools.reduce(functools.partial(_later, merge), results).compute()
    # The graph holds the held-out rows on purpose: the scheduler's copy outlives any worker.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1GB"}):
        pending = deque(dask.persist(*results))
    total = pending.popleft().compute()
    while pending:
        total = merge([total, pending.popleft().compute()])
    return total


def _later(merge: Merge, *results: Any) -> Any:
    """Given a list of them, Dask would go through the whole graph anew."""
    return dask.delayed(functools.partial(_merged, merge))(*results)


def _merged(merge: Merge, *results: Any) -> Any:
    return merge(results)
