"""A unit of work: what a cache keeps, and what a cluster runs."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

from combinator.contracts.context import Context
from combinator.contracts.deadline import OutOfTime
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.engine.execution.warning_log import LoggedWarning, repeat
from combinator.errors import CombinatorError

Work = TypeVar("Work", bound=Callable[..., Any])
# True during a fit, when an estimator nested in a member predicts folds, and no rows of the user's.
within_fit: ContextVar[bool] = ContextVar("within_fit", default=False)


class Unit(NamedTuple):
    """The call `function(learner, data, context, *extra)` of a module-level function.

    is_kept_whole : its result is cached even if the learner spreads its work.
    """

    function: Callable[..., Any]
    learner: Learner
    data: Data
    extra: tuple[Any, ...]
    is_kept_whole: bool = False

    def call(self, context: Context) -> Any:
        before = within_fit.set(True)  # a cluster's worker does not inherit it
        try:
            return self.function(self.learner, self.data, context, *self.extra)
        finally:
            within_fit.reset(before)


def dispatched(function: Work, context: Context, *, is_kept_whole: bool = False) -> Work:
    """The function itself, unless the fit has a cache or a cluster to take its result from."""
    if context.dispatcher is None:
        return function

    def perform(learner: Learner, data: Data, context: Context, *extra: Any) -> Any:
        return context.dispatcher.perform(
            Unit(function, learner, data, extra, is_kept_whole), context
        )

    return cast(Work, perform)


class Outcome(NamedTuple):
    result: Any
    warnings: list[LoggedWarning]
    error: CombinatorError | OutOfTime | None = None
    cuts: tuple[str, ...] = ()

    def replay(self, context: Context) -> Any:
        repeat(self.warnings)
        for cut in self.cuts:
            context.cut_short(cut)
        if self.error:
            raise self.error
        return self.result
