"""Where the parts of a fit run."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import attrs
import sklearn

from combinator.contracts.context import Context
from combinator.running.pool import Pool
from combinator.running.threads import native_limits, openmp_limit

Item = TypeVar("Item")
Result = TypeVar("Result")


@attrs.frozen(eq=False)
class Runner:
    pool: Pool | None = None


@contextmanager
def running(seed: int, threads: int) -> Iterator[Context]:
    """The context of a whole fit."""
    settings = sklearn.get_config()  # these are kept per thread

    def enter(serve: Callable[[], None]) -> None:
        with sklearn.config_context(**settings), openmp_limit(1):
            serve()

    pool = Pool(threads, enter) if threads > 1 else None
    context = Context(seed, threads, runner=Runner(pool))
    with native_limits(threads):
        try:
            yield context
        finally:
            context.progress.cancelled.set()
            if pool:
                pool.close()


def each(
    context: Context, function: Callable[[Item, Context], Result], items: Sequence[Item]
) -> list[Result]:
    """`function(item, context)` for every item, side by side and on one thread each."""
    pool: Pool | None = context.runner.pool if context.runner else None
    if pool is None or len(items) == 1:
        return [function(item, context) for item in items]
    single = context.replace(threads=1)
    with openmp_limit(1):
        return pool.map(lambda item: function(item, single), items)
