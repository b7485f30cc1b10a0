"""One member's held-out predictions, by its own shortcut or by one fit per fold."""

from collections.abc import Sequence
from typing import Any, cast

import attrs

from combinator.arrays import Floats
from combinator.contracts.abilities import (
    HeldOutFit,
    HoldsOut,
    Request,
    Split,
    Votes,
    ability,
    for_each_class,
)
from combinator.contracts.context import Context
from combinator.contracts.learner import Learner
from combinator.data.dataset import Data
from combinator.engine.execution.unit import dispatched
from combinator.engine.members.fitted import Fitted, shown_to
from combinator.engine.members.guards import guarded
from combinator.engine.members.one_fit import fit, needs_calibration, suited, teaches_nothing
from combinator.engine.resampling.splits import average_over_folds
from combinator.errors import FitError


def request_for(cv: Any, splits: Sequence[Split], data: Data, row_by_row: bool) -> Request | None:
    """What a learner's shortcut is asked for. Folds that the user chose are fitted one by one."""
    if cv == "auto":
        return Request(tuple(splits), row_by_row and data.time is None)
    return Request((), leave_one_out=True) if cv == "loo" and data.is_independent else None


def has_shortcut(learner: Learner, splits: Sequence[Split]) -> bool:
    is_offered = ability(learner, HoldsOut) is not None
    return is_offered and (len(splits) == 1 or learner.traits.many_splits)


def by_shortcut(
    learner: Learner, data: Data, request: Request, context: Context
) -> HeldOutFit | None:
    traits = learner.traits
    if not has_shortcut(learner, request.splits) or (request.cells and not traits.fold_cells):
        return None
    if teaches_nothing(data) or needs_calibration(traits, data):
        return None
    if not traits.row_by_row:  # then the cache serves every combiner alike
        request = attrs.evolve(request, row_by_row=False)
    own = dispatched(_ask, context)(learner, data, context, request)
    context.report(1.0 if own else 0.0)
    return own


def _ask(learner: Learner, data: Data, context: Context, request: Request) -> HeldOutFit | None:
    with guarded("fitting"):
        shown = suited(learner.traits, data)
        if shown.x is not data.x:
            request = request.through(lambda x: shown_to(learner.traits, x), data.x)
        own = cast(HoldsOut, learner).hold_out(shown, request, context)
    if own is None:
        return None
    fitted = Fitted.of(own.model, learner, data.x, data.target, data.y)
    predictions = attrs.evolve(fitted, abstains=True).checked(own.predictions, len(data), x=data.x)
    votes = None if own.votes is None else for_each_class(own.votes)
    context.report()
    return HeldOutFit(predictions, fitted, votes, row_by_row=own.row_by_row)


def by_folds(
    learner: Learner, data: Data, splits: Sequence[Split], context: Context, refit: bool
) -> HeldOutFit:
    def run_fold(number: int) -> tuple[Floats, Floats | None]:
        own = context.child(f"fold {number}", 1 / (len(splits) + 1)).replace(is_kept=False)
        try:
            result = dispatched(_fold, own, is_kept_whole=True)(learner, data, own, splits[number])
        except FitError as error:
            error.prepend(f"in fold {number}, ")
            raise
        own.report(1.0)
        return result

    results = context.map(run_fold, range(len(splits)))
    predictions, votes = average_over_folds([p for p, _ in results], splits, len(data)), None
    if any(own is not None for _, own in results):
        parts = [p if own is None else own for p, own in results]
        votes = average_over_folds(parts, splits, len(data))
    return HeldOutFit(predictions, fit(learner, data, context) if refit else None, votes)


def _fold(
    learner: Learner, data: Data, context: Context, split: Split
) -> tuple[Floats, Floats | None]:
    """Predictions for the held-out rows, and votes if the model has its own."""
    own = context if learner.traits.spreads else context.local()
    fitted, x = fit(learner, data.take(split.train), own), data.x.take(split.test)
    has_votes = fitted.prediction.has_votes and ability(fitted, Votes) is not None
    return fitted.predict(x), fitted.votes(x) if has_votes else None
