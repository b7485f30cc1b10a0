"""What a user is told of a fit's time, and of its limit where no stack has told of that."""

from time import perf_counter

import attrs

from combinator.contracts.abilities import HasSummary, ability
from combinator.contracts.deadline import Deadline
from combinator.engine.specs.building import kind_of
from combinator.errors import warn
from combinator.estimators.result import Result

LEEWAY = 0.2


def account_for_time(
    result: Result, started: float, deadline: Deadline | None, limit: float | None
) -> Result:
    result = attrs.evolve(result, fit_seconds=perf_counter() - started)
    if not deadline or not limit or getattr(result.fitted, "cut_short", None):
        return result
    kind, over = kind_of(result.fitted.learner), deadline.clock() - deadline.end
    if over > LEEWAY * limit:
        warn(
            f'"{kind}" could not be interrupted, so the fit ran {over:.3g} s past its time limit. '
            "Allow more time, or give it fewer rows."
        )
    if not deadline.cuts:
        return result
    if not ability(result.fitted, HasSummary):
        warn(f'The time limit cut "{kind}" short: {deadline.cuts[-1]}. Allow more for a whole fit.')
    return attrs.evolve(result, cut_short=deadline.cuts[-1])
