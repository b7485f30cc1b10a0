"""A unit of work: what a cache keeps, and what a cluster runs."""

from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import attrs

from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.errors import CombinatorError
from combinator.running.overhearing import Heard, repeat

Result = TypeVar("Result")


@attrs.frozen(eq=False)
class Unit(Generic[Result]):
    """The call `function(learner, data, *extra, context, **hints)` of a module-level function.

    hints : no part of the cache's key. The result may have been made under others, so the caller
        checks that it will do.
    is_small : the result holds no model, so it is worth keeping even if its parts are kept too.
    """

    function: Callable[..., Result]
    learner: Learner
    data: Data
    extra: tuple[Any, ...]
    hints: Mapping[str, Any] = attrs.field(factory=dict)
    is_small: bool = False

    def perform(self, context: Context) -> Result:
        """From the cache or on the cluster, if the fit has one."""
        dispatcher = dispatcher_of(context)
        result: Result = dispatcher.perform(self, context) if dispatcher else self.call(context)
        return result

    def call(self, context: Context) -> Result:
        return self.function(self.learner, self.data, *self.extra, context, **self.hints)


def dispatcher_of(context: Context) -> Any:
    return context.runner.dispatcher if context.runner else None


def kept_here(context: Context) -> Context:
    """For work that is neither cached nor sent out. It still has the threads."""
    if dispatcher_of(context) is None:
        return context
    return context.replace(runner=attrs.evolve(context.runner, dispatcher=None))


class Outcome(NamedTuple):
    result: Any
    warnings: list[Heard]
    error: CombinatorError | None = None

    def relive(self) -> Any:
        repeat(self.warnings)
        if self.error:
            raise self.error
        return self.result
