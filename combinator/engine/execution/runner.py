"""Where the parts of a fit run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import copy_context
from typing import TYPE_CHECKING, TypeVar

import attrs
import joblib
import sklearn

from combinator.contracts.context import Context, Progress, side_by_side
from combinator.engine.caching.memory import Memory
from combinator.engine.caching.store import Cache
from combinator.engine.execution.dispatcher import Dispatcher
from combinator.engine.execution.pool import Pool
from combinator.engine.execution.progress_bar import progress_bar
from combinator.engine.execution.threads import native_limits, openmp_limit
from combinator.engine.execution.unit import within_fit

if TYPE_CHECKING:
    from combinator.engine.execution.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")


# After Ctrl-C, how long to wait for threads inside a library that cannot be told to stop.
SECONDS_TO_STOP = 0.25


@attrs.frozen(eq=False)
class Runner:
    pool: Pool

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Side by side, on one thread each."""
        variables = copy_context()  # this carries the logs of warnings to the threads
        variables.run(side_by_side.set, True)
        with openmp_limit(1):
            return self.pool.map(lambda item: variables.copy().run(function, item), items)


@contextmanager
def running(
    seed: int, threads: int, cache: Cache | Memory | None = None, verbose: bool = False
) -> Iterator[Context]:
    """The context of a whole fit."""
    settings = sklearn.get_config()  # these are kept per thread

    def enter(serve: Callable[[], None]) -> None:
        with sklearn.config_context(**settings), openmp_limit(1):
            serve()

    with (
        _active_cluster() as cluster,
        progress_bar() if verbose else nullcontext(Progress()) as progress,
        native_limits(threads),
    ):
        pool_size = cluster.threads() if cluster else threads
        pool = Pool(pool_size, enter) if pool_size > 1 else None
        dispatcher = Dispatcher(cache, cluster) if cache or cluster else None
        timeout, before = None, within_fit.set(True)
        try:
            yield Context(seed, threads, (), progress, pool and Runner(pool), dispatcher=dispatcher)
        except KeyboardInterrupt:
            timeout = SECONDS_TO_STOP
            raise
        finally:
            within_fit.reset(before)
            progress.cancelled.set()
            if pool:
                pool.close(timeout)
            if isinstance(cache, Cache) and timeout is None:
                cache.trim()


def _active_cluster() -> "AbstractContextManager[Cluster | None]":
    backend, _ = joblib.parallel.get_active_backend()
    if (client := getattr(backend, "client", None)) is None:
        return nullcontext()
    from combinator.engine.execution.cluster import Cluster, is_on_worker  # Dask is an extra

    # A fit that is itself a task, as in a grid search, would wait for the worker that it holds.
    return nullcontext() if is_on_worker() else closing(Cluster(client))
