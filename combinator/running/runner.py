"""Where the parts of a fit run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from contextvars import copy_context
from typing import TYPE_CHECKING, TypeVar

import attrs
import joblib
import sklearn

from combinator.contracts.context import Context, Progress
from combinator.running.cache import Cache
from combinator.running.dispatcher import Dispatcher
from combinator.running.pool import Pool
from combinator.running.progress_bar import progress_bar
from combinator.running.threads import native_limits, openmp_limit

if TYPE_CHECKING:
    from combinator.running.cluster import Cluster

Item = TypeVar("Item")
Result = TypeVar("Result")


# After Ctrl-C, how long to wait for threads inside a library that cannot be told to stop.
SECONDS_TO_STOP = 0.25


@attrs.frozen(eq=False)
class Runner:
    pool: Pool | None = None
    dispatcher: Dispatcher | None = None


@contextmanager
def running(
    seed: int, threads: int, cache: Cache | None = None, verbose: bool = False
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
        runner = Runner(pool, Dispatcher(cache, cluster) if cache or cluster else None)
        patience = None
        try:
            yield Context(seed, threads, progress=progress, runner=runner)
        except KeyboardInterrupt:
            patience = SECONDS_TO_STOP
            raise
        finally:
            progress.cancelled.set()
            if pool:
                pool.close(patience)


def _active_cluster() -> "AbstractContextManager[Cluster | None]":
    backend, _ = joblib.parallel.get_active_backend()
    if (client := getattr(backend, "client", None)) is None:
        return nullcontext()
    from combinator.running.cluster import Cluster, is_on_worker  # Dask is an extra

    # A fit that is itself a task, as in a grid search, would wait for the worker that it holds.
    return nullcontext() if is_on_worker() else closing(Cluster(client))


def each(
    context: Context, function: Callable[[Item, Context], Result], items: Sequence[Item]
) -> list[Result]:
    """`function(item, context)` for every item, side by side and on one thread each."""
    pool: Pool | None = context.runner.pool if context.runner else None
    if pool is None or len(items) == 1:
        return [function(item, context) for item in items]
    single = context.replace(threads=1)
    variables = copy_context()  # they say who is listening for warnings
    with openmp_limit(1):
        return pool.map(lambda item: variables.copy().run(function, item, single), items)
