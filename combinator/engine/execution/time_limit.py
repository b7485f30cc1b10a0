"""A whole fit under a time limit, which is cut short only if the time does run out."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from combinator.contracts.context import Context
from combinator.contracts.deadline import Deadline, OutOfTime
from combinator.engine.execution.warning_log import LoggedWarning, logged_warnings, repeat

Result = TypeVar("Result")


def in_time(work: Callable[[Context], Result], context: Context) -> Result:
    """The result of `work`, by the context's deadline if it has one.

    The parts share the time before their needs are known, so one may be cut short although the
    others leave most of theirs. If more time is then left than was spent, the work is done again
    without shares, and that result is kept if nothing was cut from it.
    """
    if (deadline := context.deadline) is None:
        return work(context)
    allowed = deadline.seconds_left
    logged: list[LoggedWarning] = []
    try:
        with logged_warnings(relayed=True) as logged:
            result = work(context)
        if deadline.cuts and deadline.seconds_left > allowed / 2:
            whole = Deadline(deadline.end, deadline.clock, stop=deadline.end, is_shared=False)
            with suppress(OutOfTime), logged_warnings(relayed=True) as logged_again:
                again = work(context.replace(deadline=whole))
                if not whole.cuts:
                    result, logged = again, logged_again
                    deadline.cuts.clear()
        return result
    finally:
        repeat(logged)
